// A candidate with its expressions evaluated: what to compile, and what to launch.
#ifndef HONE_TASK_PLAN_H
#define HONE_TASK_PLAN_H

#include "task/space.h"

enum { MOST_ARGUMENTS = 96, MOST_SCRATCH = 256 };

typedef enum { ARGUMENT_TENSOR, ARGUMENT_SCRATCH, ARGUMENT_NUMBER } ArgumentKind;

typedef struct {
    ArgumentKind kind;
    Type type;
    int64_t value; // the tensor's or scratch's number, or the number's bits
} Argument;

typedef struct {
    int64_t grid[3], block[3], cluster[3], shared;
} Geometry;

typedef struct {
    const char *entry;
    Geometry geometry;
    Argument *arguments;
    int argument_count;
} Launch;

typedef struct {
    const Kernel *kernel;
    Strings macro_names, macro_values;
    Launch *launches;
    int launch_count;
    Tensor *scratch;
    int scratch_count;
} Plan;

const Plan *plan_create(Arena *arena, const Candidate *candidate, Error *error);
// Whether the launches' shapes can be evaluated, and are within the device's limits.
// The evaluator has a candidate's names.
bool plan_fits(Evaluator *evaluator, const Space *space);
// Of the launches and the scratch; the source and macros are not in it.
void plan_digest(const Plan *plan, Digester *digester);

// The candidate as one file: a header that pins its parameters, defaults for their macros, and the source.
const char *candidate_file(Arena *arena, const Candidate *candidate, Error *error);

#endif
