// A graph as a row pipeline: steps that are done once for a row or once for each of its columns, in a few passes
// along it, with reductions between the passes.
#ifndef HONE_GENERATE_PIPELINE_H
#define HONE_GENERATE_PIPELINE_H

#include "generate/access.h"
#include "generate/scalar.h"

enum { MOST_STEPS = 512, MOST_PASSES = 8 };

typedef enum {
    STEP_ROW, // the row's number
    STEP_COLUMN,
    STEP_CONSTANT,
    STEP_LOAD,   // `tensor` at from[0] + from[1]: the part that the row gives, and any that the column does
    STEP_APPLY,  // `op`
    STEP_REDUCE, // `fold`, over the columns
} StepKind;

typedef struct Step {
    StepKind kind;
    Op op;
    Fold fold;
    Type type;     // that it lives in: f32, f64, i32, i64 or bool
    Type declared; // of a loaded tensor, or what a cast rounds to
    const struct Step *from[3];
    int tensor;
    double real;
    int64_t integer;

    int id;
    const char *name;
    double low, high; // of an integer: it is an i32 where these fit one
    bool varies;      // with the column
    bool dear;        // it or a source that varies costs more than a load from the cache
    int ready;        // how many passes must end before it can be computed
    unsigned passes;  // those that need it, one bit each, if it varies
    bool live;
    Access access; // of a load
} Step;

typedef struct {
    int tensor;
    const Step *value;
    bool whole; // one element for each column, and not one for the row
} Store;

typedef struct {
    Arena *arena;
    const Workload *workload;
    int64_t rows, columns;
    Step *steps[MOST_STEPS]; // each after its sources; the row and the column come first
    int step_count;
    Store stores[MOST_TENSORS];
    int store_count;
    int pass_count;
    int store_pass; // that writes the whole outputs, or -1
    bool reduces, in_place;
} Pipeline;

// Null where the graph is not a row pipeline.
const Pipeline *pipeline_from_graph(Arena *arena, const Workload *workload);

// These are for pipeline.c. They return null where there are too many steps, or where they are given null.
const Step *step_add(Pipeline *pipeline, Step draft);
const Step *step_integer(Pipeline *pipeline, int64_t value);
// Brings integer operands to one width.
const Step *step_apply(Pipeline *pipeline, Op op, Type declared, const Step *a, const Step *b, const Step *c);
const Step *step_reduce(Pipeline *pipeline, Fold fold, const Step *source);

// The pass in which a reduction gathers its values.
static inline int step_pass(const Step *reduction) {
    return reduction->ready - 1;
}

static inline int step_first_pass(const Step *step) {
    return __builtin_ctz(step->passes);
}

// A load of neighbouring elements.
static inline bool step_is_contiguous(const Step *step) {
    return step->kind == STEP_LOAD && step->from[1] && step->from[1]->kind == STEP_COLUMN;
}

// The type of a reduction's running value.
static inline Type step_total_type(const Step *reduction) {
    return reduction->from[0]->type;
}

// A step that is not a reduction, on single values. Steps are named as `operand` says.
const char *step_spell(const Pipeline *pipeline, const Speller *speller, const Step *step, const char *tensor_prefix,
                       const char *(*operand)(Arena *arena, const Step *step));
// Its variable, or for a constant its value.
const char *step_name(Arena *arena, const Step *step);

#endif
