// Recorded spaces in JSON: T4, KTT's own results, and Kernel Tuner's cache.
#include "foreign/foreign.h"
#include "foreign/recording_reader.h"
#include "foreign/time_name.h"

#include <math.h>

// T4 has an object, and KTT a list of names and values.
static const char *parameter_name(Json *configuration, int index) {
    return json_count(configuration) ? json_text(foreign_get(json_item(configuration, index), "name"), NULL)
                                     : json_key(configuration, index);
}

static Json *parameter_value(Json *configuration, const char *name) {
    for (int i = 0; i < json_count(configuration); i++)
        if (same(json_text(foreign_get(json_item(configuration, i), "name"), ""), name))
            return foreign_get(json_item(configuration, i), "value");
    return json_get(configuration, name);
}

static bool add_configuration(RecordingReader *reader, Arena *scratch, Json *configuration, Value time, double unit) {
    Value values[MOST_PARAMETERS];
    for (int i = 0; i < reader->names.count; i++)
        values[i] = foreign_value(scratch, parameter_value(configuration, reader->names.items[i]));
    return recording_add(reader, values, time, unit);
}

static const char *text_at(Json *object, const char *names) {
    return json_text(foreign_get(object, names), "");
}

// The measurement that is the objective, if that is a time. Otherwise the one named `time`, or null.
static Json *find_measurement(Arena *scratch, Json *result) {
    Json *measurements = foreign_get(result, "measurements"), *objectives = foreign_get(result, "objectives");
    Json *best = NULL;
    int best_merit = 0;
    for (int i = 0; i < json_count(measurements); i++) {
        Json *one = json_item(measurements, i);
        const TimeNameKind kind = time_name_read(scratch, text_at(one, "name")).kind;
        const bool is_time = kind > TIME_NAME_OTHER || time_unit_read(scratch, text_at(one, "unit")) > 0;
        bool is_objective = !objectives && json_count(measurements) == 1;
        for (int at = 0; at < json_count(objectives); at++)
            is_objective |= !strcasecmp(json_text(json_item(objectives, at), ""), text_at(one, "name"));
        const int merit = 2 * (is_objective && is_time) + (kind == TIME_NAME_PLAIN);
        best = merit > best_merit ? one : best;
        best_merit = MAX(merit, best_merit);
    }
    return best;
}

static Value mean_runtime(Json *result) {
    Json *runtimes = foreign_get(foreign_get(result, "times"), "runtimes");
    double sum = 0;
    for (int i = 0; i < json_count(runtimes); i++)
        sum += json_real(json_item(runtimes, i), NAN);
    return sum > 0 ? value_real(sum / json_count(runtimes)) : (Value){0};
}

// Leaves `seconds` as it is where no unit is named.
static bool read_unit(RecordingReader *reader, Arena *scratch, const char *name, double *seconds) {
    *seconds = *name ? time_unit_read(scratch, name) : *seconds;
    return *seconds > 0 ||
           FAIL_AT(reader->error, reader->place, "`%s` is not a unit of time, such as ms or microseconds", name);
}

// T4's words for a failure, and KTT's.
static bool is_failure(const char *status) {
    static const char *const failures[] = {
        "compile",           "runtime",           "timeout",          "correctness",
        "CompilationFailed", "ComputationFailed", "ValidationFailed", "DeviceLimitsExceeded"};
    for (int i = 0; i < COUNT_OF(failures); i++)
        if (!strcasecmp(status, failures[i]))
            return true;
    return false;
}

static bool read_result(RecordingReader *reader, Arena *scratch, Json *result, int number, double unit) {
    Json *configuration = foreign_get(result, "configuration");
    const char *status = text_at(result, "invalidity status");
    if (!strcasecmp(status, "constraints"))
        return true;
    if (is_failure(status))
        return add_configuration(reader, scratch, configuration, (Value){0}, unit);
    if (*status && strcasecmp(status, "correct") != 0 && strcasecmp(status, "ok") != 0)
        return FAIL_AT(reader->error, reader->place,
                       "result %d has the status `%s`; T4's are correct, compile, runtime, timeout, correctness and "
                       "constraints",
                       number, status);
    Json *measurement = find_measurement(scratch, result), *total = foreign_get(result, "TotalDuration");
    const double named_unit = time_name_read(scratch, text_at(measurement, "name")).unit;
    const Value time = measurement ? foreign_value(scratch, foreign_get(measurement, "value"))
                       : total     ? foreign_value(scratch, total)
                                   : mean_runtime(result);
    if (!measurement && !time.kind)
        return FAIL_AT(reader->error, reader->place,
                       "result %d has no time: neither as its objective, nor as a measurement named `time`, nor under "
                       "`runtimes`",
                       number);
    unit = named_unit > 0 ? named_unit : unit;
    return read_unit(reader, scratch, text_at(measurement, "unit"), &unit) &&
           add_configuration(reader, scratch, configuration, time, unit);
}

static bool read_results(RecordingReader *reader, Json *root, Arena *scratch) {
    Json *results = foreign_get(root, "results"), *first = foreign_get(json_item(results, 0), "configuration");
    double unit = 1e-3;
    Strings names = {0};
    for (int i = 0; i <= MOST_PARAMETERS && parameter_name(first, i); i++)
        strings_add(reader->arena, &names, arena_copy(reader->arena, parameter_name(first, i)));
    bool done = read_unit(reader, scratch, text_at(foreign_get(root, "metadata"), "timeunit"), &unit) &&
                recording_name_parameters(reader, names);
    for (int i = 0; done && i < json_count(results); i++, arena_reset(scratch))
        done = read_result(reader, scratch, json_item(results, i), i + 1, unit);
    return done;
}

static bool read_cache(RecordingReader *reader, Json *root, Arena *scratch) {
    Json *keys = json_get(root, "tune_params_keys"), *entries = json_members(json_get(root, "cache"));
    Strings names = {0};
    for (int i = 0; i < json_count(keys); i++)
        strings_add(reader->arena, &names, arena_copy(reader->arena, json_text(json_item(keys, i), "")));
    bool done = recording_name_parameters(reader, names);
    for (int i = 0; done && i < json_count(entries); i++, arena_reset(scratch)) {
        Json *entry = json_item(entries, i), *time = json_get(entry, "__error__") ? NULL : json_get(entry, "time");
        done = same(json_text(time, json_text(json_get(entry, "__error__"), "")), "InvalidConfig") ||
               add_configuration(reader, scratch, entry, foreign_value(scratch, time), 1e-3);
    }
    json_free(entries);
    return done;
}

// An interrupted cache ends in a comma, or within a line, and lacks two braces.
static Json *parse_cut_cache(Arena *arena, const char *text) {
    const char *cache = strstr(text, "\"cache\""), *end = text + strlen(text);
    Error ignored;
    while (cache && end > cache && !(end[-1] == '}' && (!*end || *end == '\n' || *end == ',')))
        end--;
    const char *mended = arena_format(arena, "%.*s}}", (int)(end - text), text);
    return cache ? json_parse(mended, strlen(mended), &ignored) : NULL;
}

bool recording_read_json(RecordingReader *reader, const char *text, Arena *arena) {
    Json *root = foreign_parse(reader->place.file, text, reader->error);
    if (!root && !(root = parse_cut_cache(arena, text)))
        return false;
    const bool done =
        json_get(root, "tune_params_keys") ? read_cache(reader, root, arena)
        : foreign_get(root, "results")
            ? read_results(reader, root, arena)
            : FAIL_AT(reader->error, reader->place,
                      "this JSON has neither T4's `results` nor the `tune_params_keys` of Kernel Tuner's cache");
    json_free(root);
    return done;
}
