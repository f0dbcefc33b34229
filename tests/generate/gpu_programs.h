// Tasks for the GPU's scans and column pipelines. Each list ends with an entry of zeros.
#ifndef HONE_TESTS_GENERATE_GPU_PROGRAMS_H
#define HONE_TESTS_GENERATE_GPU_PROGRAMS_H

#include "programs.h"

// Along the `n` columns of `m` rows, with totals of each type.
extern const Recipe gpu_scan_recipes[];
// Down `m` levels of `n` columns: reductions, and scans.
extern const Recipe gpu_column_recipes[];

#endif
