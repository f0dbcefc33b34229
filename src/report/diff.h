// The lines by which two texts differ.
#ifndef HONE_REPORT_DIFF_H
#define HONE_REPORT_DIFF_H

#include "base/text.h"

typedef struct {
    char sign; // '+', '-', or ' ' for a line of both
    const char *text;
} DiffLine;

// Every line of both, in order. Long texts that differ throughout are shown as replaced whole.
int diff_lines(Arena *arena, const Strings *before, const Strings *after, DiffLine **lines);

#endif
