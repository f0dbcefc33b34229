// A graph as a pipeline: steps over the positions [row, level, column] of its outputs. The columns lie side by side in
// memory, and kernels take them a vector at a time. Each kind of pipeline folds along one axis, in a few passes.
#ifndef HONE_GENERATE_LOWER_PIPELINE_H
#define HONE_GENERATE_LOWER_PIPELINE_H

#include "generate/emit/scalar.h"
#include "task/graph/access.h"

enum { MOST_STEPS = 512, MOST_PASSES = 8, MOST_PRODUCTS = 3 };
// A fused kernel takes each of its tensors as an argument.
enum { MOST_FUSED_TENSORS = 64 };

typedef enum {
    PIPELINE_ROWS,     // one level; reductions along the columns, if any
    PIPELINE_SCAN,     // one level; one scan along the columns
    PIPELINE_COLUMNS,  // reductions or one scan down the levels; or a transposition
    PIPELINE_EPILOGUE, // elementwise work on a matrix product: a row is a batch, and a level is a row of the matrix
    PIPELINE_SCORES,   // the same on attention's first product, with reductions along the columns
} PipelineKind;

typedef enum {
    STEP_ROW, // the row's number
    STEP_COLUMN,
    STEP_LEVEL,
    STEP_SIZE, // `size`, which depends on a dynamic size
    STEP_CONSTANT,
    STEP_LOAD,    // `tensor` at from[0] + from[1]: the part that the column has no say in, and any other;
                  // or 0 without a read, where from[2] is given and false
    STEP_APPLY,   // `op`
    STEP_REDUCE,  // `fold`, over the pipeline's axis
    STEP_SCAN,    // the same, running; its source is in pass 0, and what uses it in pass 1
    STEP_PRODUCT, // that of the pipeline's products which is numbered `integer`
    STEP_GIVEN,   // a value that the kernel supplies, and that is the same for all columns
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
    Size size;

    int id;
    const char *name;
    double low, high; // of an integer: it is an i32 where these fit one
    Size end;         // of a position: it stays below this; 0 where that is not known
    bool varies;      // with the column
    bool descends;    // varies with the level
    bool of_product;  // it depends on a product
    bool dear;        // it or a source that varies costs more than a load from the cache
    int ready;        // how many passes must end before it can be computed
    unsigned passes;  // those that need it, one bit each, if it runs along the pipeline's axis
    bool live;
    Access access; // of a load
} Step;

typedef struct {
    int tensor;
    const Step *value;
    bool whole; // an element for each position; else the pipeline's axis is folded away
    // Where a row of a product begins, if the tensor has its rows in another order; otherwise null.
    const Step *start;
    Access access; // where there is a `start`
} Store;

typedef struct {
    Arena *arena;
    const Workload *workload;
    PipelineKind kind;
    Size rows, levels, columns; // each may be 0 when the kernel runs, but is not at the timed sizes
    Step *steps[MOST_STEPS];    // each after its sources; the row, the column and the level come first
    int step_count;
    Store stores[MOST_FUSED_TENSORS];
    int store_count;
    int pass_count;
    int store_pass; // that writes the whole outputs, or -1
    bool reduces, in_place;
    const Step *scan, *product; // or null; the latter is the first product
    const Node *products[MOST_PRODUCTS];
    int product_count;
    Access product_at; // the position in the products
    bool is_unaligned; // a vector may begin at any column
    bool backward;     // the scan begins at the last column or level
} Pipeline;

typedef struct {
    Size rows, levels, columns;
    bool is_unaligned;
} Grid;

// Whether a fused kernel has that tensor as an argument. A check of indices leaves out the inputs that it does not
// read.
bool pipeline_takes(const Workload *workload, int tensor);
// Null where the graph is not a pipeline of that kind.
const Pipeline *pipeline_from_graph(Arena *arena, const Workload *workload, PipelineKind kind);
// The same at given sizes. This and the next three are in pipeline_build.c.
const Pipeline *pipeline_lower(Arena *arena, const Workload *workload, PipelineKind kind, Size rows, Size levels,
                               Size columns);

// The value of one node, as the only store of an epilogue that has no product. `access` gives its position.
const Pipeline *pipeline_of_node(Arena *arena, const Workload *workload, const Node *node, const Access *access,
                                 Size rows, Size levels, Size columns);

// The same for a convolution, which has its own grid.
const Pipeline *pipeline_on_grid(Arena *arena, const Workload *workload, const Node *node, const Access *access,
                                 Grid grid);
// The work after `node`, a product or a reduction whose position is `own`, as an epilogue. Every store has a `start`.
const Pipeline *pipeline_after(Arena *arena, const Workload *workload, const Node *node, const Access *own, Grid grid);

// These are for lowering.c. They return null where there are too many steps, or where they are given null.
const Step *step_add(Pipeline *pipeline, Step draft);
const Step *step_integer(Pipeline *pipeline, int64_t value);
const Step *step_size(Pipeline *pipeline, Size size);
const Step *step_real(Pipeline *pipeline, Type working, double value);
// A new STEP_GIVEN, with the type and the range of `like`.
const Step *step_given(Pipeline *pipeline, const char *name, const Step *like);
// Brings integer operands to one width.
const Step *step_apply(Pipeline *pipeline, Op op, Type declared, const Step *a, const Step *b, const Step *c);
// These two are in step_float.c. The first is a STRICT_OPERATION; the second may multiply by a reciprocal.
const Step *step_strict(Pipeline *pipeline, Op op, Type declared, const Step *a, const Step *b);
const Step *step_divide(Pipeline *pipeline, Type declared, const Step *a, const Step *b);
// `kind` is STEP_REDUCE or STEP_SCAN.
const Step *step_fold(Pipeline *pipeline, StepKind kind, Fold fold, const Step *source);

// The step that counts along the axis that is folded.
static inline const Step *pipeline_axis(const Pipeline *pipeline) {
    return pipeline->steps[pipeline->kind == PIPELINE_COLUMNS ? STEP_LEVEL : STEP_COLUMN];
}

static inline Size pipeline_length(const Pipeline *pipeline) {
    return pipeline->kind == PIPELINE_COLUMNS ? pipeline->levels : pipeline->columns;
}

// Whether it is written out where it is used, and needs no variable.
static inline bool step_is_literal(const Step *step) {
    return step->kind == STEP_SIZE || step->kind == STEP_CONSTANT;
}

// Whether a step changes along that axis.
static inline bool step_runs(const Pipeline *pipeline, const Step *step) {
    return pipeline->kind == PIPELINE_COLUMNS ? step->descends : step->varies;
}

static inline bool step_folds(const Step *step) {
    return step->kind == STEP_REDUCE || step->kind == STEP_SCAN;
}

// The pass in which a reduction or a scan gathers its values.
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

// The neighbouring columns that share each of a load's neighbouring elements, as the nibbles of a byte do: 1, 2, 4
// or 8.
int step_repeats(const Step *load);
// Fills `runs`, by step id: the step is constant over every aligned run of so many values of `variable`, which is
// STEP_COLUMN or STEP_LEVEL. 0 stands for the whole axis. `follows_arange` counts quotients of an `arange` too.
void pipeline_find_runs(const Pipeline *pipeline, int variable, bool follows_arange, int64_t *runs);
// Like step_stretch, where each of the elements serves `repeats` columns.
int64_t step_repeating_stretch(const Pipeline *pipeline, const Step *load, int repeats);

// For a load that varies: it reads neighbouring elements, or one element, for each aligned run of this many columns.
static inline int64_t step_stretch(const Pipeline *pipeline, const Step *load) {
    return step_repeating_stretch(pipeline, load, 1);
}

// The type of a reduction's running value.
static inline Type step_total_type(const Step *reduction) {
    return reduction->from[0]->type;
}

// A load or an application, on single values. Steps are named as `operand` says.
const char *step_spell(const Pipeline *pipeline, const Speller *speller, const Step *step, const char *tensor_prefix,
                       const char *(*operand)(Arena *arena, const Step *step));
// Its variable, or for a literal its value.
const char *step_name(Arena *arena, const Step *step);

// A kernel's parameters, which are the dynamic sizes and one for each tensor of the task, and the header's `args` for
// them.
const char *pipeline_parameters(const Pipeline *pipeline, Language language);
const char *pipeline_arguments(const Pipeline *pipeline);
// Whether a load's elements are each read at one position only, so that they come from memory and not from the cache.
bool pipeline_streams(const Pipeline *pipeline, const Step *load);

#endif
