// Small tasks for the generators' tests, and their kernels.
#ifndef HONE_TESTS_GENERATE_PROGRAMS_H
#define HONE_TESTS_GENERATE_PROGRAMS_H

#include "generate/generator.h"
#include "support/support.h"

// Declarations are separated by semicolons, and know the sizes `m` and `n`.
typedef struct {
    const char *inputs, *outputs, *compute;
} Recipe;

// Row pipelines, which between them use every kind of step and every type. It ends with an entry of zeros.
extern const Recipe row_recipes[];

const char *recipe_text(Arena *arena, const Recipe *recipe, int64_t m, int64_t n);
// A chain of elementwise work and reductions along rows.
Recipe recipe_random(Arena *arena, Random *random);

// The generator must apply.
Space *generated_space(Arena *arena, const Generator *generator, const Workload *workload, const DeviceLimits *limits);
Point random_point(const Space *space, Random *random);
// How many times to repeat what is random: HONE_TEST_SEEDS, or 1.
int seed_count(void);
// Judges one point, on every pattern of input if `thorough`, and ends the test unless it is correct.
void require_correct(Judge *judge, const Candidate *candidate, bool thorough, const char *task_text);

#endif
