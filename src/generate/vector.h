// Spells a pipeline's steps on the CPU's vectors.
//
// The code expects `t`, which points to the tensors, `row`, which points to the values that do not vary with the
// column, `column`, and `count`, the lanes that lie inside the row.
#ifndef HONE_GENERATE_VECTOR_H
#define HONE_GENERATE_VECTOR_H

#include "generate/pipeline.h"

// A varying load or application, or the column's number.
const char *vector_spell(const Pipeline *pipeline, const Step *step);
const char *vector_operand(Arena *arena, const Step *step);
// The suffix of the vector library's functions, which is also the type's name.
const char *vector_type(Type working);
// A row's value, as the passes read it.
const char *vector_row_value(Arena *arena, const Step *step);
// `value`, a vector of `from`, as one of `to`.
const char *vector_convert(Arena *arena, const char *value, Type from, Type to);

#endif
