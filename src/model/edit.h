// One SEARCH/REPLACE edit.
#ifndef HONE_MODEL_EDIT_H
#define HONE_MODEL_EDIT_H

#include "model/revision.h"

typedef struct {
    const char *search, *replacement; // whole lines
} Edit;

// Replaces the one place that matches: as whole lines; failing that, whatever their indentation and blank lines;
// failing that, as part of a line. `number` counts from 1, for the message.
Revision edit_apply(Arena *arena, const char *source, Edit edit, int number);

#endif
