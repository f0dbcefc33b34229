// The program: finds the command, runs it, and prints its error.
#include "cli/command.h"
#include "hone.h"
#include "judge/serve.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const Command *const commands[] = {&optimize_command, &verify_command,  &bench_command,    &export_command,
                                          &tunings_command,  &profile_command, &classify_command, &archive_command,
                                          &ask_command,      &tell_command,    &mcp_command,      &init_command,
                                          &space_command,    &replay_command,  &devices_command};

// The only mutable globals: a signal handler can reach nothing else.
static volatile sig_atomic_t interrupts;
static volatile sig_atomic_t first_interrupt;

static void count_interrupt(int signal) {
    (void)signal;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    // `timeout` and some shells signal the process and then its group, which is one request.
    const sig_atomic_t tenths = (sig_atomic_t)(now.tv_sec % 100000000 * 10 + now.tv_nsec / 100000000);
    if (!interrupts)
        first_interrupt = tenths;
    if (!interrupts || tenths - first_interrupt > 1)
        interrupts++;
}

static void print_to(FILE *stream, const char *text) {
    Arena *arena = arena_create();
    char *printable = arena_copy(arena, text);
    make_printable(printable);
    fputs(printable, stream);
    fflush(stream);
    arena_free(arena);
}

void print_result(const char *text) {
    print_to(stdout, text);
}

void print_note(const Options *options, const char *format, ...) {
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_to(stderr, arena_format(options->arena, "hone: %s\n", text));
}

void print_json(Arena *arena, Json *json) {
    print_result(arena_format(arena, "%s\n", json_spell(arena, json)));
}

void print_either(const Options *options, Json *json, const Table *table) {
    Text text = text_start(options->arena);
    table_write(table, &text);
    if (options->json)
        print_json(options->arena, json);
    else
        print_result(text.data);
    json_free(json);
}

static const char *overview(Arena *arena) {
    Text text = text_start(arena);
    Table table = {arena, "ll", .count = 0};
    for (int i = 0; i < COUNT_OF(commands); i++)
        TABLE_ADD(&table, arena_format(arena, "hone %s %s", commands[i]->name, commands[i]->operands),
                  commands[i]->summary);
    text_add(&text, "hone makes a compute kernel faster and proves it.\n\n");
    table_write(&table, &text);
    text_add(&text, "\n`hone COMMAND --help` lists a command's options.\n");
    return text.data;
}

static Status dispatch(int argc, char **argv, Options *options, Error *error) {
    const bool asks_help = argc > 1 && is_one_of(argv[1], "help -h --help");
    if (argc < 2 + asks_help) {
        print_to(asks_help ? stdout : stderr, overview(options->arena));
        return asks_help ? STATUS_OK : STATUS_INPUT;
    }
    if (same(argv[1], "--version")) {
        print_result(arena_format(options->arena, "hone %s\n", hone_version()));
        return STATUS_OK;
    }
    Suggestion suggestion = {.wanted = argv[1 + asks_help]};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        suggestion_offer(&suggestion, commands[i]->name);
        if (!same(commands[i]->name, suggestion.wanted))
            continue;
        if (!asks_help && !options_parse(commands[i], argc - 2, argv + 2, options, error))
            return error->status;
        if (!asks_help && !options->help)
            return commands[i]->run(options, error);
        Text help = text_start(options->arena);
        options_write_help(commands[i], &help);
        print_result(help.data);
        return STATUS_OK;
    }
    error_set(error, STATUS_INPUT, "there is no command `%s`%s (see `hone --help`)", suggestion.wanted,
              suggestion.hint);
    return STATUS_INPUT;
}

int main(int argc, char **argv) {
    if (keeper_is_wanted(argc, argv))
        keeper_main(argc, argv);
    // A closed standard stream would otherwise be taken by the first file that is opened.
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = count_interrupt, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = count_interrupt, .sa_flags = SA_RESTART}, NULL);
    Options options = {.arena = arena_create(), .interrupts = &interrupts};
    Error error = {0};
    Status status = dispatch(argc, argv, &options, &error);
    if (status && *error.message) {
        print_note(&options, "%s", error.message);
        if (options.json) {
            Json *json = json_create();
            json_add_text(json, "error", error.message);
            json_add_integer(json, "status", status);
            print_json(options.arena, json);
            json_free(json);
        }
    }
    if (ferror(stdout)) {
        print_note(&options, "cannot write the results");
        status = STATUS_MACHINE;
    }
    arena_free(options.arena);
    return (int)status;
}
