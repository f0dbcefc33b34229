// Generated code for a task with dynamic sizes.
//
// The generator runs at each of several probes, and the numbers in which its sources differ are replaced by formulas.
// So a generator need only keep to two rules where a count varies (probes.h): it writes no number that it has rounded
// or clamped from that count, and it puts none where the language wants a constant.
#ifndef HONE_GENERATE_ANY_SIZE_H
#define HONE_GENERATE_ANY_SIZE_H

#include "generate/generator.h"

// Null where the generator does not apply, or its code changes in more than such numbers.
const char *generate_for_any_size(Arena *arena, const Generator *generator, const Workload *workload,
                                  const DeviceLimits *limits);

// Makes the sizes the first parameters of the entries, and of every function that needs them. Null where a
// preprocessor's condition does.
const char *pass_sizes_on(Arena *arena, const char *code, const Strings *entries, const Strings *variables);

#endif
