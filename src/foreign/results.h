// A run's verdicts in other tuners' formats, which `hone replay` reads too.
#ifndef HONE_FOREIGN_RESULTS_H
#define HONE_FOREIGN_RESULTS_H

#include "store/store.h"

// With several kernels, the first parameter is `kernel`, and one that a kernel lacks has the value `none`.
const char *results_as_csv(Arena *arena, const Records *records);
const char *results_as_t4(Arena *arena, const Records *records);

#endif
