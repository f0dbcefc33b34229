// What the readers of recorded spaces share.
#ifndef HONE_FOREIGN_RECORDING_READER_H
#define HONE_FOREIGN_RECORDING_READER_H

#include "foreign/recording.h"

#define NOT_A_TIME "`%s` is neither a time, such as 1234.5, nor a word for a failure"

// Until all rows are read, each parameter's values are numbered in the order in which they first appeared.
typedef struct {
    Arena *arena;
    Place place;
    Strings names;
    Value *values[MOST_PARAMETERS];
    int counts[MOST_PARAMETERS];
    PointSet points;
    Recording *recording;
    Error *error;
} RecordingReader;

bool recording_name_parameters(RecordingReader *reader, Strings names);
// Whether text in the place of a time marks a failure. Otherwise it is meant as a number.
bool recording_names_failure(const char *time);
// Adds one row. A time that is a word, or is not positive, records a failure. `unit` is the time's unit, in seconds.
bool recording_add(RecordingReader *reader, const Value *values, Value time, double unit);

// The arena is for temporary data.
bool recording_read_csv(RecordingReader *reader, const char *text, Arena *arena);
bool recording_read_json(RecordingReader *reader, const char *text, Arena *arena);

#endif
