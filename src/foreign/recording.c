#include "foreign/foreign.h"
#include "foreign/recording_reader.h"

#include <math.h>
#include <stdlib.h>

bool recording_name_parameters(RecordingReader *reader, Strings names) {
    reader->names = names;
    reader->points = (PointSet){reader->arena, names.count, .count = 0};
    for (int i = 0; i < names.count; i++)
        if (!*names.items[i] || strings_have(&(Strings){names.items, i}, names.items[i]))
            return FAIL_AT(reader->error, reader->place, "parameter %d needs a name of its own", i + 1);
    return (names.count > 0 && names.count <= MOST_PARAMETERS) ||
           FAIL_AT(reader->error, reader->place, "it must have from 1 to %d parameters, not %d", MOST_PARAMETERS,
                   names.count);
}

// The digits that keyboards and spreadsheets give in UTF-8, by the bytes before their last, and the last byte of zero.
static bool has_digit(const char *text) {
    static const struct {
        const char *start;
        unsigned char zero;
    } scripts[] = {
        {"", '0'},          // ASCII
        {"\xd9", 0xa0},     // Arabic
        {"\xdb", 0xb0},     // Persian
        {"\xe0\xa5", 0xa6}, // Devanagari
        {"\xe0\xa7", 0xa6}, // Bengali
        {"\xe0\xb9", 0x90}, // Thai
        {"\xef\xbc", 0x90}, // full width
    };
    for (const char *at = text; *at; at++)
        for (int i = 0; i < COUNT_OF(scripts); i++)
            if (starts_with(at, scripts[i].start) &&
                (unsigned char)(at[strlen(scripts[i].start)] - scripts[i].zero) < 10)
                return true;
    return false;
}

bool recording_names_failure(const char *time) {
    return is_name_start(*time) || *time == '#' || !has_digit(time);
}

bool recording_add(RecordingReader *reader, const Value *values, Value time, double unit) {
    Point point = {0};
    if (time.kind == VALUE_STRING && !recording_names_failure(time.text))
        return FAIL_AT(reader->error, reader->place, NOT_A_TIME, time.text);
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

static int by_value(const void *first, const void *second) {
    const Value *a = first, *b = second;
    if (value_is_number(*a) != value_is_number(*b))
        return value_is_number(*b) - value_is_number(*a);
    return value_is_number(*a) ? (a->real > b->real) - (a->real < b->real) : strcmp(a->text, b->text);
}

// Values are sorted, so that neighbours are near whatever the order of the rows.
static Space *make_space(RecordingReader *reader) {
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
    RecordingReader reader = {arena, {path, 0}, .recording = recording, .error = error};
    Arena *whole = arena_create(), *scratch = arena_create();
    const char *text;
    const bool done = foreign_read_text(whole, path, &text, error) &&
                      (foreign_is_json(text) ? recording_read_json : recording_read_csv)(&reader, text, scratch);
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
