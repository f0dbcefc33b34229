// What the two halves of the reader of T1 share.
#ifndef HONE_FOREIGN_T1_READER_H
#define HONE_FOREIGN_T1_READER_H

#include "foreign/foreign.h"
#include "foreign/t1.h"

typedef struct {
    Arena *arena;
    Place place;
    Json *root, *parameters, *kernel;
    Error *error;
} T1;

// The caller frees `root`, also after a failure.
bool t1_open(T1 *t1, Arena *arena, const char *path, const char *text, Error *error);
// A number, a list or a string of Python as an expression, with ProblemSize[i] and max(PARAMETER) written out.
const char *t1_expression(const T1 *t1, Json *json, const char *otherwise);
// The keys `params` and `constraints`.
bool t1_write_space(const T1 *t1, const char *indent, Text *text);
// With these further keys of a kernel.
Space *t1_space(const T1 *t1, const char *more);

#endif
