// Reads a record's parameters, as candidate_spell writes them.
#ifndef HONE_STORE_PARAMS_H
#define HONE_STORE_PARAMS_H

#include "base/text.h"

typedef struct {
    const char *name;
    const char *spelled, *value; // with a string's quotes, and without
} Param;

// Takes the next NAME=VALUE, whose value may be a string with spaces. False where there is none.
bool params_next(Arena *arena, const char **at, Param *param);

#endif
