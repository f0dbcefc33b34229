// Spells a pipeline for a thread that takes a run of its columns (lower/run.h): all loads first, and then lane by lane.
#ifndef HONE_GENERATE_GPU_RUN_GPU_H
#define HONE_GENERATE_GPU_RUN_GPU_H

#include "generate/lower/run.h"

// The value of element `lane` among packed `words`.
const char *spell_lane(Arena *arena, Type declared, const char *words, const char *lane);
// Fills `words` with what a run needs of a load, whose first element is at `address`.
void run_add_load(Text *code, const Step *load, RunLoad shape, const char *words, const char *address);
// Which of the elements in those words belongs to `lane`.
const char *run_spell_place(Arena *arena, const Step *load, RunLoad shape, int run);

// The names in a pipeline's code are made from `letter` and `capital`. Its tensors are SOURCES_capital.
typedef struct {
    const Pipeline *work;
    bool along; // its columns run along the inner axis
    const char *letter, *capital;
    Language language;
} WorkCode;

// Its tensors, as a launch's arguments.
const char *work_arguments(const Pipeline *work);
// Adds the type Run, and the functions `fetch` and `value`, for runs of that length. Unless `terms` is 0, a last factor
// that is constant for so many terms is left out of the value, and the function `scale` gives it. Returns whether there
// is one.
bool work_add_runs(Text *code, const WorkCode *it, int run, int terms);
// For work that only copies `load`, or puts zeros in its place: adds the function `source`, which gives its address.
void work_add_source(Text *code, const WorkCode *it, const Step *load);
// Adds the function `scale`, which gives the work's value where the main load is 1.
void work_add_scale(Text *code, const WorkCode *it);

// This is in run_fields.c. Where the step is a few bits of a loaded integer, perhaps less a zero point, code that gives
// it as f32 without a conversion; otherwise null. It marks the steps that the code names.
const char *run_spell_field(const Pipeline *work, const Step *step, int run, bool named[MOST_STEPS]);

#endif
