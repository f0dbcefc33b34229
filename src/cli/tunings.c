// hone tunings: lists, merges and prunes tunings files.
#include "cli/command.h"

#include "select/tunings.h"

#include <inttypes.h>
#include <time.h>

enum { MOST_FILES = 1024 };

static bool succeeded(hone_status status, Error *error) {
    return status == HONE_OK ||
           FAIL(error, status == HONE_NO_MEMORY ? STATUS_MACHINE : STATUS_INPUT, "%s", hone_reason());
}

static TuningAge age_now(const Options *options) {
    return (TuningAge){time(NULL), options->lifetime > 0 ? MAX((int64_t)options->lifetime, 1) : TUNINGS_LIFETIME};
}

// All of the files, or none of them.
static bool load_all(const Strings *files, bool optional, Tunings *all, Error *error) {
    bool done = true;
    for (int i = 0; done && i < files->count; i++) {
        Tunings one = {0};
        done = succeeded(hone_tunings_load(files->items[i], optional, &one), error) &&
               succeeded(hone_tunings_merge(all, &one, NULL), error);
        hone_tunings_clear(&one);
    }
    return done;
}

// A file's texts may hold any byte, and each record has its own lines.
static const char *on_one_line(Arena *arena, const char *text) {
    char *copy = arena_format(arena, "%.400s", text);
    for (char *at = copy; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    return copy;
}

static void describe_winner(const TuningResult *winner, Json *json, Table *notes) {
    Arena *arena = notes->arena;
    const double seconds = (double)winner->median_ps * 1e-12, runner_up = (double)winner->runner_up_ps * 1e-12;
    char day[32] = "an unknown day";
    struct tm parts;
    if (gmtime_r(&(time_t){winner->date}, &parts))
        strftime(day, sizeof day, "%Y-%m-%d", &parts);
    json_add_text(json, "name", winner->winner);
    json_add_real(json, "time_us", seconds * 1e6);
    json_add_real(json, "runner_up_us", runner_up * 1e6);
    json_add_integer(json, "samples", winner->samples);
    json_add_integer(json, "date", winner->date);
    json_add_flag(json, "permanent", winner->permanent);
    json_add_flag(json, "has_source", winner->source && *winner->source);
    TABLE_ADD(notes, "winner", on_one_line(arena, winner->winner));
    TABLE_ADD(notes, "time",
              arena_format(arena, "%s, and the runner-up %s; %" PRIu32 " samples, on %s", spell_seconds(seconds).text,
                           spell_seconds(runner_up).text, winner->samples, day));
}

static void describe(const TuningRecord *record, const TuningAge *age, Json *json, Text *text) {
    static const char *const scopes[] = {"operator", "graph", "pipeline"};
    Arena *arena = text->arena;
    const TuningKey *key = record->key;
    const TuningResult *winner = hone_record_winner(record, age);
    Table notes = {arena, "ll", .count = 0};
    Text sizes = text_start(arena);
    json_add_text(json, "scope", scopes[key->scope]);
    json_add_text(json, "operation", key->operation);
    json_add_text(json, "environment", key->environment);
    json_add_text(json, "types", key->types);
    json_add_text(json, "context", key->context);
    Json *list = json_add_list(json, "sizes");
    for (size_t i = 0; i < key->size_count; i++) {
        json_add_integer(list, NULL, key->sizes[i]);
        text_format(&sizes, "%s%" PRId64, i ? " " : "", key->sizes[i]);
    }
    TABLE_ADD(&notes, "environment", on_one_line(arena, key->environment));
    TABLE_ADD(&notes, "workload", on_one_line(arena, arena_format(arena, "%s; %s", sizes.data, key->types)));
    if (winner) {
        describe_winner(winner, json_add_object(json, "winner"), &notes);
    } else {
        json_add_text(json, "winner", NULL);
        TABLE_ADD(&notes, "winner", record->result_count ? "none: it has expired" : "none");
    }
    list = json_add_list(json, "bans");
    for (size_t i = 0; i < record->ban_count; i++) {
        json_add_text(list, NULL, record->bans[i]);
        TABLE_ADD(&notes, "banned", on_one_line(arena, record->bans[i]));
    }
    text_format(text, "%s %s\n", scopes[key->scope], on_one_line(arena, key->operation));
    table_write(&notes, text);
    text_add(text, "\n");
}

static bool summarize(const Tunings *tunings, Json *json, Text *text, Error *error) {
    uint64_t fingerprint;
    if (!succeeded(hone_tunings_fingerprint(tunings, &fingerprint), error))
        return false;
    json_add_integer(json, "count", (int64_t)tunings->count);
    json_add_text(json, "fingerprint", arena_format(text->arena, "%016" PRIx64, fingerprint));
    text_format(text, "%zu record%s, with the fingerprint %016" PRIx64 "\n", tunings->count,
                tunings->count == 1 ? "" : "s", fingerprint);
    return true;
}

static bool summarize_file(const char *path, Json *json, Text *text, Error *error) {
    Tunings tunings = {0};
    json_add_text(json, "file", path);
    text_format(text, "%s has ", path);
    const bool done =
        succeeded(hone_tunings_load(path, true, &tunings), error) && summarize(&tunings, json, text, error);
    hone_tunings_clear(&tunings);
    return done;
}

static bool list(const Options *options, const Strings *files, const char *own, Json *json, Text *text, Error *error) {
    const TuningAge age = age_now(options);
    Tunings all = {0};
    bool done = load_all(files->count ? files : &(Strings){&own, 1}, !files->count && !options->tunings, &all, error);
    Json *records = json_add_list(json, "records");
    for (size_t i = 0; done && i < all.count; i++)
        describe(all.records[i], &age, json_add_object(records, NULL), text);
    done = done && summarize(&all, json, text, error);
    hone_tunings_clear(&all);
    return done;
}

static bool merge(const Options *options, const Strings *files, const char *own, Json *json, Text *text, Error *error) {
    const char *target = options->out ? options->out : own;
    Tunings all = {0};
    const bool done = load_all(files, false, &all, error) && folder_make(path_folder(options->arena, target), error) &&
                      succeeded(hone_tunings_save(target, &all, NULL), error) &&
                      summarize_file(target, json, text, error);
    hone_tunings_clear(&all);
    return done;
}

static bool prune(const Options *options, const Strings *files, const char *own, Json *json, Text *text, Error *error) {
    const char *path = files->count ? files->items[0] : own;
    size_t dropped = 0;
    if ((files->count || options->tunings || file_exists(path)) &&
        !succeeded(hone_tunings_prune_file(path, age_now(options), &dropped), error))
        return false;
    json_add_integer(json, "dropped", (int64_t)dropped);
    text_format(text, "%zu expired result%s dropped\n", dropped, dropped == 1 ? "" : "s");
    return summarize_file(path, json, text, error);
}

typedef bool (*Verb)(const Options *options, const Strings *files, const char *own, Json *json, Text *text,
                     Error *error);

static Status run(const Options *options, Verb verb, Error *error) {
    const char *own = options_tunings(options);
    if (!own && !(verb == merge ? options->out != NULL : options->operands.count > 0)) {
        error_set(error, STATUS_INPUT, "there is no home folder; name a file with --tunings");
        return STATUS_INPUT;
    }
    Json *json = json_create();
    Text text = text_start(options->arena);
    const bool done = verb(options, &options->operands, own, json, &text, error);
    if (done)
        print_answer(options, json, text.data);
    json_free(json);
    return done ? STATUS_OK : error->status;
}

static Status run_list(const Options *options, Error *error) {
    return run(options, list, error);
}

static Status run_merge(const Options *options, Error *error) {
    return run(options, merge, error);
}

static Status run_prune(const Options *options, Error *error) {
    return run(options, prune, error);
}

const Command tunings_list_command = {"tunings list",
                                      "[FILE...]",
                                      "Show recorded winners: your own, or those of these files",
                                      "hone tunings list --json",
                                      "tunings lifetime json",
                                      0,
                                      MOST_FILES,
                                      run_list};
const Command tunings_merge_command = {"tunings merge",
                                       "FILE...",
                                       "Unite files of recorded winners, into your own or another",
                                       "hone tunings merge laptop.tunings server.tunings --out all.tunings",
                                       "out tunings json",
                                       1,
                                       MOST_FILES,
                                       run_merge};
const Command tunings_prune_command = {"tunings prune",
                                       "[FILE]",
                                       "Drop recorded results that have expired",
                                       "hone tunings prune --lifetime 30d",
                                       "tunings lifetime json",
                                       0,
                                       1,
                                       run_prune};
