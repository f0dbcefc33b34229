// The program: finds the command, runs it, and prints its error.
#include "cli/command.h"
#include "hone.h"
#include "judge/serve.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const Command *const commands[] = {
    &optimize_command,   &verify_command,    &bench_command,       &export_command,      &tunings_command,
    &profile_command,    &classify_command,  &archive_command,     &ask_command,         &tell_command,
    &mcp_command,        &init_command,      &space_command,       &replay_command,      &report_command,
    &suite_list_command, &suite_run_command, &suite_check_command, &suite_score_command, &suite_publish_command,
    &devices_command,    &worker_command};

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
    if (options->log)
        text_format(options->log, "%s\n", text);
}

// Threads call it, so it leaves the options alone.
static void tell_user(const void *context, const char *text) {
    (void)context;
    // Over any line of progress.
    fputs(isatty(STDERR_FILENO) ? "\r\033[K" : "", stderr);
    Arena *arena = arena_create();
    print_to(stderr, arena_format(arena, "hone: %s\n", text));
    arena_free(arena);
}

Notes options_notes(const Options *options) {
    return (Notes){tell_user, options};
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

// Of the commands whose names start with `prefix`.
static const char *overview(Arena *arena, const char *prefix) {
    Text text = text_start(arena);
    Table table = {arena, "ll", .count = 0};
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (starts_with(commands[i]->name, prefix))
            TABLE_ADD(&table, arena_format(arena, "hone %s %s", commands[i]->name, commands[i]->operands),
                      commands[i]->summary);
    text_add(&text, "hone makes a compute kernel faster and proves it.\n\n");
    table_write(&table, &text);
    text_add(&text, "\n`hone COMMAND --help` lists a command's options.\n");
    return text.data;
}

static bool is_group(Arena *arena, const char *word) {
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (starts_with(commands[i]->name, arena_format(arena, "%s ", word)))
            return true;
    return false;
}

static Status dispatch(int argc, char **argv, Options *options, Error *error) {
    Arena *arena = options->arena;
    const bool asks_help = argc > 1 && is_one_of(argv[1], "help -h --help");
    const int first = 1 + asks_help, words = 1 + (argc > first && is_group(arena, argv[first]));
    if (argc < first + words || (words > 1 && is_one_of(argv[first + 1], "-h --help"))) {
        const bool wanted = asks_help || argc >= first + words;
        print_to(wanted ? stdout : stderr, overview(arena, words > 1 ? argv[first] : ""));
        return wanted ? STATUS_OK : STATUS_INPUT;
    }
    if (same(argv[1], "--version")) {
        print_result(arena_format(arena, "hone %s\n", hone_version()));
        return STATUS_OK;
    }
    Suggestion suggestion = {.wanted =
                                 words > 1 ? arena_format(arena, "%s %s", argv[first], argv[first + 1]) : argv[first]};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const char *name = commands[i]->name;
        suggestion_offer(&suggestion, words > 1 ? name : arena_copy_part(arena, name, strcspn(name, " ")));
        if (!same(name, suggestion.wanted))
            continue;
        if (!asks_help && !options_parse(commands[i], argc - 1 - words, argv + 1 + words, options, error))
            return error->status;
        if (!asks_help && !options->help)
            return commands[i]->run(options, error);
        Text help = text_start(arena);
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
