// The space of schedules for a row pipeline on a GPU.
#ifndef HONE_GENERATE_ROWS_GPU_H
#define HONE_GENERATE_ROWS_GPU_H

#include "generate/writers.h"

// The kernel's header, and the macros that follow from it. A thread holds `held_words` for each of its items.
const char *rows_gpu_header(const Pipeline *pipeline, const DeviceLimits *limits, int lanes, int held_words);

#endif
