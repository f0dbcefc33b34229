// Which of a kernel's parameters mattered in a search.
#ifndef HONE_REPORT_IMPORTANCE_H
#define HONE_REPORT_IMPORTANCE_H

#include "base/json.h"

enum { FEWEST_FOR_IMPORTANCE = 6 };

typedef struct {
    const char *name;
    double share; // of the variance of the logarithms of speed that its values explain, beyond what chance would
    const char *best, *worst; // its values, by the mean of those logarithms
    double gain;              // of the best over the worst
} Importance;

// From a history's candidates; the greatest share first. Parameters that never changed are left out.
int importance_rank(Arena *arena, Json *candidates, const char *kernel, Importance **ranked);

#endif
