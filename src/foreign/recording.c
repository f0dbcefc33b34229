#include "foreign/recording.h"

#include "foreign/csv.h"
#include "foreign/foreign.h"

#include <math.h>
#include <stdlib.h>

// Until all rows are read, a point's indices are in the order in which the values came.
typedef struct {
    Arena *arena;
    Place place;
    Strings names;
    Value *values[MOST_PARAMETERS];
    int counts[MOST_PARAMETERS];
    PointSet points;
    Recording *recording;
    Error *error;
} Reader;

static bool name_parameters(Reader *reader, Strings names) {
    reader->names = names;
    reader->points = (PointSet){reader->arena, names.count, .count = 0};
    for (int i = 0; i < names.count; i++)
        if (!*names.items[i] || strings_have(&(Strings){names.items, i}, names.items[i]))
            return FAIL_AT(reader->error, reader->place, "parameter %d needs a name of its own", i + 1);
    return (names.count > 0 && names.count <= MOST_PARAMETERS) ||
           FAIL_AT(reader->error, reader->place, "it must have from 1 to %d parameters, not %d", MOST_PARAMETERS,
                   names.count);
}

// A time that is a word, or is not positive, is a failure.
static bool add_row(Reader *reader, const Value *values, Value time, double unit) {
    Point point = {0};
    for (int i = 0; i < reader->names.count; i++) {
        if (!values[i].kind)
            return FAIL_AT(reader->error, reader->place, "a configuration has no number or word for `%s`",
                           reader->names.items[i]);
        while (point.index[i] < reader->counts[i] && !value_equal(reader->values[i][point.index[i]], values[i]))
            point.index[i]++;
        if (point.index[i] == MOST_CHOICES)
            return FAIL_AT(reader->error, reader->place,
                           "`%s` has more than %d values; is it a measurement, and no parameter?",
                           reader->names.items[i], MOST_CHOICES);
        if (point.index[i] == reader->counts[i])
            *ARENA_PUSH(reader->arena, reader->values[i], reader->counts[i]) =
                values[i].kind == VALUE_STRING ? value_string(arena_copy(reader->arena, values[i].text)) : values[i];
    }
    int count = reader->points.count;
    const int at = point_set_add(&reader->points, &point);
    if (at == count)
        *ARENA_PUSH(reader->arena, reader->recording->seconds, count) = 0;
    else
        reader->recording->repeated++;
    // Older versions of Kernel Tuner wrote a failure as 1e20.
    reader->recording->seconds[at] = value_is_number(time) && time.real > 0 && time.real < 1e19 ? time.real * unit : 0;
    return true;
}

// Where semicolons or tabs separate the cells, a comma may stand for the decimal point.
static Value csv_value(Arena *arena, const char *cell, char separator) {
    char *copy = arena_copy(arena, cell), *comma = strchr(copy, ',');
    if (comma && separator != ',')
        *comma = '.';
    const Value value = foreign_value_of_text(arena, copy);
    return !*cell ? (Value){0} : value_is_number(value) ? value : value_string(cell);
}

static bool read_csv_row(Reader *reader, Arena *scratch, const Strings *cells, char separator) {
    const int count = reader->names.count;
    Value values[MOST_PARAMETERS + 1] = {0};
    if (cells->count != count + 1)
        return FAIL_AT(reader->error, reader->place, "this row has %d cells, and the first has %d%s", cells->count,
                       count + 1,
                       cells->count > count ? "; is a comma also the decimal point?"
                                            : "; for a failure, write a word under time_ms");
    for (int i = 0; i <= count; i++)
        values[i] = csv_value(scratch, cells->items[i], separator);
    const char *time = cells->items[count];
    if (value_is_number(values[count]) ? values[count].real < 0 : strchr("0123456789.-+", *time) != NULL)
        return FAIL_AT(reader->error, reader->place,
                       "`%s` is neither a time in milliseconds, such as 1234.5, nor a word for a failure", time);
    return add_row(reader, values, values[count], 1e-3);
}

static bool read_csv(Reader *reader, const char *text, Arena *scratch) {
    CsvReader csv = csv_start(text, reader->place.file);
    Strings cells;
    if (!csv_next(&csv, reader->arena, &cells, reader->error))
        return false;
    reader->place = csv.place;
    if (!cells.count || strcasecmp(cells.items[--cells.count], "time_ms") != 0)
        return FAIL_AT(reader->error, csv.place,
                       "this is neither T4, nor a cache of Kernel Tuner's, nor CSV whose first row names the "
                       "parameters and then `time_ms`");
    for (bool done = name_parameters(reader, cells); done;
         done = read_csv_row(reader, scratch, &cells, csv.separator)) {
        arena_reset(scratch);
        if (!csv_next(&csv, scratch, &cells, reader->error))
            return false;
        if (!cells.count)
            return true;
        reader->place = csv.place;
    }
    return false;
}

static bool add_configuration(Reader *reader, Arena *scratch, Json *configuration, Json *time, double unit) {
    Value values[MOST_PARAMETERS];
    arena_reset(scratch);
    for (int i = 0; i < reader->names.count; i++)
        values[i] = foreign_value(scratch, json_get(configuration, reader->names.items[i]));
    return add_row(reader, values, foreign_value(scratch, time), unit);
}

static double unit_of(const char *name, double otherwise) {
    return is_one_of(name, "s") || !strncasecmp(name, "sec", 3)     ? 1
           : is_one_of(name, "ms") || !strncasecmp(name, "mil", 3)  ? 1e-3
           : is_one_of(name, "us") || !strncasecmp(name, "mic", 3)  ? 1e-6
           : is_one_of(name, "ns") || !strncasecmp(name, "nano", 4) ? 1e-9
                                                                    : otherwise;
}

static bool read_t4(Reader *reader, Json *root, Arena *scratch) {
    Json *results = foreign_get(root, "results"), *first = foreign_get(json_item(results, 0), "configuration");
    const double unit = unit_of(json_text(foreign_get(foreign_get(root, "metadata"), "timeunit"), ""), 1e-3);
    Strings names = {0};
    for (int i = 0; i <= MOST_PARAMETERS && json_key(first, i); i++)
        strings_add(reader->arena, &names, arena_copy(reader->arena, json_key(first, i)));
    bool done = name_parameters(reader, names);
    for (int i = 0; done && i < json_count(results); i++) {
        Json *result = json_item(results, i), *measurements = foreign_get(result, "measurements"), *time = NULL;
        const char *invalidity = json_text(foreign_get(result, "invalidity"), "correct");
        for (int at = 0; at < json_count(measurements); at++)
            if (!strcasecmp(json_text(foreign_get(json_item(measurements, at), "name"), ""), "time"))
                time = json_item(measurements, at);
        if (!time && same(invalidity, "correct"))
            return FAIL_AT(reader->error, reader->place, "result %d has no measurement named `time`", i + 1);
        done = same(invalidity, "constraints") ||
               add_configuration(reader, scratch, foreign_get(result, "configuration"),
                                 same(invalidity, "correct") ? foreign_get(time, "value") : NULL,
                                 unit_of(json_text(foreign_get(time, "unit"), ""), unit));
    }
    return done;
}

static bool read_cache(Reader *reader, Json *root, Arena *scratch) {
    Json *keys = json_get(root, "tune_params_keys"), *entries = json_members(json_get(root, "cache"));
    Strings names = {0};
    for (int i = 0; i < json_count(keys); i++)
        strings_add(reader->arena, &names, arena_copy(reader->arena, json_text(json_item(keys, i), "")));
    bool done = name_parameters(reader, names);
    for (int i = 0; done && i < json_count(entries); i++) {
        Json *entry = json_item(entries, i), *time = json_get(entry, "__error__") ? NULL : json_get(entry, "time");
        done = same(json_text(time, json_text(json_get(entry, "__error__"), "")), "InvalidConfig") ||
               add_configuration(reader, scratch, entry, time, 1e-3);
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

static bool read_json(Reader *reader, const char *text, Arena *scratch) {
    Json *root = foreign_parse(reader->place.file, text, reader->error);
    if (!root && !(root = parse_cut_cache(scratch, text)))
        return false;
    const bool done =
        json_get(root, "tune_params_keys") ? read_cache(reader, root, scratch)
        : foreign_get(root, "results")
            ? read_t4(reader, root, scratch)
            : FAIL_AT(reader->error, reader->place,
                      "this JSON has neither T4's `results` nor the `tune_params_keys` of Kernel Tuner's cache");
    json_free(root);
    return done;
}

static int by_value(const void *first, const void *second) {
    const Value *a = first, *b = second;
    if (value_is_number(*a) != value_is_number(*b))
        return value_is_number(*b) - value_is_number(*a);
    return value_is_number(*a) ? (a->real > b->real) - (a->real < b->real) : strcmp(a->text, b->text);
}

// Values are sorted, so that neighbours are near whatever the order of the rows.
static Space *make_space(Reader *reader) {
    Arena *arena = reader->arena;
    Choices choices[MOST_PARAMETERS] = {0};
    for (int i = 0; i < reader->names.count; i++) {
        Value *sorted = memcpy(ARENA_NEW(arena, Value, reader->counts[i]), reader->values[i],
                               (size_t)reader->counts[i] * sizeof *sorted);
        qsort(sorted, (size_t)reader->counts[i], sizeof *sorted, by_value);
        choices[i] = (Choices){sorted, reader->counts[i]};
    }
    PointSet *points = ARENA_NEW(arena, PointSet, 1);
    *points = (PointSet){arena, reader->names.count, .count = 0};
    for (int number = 0; number < reader->points.count; number++) {
        Point point = point_set_get(&reader->points, number);
        for (int i = 0; i < reader->names.count; i++)
            point.index[i] = choices_find(&choices[i], reader->values[i][point.index[i]]);
        point_set_add(points, &point);
    }
    return space_of_points(arena, &reader->names, choices, points);
}

bool recording_read(Arena *arena, const char *path, Recording *recording, Error *error) {
    *recording = (Recording){.optimum = INFINITY};
    Reader reader = {arena, {path, 0}, .recording = recording, .error = error};
    Arena *whole = arena_create(), *scratch = arena_create();
    const char *text;
    const bool done = foreign_read_text(whole, path, &text, error) &&
                      (foreign_is_json(text) ? read_json : read_csv)(&reader, text, scratch);
    arena_free(whole);
    arena_free(scratch);
    if (!done)
        return false;
    for (int i = 0; i < reader.points.count; i++) {
        recording->failed += recording->seconds[i] == 0;
        recording->optimum = fmin(recording->optimum, recording->seconds[i] > 0 ? recording->seconds[i] : INFINITY);
    }
    if (recording->failed == reader.points.count)
        return FAIL_AT(error, ((Place){path, 0}), "none of its %d configurations has a time", reader.points.count);
    recording->space = make_space(&reader);
    return true;
}
