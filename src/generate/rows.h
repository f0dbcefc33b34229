// The row-pipeline generator: elementwise work and reductions along rows, as one kernel.
#ifndef HONE_GENERATE_ROWS_H
#define HONE_GENERATE_ROWS_H

#include "generate/generator.h"
#include "generate/pipeline.h"

const char *rows_for_cpu(const Pipeline *pipeline, const DeviceLimits *limits);
const char *rows_for_gpu(const Pipeline *pipeline, const DeviceLimits *limits);

// The kernel's parameters, one for each tensor of the task, and the header's `args` for them.
const char *rows_parameters(const Pipeline *pipeline, Language language);
const char *rows_arguments(const Pipeline *pipeline);
// Whether a load's address depends on the row, so that it comes from memory and not from the cache.
bool rows_streams(const Pipeline *pipeline, const Step *load);

// A varying step on vectors, for the CPU. It is in rows_vector.c.
const char *vector_spell(const Pipeline *pipeline, const Step *step);
const char *vector_operand(Arena *arena, const Step *step);
// The suffix of the vector library's functions, which is also the type's name.
const char *vector_type(Type working);
// A row's value, as the passes read it.
const char *vector_row_value(Arena *arena, const Step *step);
// `value`, a vector of `from`, as one of `to`.
const char *vector_convert(Arena *arena, const char *value, Type from, Type to);

#endif
