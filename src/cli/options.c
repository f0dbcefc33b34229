// Reads the command line.
#include "cli/command.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

typedef enum { FLAG, WORD, WORDS, COUNT, SEED, DURATION, RATIO } Kind;

typedef struct {
    const char *name, *value;
    Kind kind;
    size_t offset;
    const char *help;
} Option;

#define AT(field) offsetof(Options, field)

static const Option table[] = {
    {"out", "PATH", WORD, AT(out), "of the results; for a search, the same one resumes (default: under hone-runs/)"},
    {"name", "NAME", WORD, AT(name), "of the files, and the start of their functions' names (default: the task's)"},
    {"budget", "TIME", DURATION, AT(budget),
     "search time for each workload, as 90s or 5m (default: 60s, or none with --evals)"},
    {"evals", "N", COUNT, AT(evals), "candidates for each workload; in tell, points of the rewrite to try"},
    {"seed", "N", SEED, AT(seed), "of the search in optimize; of the inputs in verify and bench"},
    {"seeds", "N", COUNT, AT(seeds), "how many searches, with successive seeds"},
    {"strategy", "NAME", WORD, AT(strategy), "bayesian (the default), exhaustive, random or annealing"},
    {"jobs", "N", COUNT, AT(jobs), "compilers at once (default: one for each core); in replay, proposals at once"},
    {"format", "NAME", WORD, AT(format),
     "in export, csv or t4: a run's results in place of code; in report, html, or svg or text for the archive"},
    {"entry", "NAME", WORD, AT(entry), "the function to draft a task for, where there are several"},
    {"tunings", "FILE", WORD, AT(tunings), "of recorded winners (default: ~/.local/share/hone/tunings)"},
    {"no-tunings", "", FLAG, AT(no_tunings), "neither start from a recorded winner nor record one"},
    {"cache-only", "", FLAG, AT(cache_only), "do not search: rebuild and check the recorded winner"},
    {"lifetime", "TIME", DURATION, AT(lifetime), "after which a result of libhone's has expired, as 30d (default: 7d)"},
    {"model", "KIND:NAME", WORDS, AT(models),
     "rewrites the source: openai:NAME, anthropic:NAME, command:PROGRAM or script:DIR"},
    {"base-url", "URL", WORD, AT(base_url), "of the models' service, as http://localhost:8080/v1"},
    {"max-tokens", "N", COUNT, AT(max_tokens), "that the models may read and write in the whole run"},
    {"max-cost", "AMOUNT", RATIO, AT(max_cost),
     "that the models may cost in the whole run, at the prices given with them"},
    {"instructions", "TEXT", WORD, AT(instructions), "your own words for the prompt"},
    {"evolve", "KEY=VALUE", WORDS, AT(evolve), "a setting of the archive, as islands=2; the run remembers it"},
    {"from", "PATH", WORDS, AT(from),
     "a kernel file, a run or a folder of runs to learn from; in replay, a recorded space; for a public suite, your "
     "copy"},
    {"from-task", "NAME", WORD, AT(from_task), "only runs of this task, or `any` (default: this task's name)"},
    {"from-architecture", "NAME", WORD, AT(from_architecture), "only runs on this architecture, as sm_90"},
    {"from-speedup", "RATIO", RATIO, AT(from_speedup), "only seeds that had at least this speedup"},
    {"id", "N", COUNT, AT(id), "of the prompt that this answers"},
    {"top", "N", COUNT, AT(top), "programs and cells to list (default: 10)"},
    {"by", "METRIC", WORD, AT(by), "fitness (the default), speedup, time, size, levels or generation"},
    {"island", "N", WORD, AT(island), "only this island, from 0"},
    {"cell", "LEVELS", WORD, AT(cell), "only this cell, as 2,1,0,0, with the moves out of it and its gradient"},
    {"above", "LEVELS", WORD, AT(above), "only programs whose levels add up to more than this cell's"},
    {"dimension", "NAME", WORD, AT(dimension), "with --above, higher in memory, compute, parallelism or simd"},
    {"elites", "", FLAG, AT(elites), "only the best program of each cell"},
    {"regions", "ORDER", WORD, AT(regions), "of the under-explored cells: empty, low or balanced (the default)"},
    {"program", "N", COUNT, AT(program), "show this program, with its notes and source"},
    {"note", "TEXT", WORD, AT(note), "to keep with the program, for later prompts"},
    {"task", "GLOB", WORDS, AT(tasks), "only the tasks whose names match, as 'softmax*'"},
    {"locked-mhz", "N", COUNT, AT(locked_mhz), "the clock at which you have locked the GPU; hone only observes it"},
    {"torch", "", FLAG, AT(torch), "also write NAME.py, which makes it a PyTorch operator"},
    {"shrink", "", FLAG, AT(shrink), "make a PyTorch model's sizes small, for a quick check"},
    {"rerun", "", FLAG, AT(rerun), "also certify and time the winners on this machine"},
    {"at", "N", COUNT, AT(at), "show the archive as it stood after N candidates"},
    {"no-simd", "", FLAG, AT(no_simd), "show the archive as one row of maps, without the SIMD axis"},
    {"against", "FILE", WORD, AT(against),
     "the kernel to compare with (default: the task's baseline); for a model, eager or torch.compile; for scores, "
     "stored baselines"},
    {"max-slowdown", "RATIO", RATIO, AT(max_slowdown), "exit with 1 if a kernel takes more than this times as long"},
    {"param", "NAME=VALUE", WORDS, AT(params), "a parameter's value (default: the kernel's baseline)"},
    {"language", "NAME", WORD, AT(language), "of the file (default: what its header, extension or code tells)"},
    {"pattern", "NAME", WORD, AT(pattern), "check only this kind of input, as a rejection suggests"},
    {"sanitize", "", FLAG, AT(sanitize), "also run compute-sanitizer (CUDA)"},
    {"untrusted", "", FLAG, AT(untrusted),
     "a model or a stranger wrote the files: run them on the host only if confined"},
    {"allow-unconfined", "", FLAG, AT(allow_unconfined), "run untrusted host code where Linux cannot confine it"},
    {"measure", "", FLAG, AT(measure), "measure the peaks of devices that no table lists, anew"},
    {"device", "DEVICE", WORD, AT(device),
     "cpu, cuda[:N] or opencl[:N]; to search or serve, also cuda:all or a list (default: the kernel's language, else "
     "the best present)"},
    {"nats", "URL", WORD, AT(nats), "of the NATS server that joins workers and searches, as tls://HOST:4222"},
    {"wait", "TIME", DURATION, AT(wait),
     "for a first worker (default: not at all), and for workers or a server that have gone (default: 2m)"},
    {"lease", "TIME", DURATION, AT(lease), "of a worker's silence, after which its job goes to another (default: 20s)"},
    {"size", "NAME=VALUE", WORDS, AT(sizes), "replaces one of the task's sizes"},
    {"workload", "N", COUNT, AT(workload), "only the Nth entry of `sizes`"},
    {"timeout", "TIME", DURATION, AT(timeout), "for one call of a kernel (default: 10s)"},
    {"compile-timeout", "TIME", DURATION, AT(compile_timeout), "for compiling one kernel (default: 60s)"},
    {"clock", "CLOCK", WORD, AT(clock), "device (the default), or end-to-end to include launching and waiting"},
    {"peaks", "FILE", WORD, AT(peaks), "a table of devices' peaks, looked at first"},
    {"no-confine", "", FLAG, AT(no_confine), "do not confine workers, for a driver that fails under it"},
    {"json", "", FLAG, AT(json), "print one JSON object"},
    {"quiet", "", FLAG, AT(quiet), "print no progress"},
};

static bool set_option(const Option *option, const char *text, Options *options, Error *error) {
    void *field = (char *)options + option->offset;
    char *end;
    errno = 0;
    switch (option->kind) {
    case FLAG:
        *(bool *)field = true;
        return true;
    case WORD:
        *(const char **)field = text;
        return *text || FAIL(error, STATUS_INPUT, "--%s is empty", option->name);
    case WORDS:
        strings_add(options->arena, field, text);
        return true;
    case DURATION:
        return duration_read(text, field) ||
               FAIL(error, STATUS_INPUT, "--%s takes a time such as 500ms, 30s, 5m or 1h, not `%s`", option->name,
                    text);
    case RATIO:
        *(double *)field = strtod(text, &end);
        return (!*end && *(double *)field > 0 && isfinite(*(double *)field)) ||
               FAIL(error, STATUS_INPUT, "--%s takes a positive number such as 1.05, not `%s`", option->name, text);
    default:
        *(int64_t *)field = strtoll(text, &end, 10);
        options->has_seed |= option->kind == SEED;
        if (!is_digit(*text) || *end || errno ||
            (option->kind == COUNT && (*(int64_t *)field < 1 || *(int64_t *)field > INT32_MAX)))
            return FAIL(error, STATUS_INPUT, "--%s takes a whole number from %d, not `%s`", option->name,
                        option->kind == COUNT, text);
        return true;
    }
}

static const Option *find_option(const Command *command, const char *argument, Arena *arena, Error *error) {
    const char *start = argument + strspn(argument, "-");
    Suggestion suggestion = {.wanted = arena_copy_part(arena, start, strcspn(start, "="))};
    for (int i = 0; i < COUNT_OF(table); i++)
        if (starts_with(argument, "--") && same(table[i].name, suggestion.wanted) &&
            is_one_of(table[i].name, command->options))
            return &table[i];
    suggestion.wanted = arena_format(arena, "--%s", suggestion.wanted);
    for (int i = 0; i < COUNT_OF(table); i++)
        if (is_one_of(table[i].name, command->options))
            suggestion_offer(&suggestion, arena_format(arena, "--%s", table[i].name));
    error_set(error, STATUS_INPUT, "`hone %s` has no option %s%s (see `hone %s --help`)", command->name, argument,
              suggestion.hint, command->name);
    return NULL;
}

bool options_parse(const Command *command, int count, char **arguments, Options *options, Error *error) {
    bool only_operands = false;
    options->spreads = is_one_of("nats", command->options);
    for (int i = 0; i < count; i++) {
        const char *argument = arguments[i], *value = strchr(argument, '=');
        if (only_operands || *argument != '-') {
            strings_add(options->arena, &options->operands, argument);
            continue;
        }
        options->help |= is_one_of(argument, "-h --help");
        if ((only_operands = same(argument, "--")) || is_one_of(argument, "-h --help"))
            continue;
        const Option *option = find_option(command, argument, options->arena, error);
        if (!option)
            return false;
        if (option->kind == FLAG ? value != NULL : !value && i + 1 == count)
            return FAIL(error, STATUS_INPUT, option->kind == FLAG ? "--%s takes no value%s" : "--%s needs a value: %s",
                        option->name, option->value);
        value = value ? value + 1 : option->kind == FLAG ? "" : arguments[++i];
        if (!set_option(option, value, options, error))
            return false;
        strings_add(options->arena, &options->spelled,
                    arena_format(options->arena, "--%s%s%s", option->name, option->kind == FLAG ? "" : "=", value));
    }
    if (options->wait > 0 && !options->nats)
        return FAIL(error, STATUS_INPUT, "--wait goes with --nats");
    if (options->clock && !is_one_of(options->clock, "device end-to-end"))
        return FAIL(error, STATUS_INPUT, "--clock takes device or end-to-end, not `%s`", options->clock);
    if (!options->help &&
        (options->operands.count < command->least_operands || options->operands.count > command->most_operands))
        return FAIL(error, STATUS_INPUT, "usage: hone %s %s (see `hone %s --help`)", command->name, command->operands,
                    command->name);
    return true;
}

const char *options_tunings(const Options *options) {
    const char *folder = path_of_user(options->arena, "XDG_DATA_HOME", ".local/share");
    return options->no_tunings ? NULL
           : options->tunings  ? options->tunings
           : folder            ? path_join(options->arena, folder, "tunings")
                               : NULL;
}

CrewOptions options_crew(const Options *options) {
    return (CrewOptions){
        .unconfined = options->no_confine, .interrupts = options->interrupts, .notes = options_notes(options)};
}

bool options_pattern(const Options *options, int *pattern, Error *error) {
    Text names = text_start(options->arena);
    *pattern = -1;
    for (Pattern one = 0; options->pattern && one < PATTERN_COUNT; one++) {
        *pattern = same(options->pattern, pattern_name(one)) ? (int)one : *pattern;
        text_format(&names, " %s", pattern_name(one));
    }
    return !options->pattern || *pattern >= 0 || FAIL(error, STATUS_INPUT, "--pattern takes one of:%s", names.data);
}

void options_fill_schema(const char *name, Json *schema) {
    static const char *const types[] = {
        [FLAG] = "boolean", [WORD] = "string",     [WORDS] = "array", [COUNT] = "integer",
        [SEED] = "integer", [DURATION] = "string", [RATIO] = "number"};
    Arena *arena = arena_create();
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        if (!same(option->name, name))
            continue;
        json_add_text(schema, "type", types[option->kind]);
        json_add_text(schema, "description",
                      arena_format(arena, "%s%s%s", option->value, *option->value ? ": " : "", option->help));
        if (option->kind == WORDS)
            json_add_text(json_add_object(schema, "items"), "type", "string");
    }
    arena_free(arena);
}

void options_write_help(const Command *command, Text *text) {
    Table options = {text->arena, "ll", .count = 0};
    for (int i = 0; i < COUNT_OF(table); i++)
        if (is_one_of(table[i].name, command->options))
            TABLE_ADD(&options, arena_format(text->arena, "--%s %s", table[i].name, table[i].value), table[i].help);
    text_format(text, "usage: hone %s %s [options]\n\n%s.\n\n", command->name, command->operands, command->summary);
    table_write(&options, text);
    text_format(text, "\nexample: %s\n", command->example);
}
