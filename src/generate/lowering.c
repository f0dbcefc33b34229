// Lowers a graph to a pipeline by following each output back, with its position as an access.
#include "generate/pipeline.h"

enum { MOST_VISITS = 2048 };

typedef struct {
    const Node *node;
    Access access;
    const Step *step;
} Visit;

typedef struct {
    Pipeline *pipeline;
    Visit *visits;
    int visit_count, depth;
    bool has_steps; // something rounds or compares, so a quotient must be the correctly rounded one
} Lowering;

// An access's variables are the ids of steps, so the row is 0, the column 1 and the level 2.
static Access dense_access(const Pipeline *pipeline, bool whole) {
    const int64_t levels = whole ? pipeline->levels : 1,
                  columns = whole || pipeline->kind == PIPELINE_COLUMNS ? pipeline->columns : 1;
    Access access = {0};
    access_add_term(&access, (Term){STEP_ROW, 1, pipeline->rows, levels * columns});
    access_add_term(&access, (Term){STEP_LEVEL, 1, levels, columns});
    access_add_term(&access, (Term){STEP_COLUMN, 1, columns, 1});
    return access;
}

static const Step *combine(Pipeline *pipeline, Op op, const Step *a, int64_t b) {
    return step_apply(pipeline, op, TYPE_I64, a, step_integer(pipeline, b), NULL);
}

// Adds up the terms that vary with the column, or the others with the offset. `sum` stays null where there are none.
static bool sum_terms(Pipeline *pipeline, const Access *access, bool varying, const Step **sum) {
    *sum = NULL;
    for (const Term *term = access->terms; term < access->terms + access->count; term++) {
        const Step *variable = pipeline->steps[term->variable], *digit = variable;
        if (variable->varies != varying)
            continue;
        if (term->divisor > 1)
            digit = combine(pipeline, OP_FLOOR_DIVIDE, digit, term->divisor);
        if ((double)term->divisor * (double)term->extent <= variable->high)
            digit = combine(pipeline, OP_REMAINDER, digit, term->extent);
        if (term->stride != 1)
            digit = combine(pipeline, OP_MULTIPLY, digit, term->stride);
        if (!(*sum = *sum ? step_apply(pipeline, OP_ADD, TYPE_I64, *sum, digit, NULL) : digit))
            return false;
    }
    if (!varying && (access->offset || !*sum))
        return (*sum = *sum ? combine(pipeline, OP_ADD, *sum, access->offset) : step_integer(pipeline, access->offset));
    return true;
}

static const Step *lower_position(Pipeline *pipeline, const Access *access) {
    const Step *fixed, *varying;
    if (!sum_terms(pipeline, access, false, &fixed) || !sum_terms(pipeline, access, true, &varying))
        return NULL;
    return varying ? step_apply(pipeline, OP_ADD, TYPE_I64, fixed, varying, NULL) : fixed;
}

static const Step *lower_input(Pipeline *pipeline, const Node *node, const Access *access) {
    const Step *fixed, *varying;
    if (!sum_terms(pipeline, access, false, &fixed) || !sum_terms(pipeline, access, true, &varying))
        return NULL;
    const Tensor *tensor = &pipeline->workload->tensors[node->integer];
    const Access own = dense_access(pipeline, true);
    if (tensor->is_output && memcmp(access, &own, sizeof own) != 0)
        return NULL;
    const TypeInfo *info = type_info(node->type);
    const bool narrow = node->type == TYPE_I8 || node->type == TYPE_U8 || node->type == TYPE_I32;
    return step_add(pipeline, (Step){.kind = STEP_LOAD,
                                     .type = narrow ? TYPE_I32 : working_type(node->type),
                                     .declared = node->type,
                                     .from = {fixed, varying},
                                     .tensor = (int)node->integer,
                                     .name = tensor->name,
                                     .low = info->lowest,
                                     .high = info->highest,
                                     .access = *access});
}

static const Step *lower(Lowering *lowering, const Node *node, const Access *access);

static const Step *lower_view(Lowering *lowering, const Node *node, const Access *access) {
    Access source;
    return access_through_view(access, node, &source) ? lower(lowering, node->from[0], &source) : NULL;
}

// The coordinates before the node's axis, along it, and after it.
static bool split_around_axis(const Node *node, const Access *access, Access coordinates[3]) {
    const Shape shape = {
        3, {shape_span(&node->shape, 0, node->axis), node->shape.size[node->axis], node_inner(node, node->axis)}};
    return access_split(access, &shape, coordinates);
}

// A source at the node's position, but with `along` as its coordinate on the node's axis.
static const Step *lower_at(Lowering *lowering, const Node *node, int source, const Access *access,
                            const Access *along) {
    const int64_t inner = node_inner(node, node->axis), length = node->from[source]->shape.size[node->axis];
    Access coordinates[3], flat = {0};
    const bool placed = split_around_axis(node, access, coordinates) &&
                        access_add(&flat, &coordinates[0], length * inner) && access_add(&flat, &coordinates[2], 1) &&
                        access_add(&flat, along, inner);
    return placed ? lower(lowering, node->from[source], &flat) : NULL;
}

// The same at a step's value, which is brought into range unless it `is_inside`.
static const Step *lower_along(Lowering *lowering, const Node *node, int source, const Access *access,
                               const Step *position, bool is_inside) {
    Pipeline *pipeline = lowering->pipeline;
    const int64_t length = node->from[source]->shape.size[node->axis];
    if (!is_inside)
        position = combine(pipeline, OP_MINIMUM, combine(pipeline, OP_MAXIMUM, position, 0), length - 1);
    Access along = {0};
    return position && access_add_term(&along, (Term){position->id, 1, length, 1})
               ? lower_at(lowering, node, source, access, &along)
               : NULL;
}

static bool access_runs(const Pipeline *pipeline, const Access *access) {
    for (int i = 0; i < access->count; i++)
        if (step_runs(pipeline, pipeline->steps[access->terms[i].variable]))
            return true;
    return false;
}

static const Step *lower_reduction(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    if ((pipeline->kind != PIPELINE_ROWS && pipeline->kind != PIPELINE_COLUMNS) || access_runs(pipeline, access) ||
        node->from[0]->shape.size[node->axis] != pipeline_length(pipeline))
        return NULL;
    return step_fold(pipeline, STEP_REDUCE, node->fold,
                     lower_along(lowering, node, 0, access, pipeline_axis(pipeline), true));
}

// The scan's axis must be the pipeline's, in either direction.
static const Step *lower_scan(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    const int64_t length = node->shape.size[node->axis];
    Access coordinates[3];
    if (length == 1)
        return lower(lowering, node->from[0], access);
    if ((pipeline->kind != PIPELINE_SCAN && pipeline->kind != PIPELINE_COLUMNS) || pipeline->reduces ||
        length != pipeline_length(pipeline) || !split_around_axis(node, access, coordinates) ||
        access_runs(pipeline, &coordinates[0]) || access_runs(pipeline, &coordinates[2]))
        return NULL;
    const Term *term = coordinates[1].terms;
    if (coordinates[1].count != 1 || term->variable != pipeline_axis(pipeline)->id || term->extent != length)
        return NULL;
    const Step *source = lower(lowering, node->from[0], access);
    if (pipeline->scan)
        return NULL;
    pipeline->backward = term->stride < 0;
    return pipeline->scan = step_fold(pipeline, STEP_SCAN, node->fold, source);
}

static const Step *lower_product(Pipeline *pipeline, const Node *node, const Access *access) {
    const Access own = dense_access(pipeline, true);
    if (pipeline->kind != PIPELINE_EPILOGUE || pipeline->product || memcmp(access, &own, sizeof own) != 0)
        return NULL;
    return pipeline->product =
               step_add(pipeline, (Step){.kind = STEP_PRODUCT, .type = working_type(node->type), .name = "product"});
}

// Where a whole row lies within one of the sources, the row chooses, and loads stay contiguous.
static const Step *lower_concatenation(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    const int64_t first = node->from[0]->shape.size[node->axis], columns = pipeline->columns;
    Access coordinates[3];
    if (!split_around_axis(node, access, coordinates))
        return NULL;
    Access run = {0}, rest = {.offset = coordinates[1].offset};
    const Term across = {STEP_COLUMN, 1, columns, 1};
    bool by_rows = first % columns == 0 && node->shape.size[node->axis] % columns == 0 && rest.offset % columns == 0;
    for (const Term *term = coordinates[1].terms; term < coordinates[1].terms + coordinates[1].count; term++) {
        const bool is_run = memcmp(term, &across, sizeof across) == 0;
        by_rows &= is_run || (!pipeline->steps[term->variable]->varies && term->stride % columns == 0);
        access_add_term(is_run ? &run : &rest, *term);
    }
    const int64_t unit = by_rows && run.count ? columns : 1;
    const Step *position = lower_position(pipeline, unit > 1 ? &rest : &coordinates[1]), *values[2];
    for (int side = 0; side < 2; side++) {
        const int64_t count = node->from[side]->shape.size[node->axis] / unit;
        const Step *own = side ? combine(pipeline, OP_SUBTRACT, position, first) : position;
        own = combine(pipeline, OP_MAXIMUM, own, 0);
        own = combine(pipeline, OP_MINIMUM, unit > 1 ? combine(pipeline, OP_FLOOR_DIVIDE, own, unit) : own, count - 1);
        Access along = unit > 1 ? run : (Access){0};
        if (!own || !access_add_term(&along, (Term){own->id, 1, count, unit}))
            return NULL;
        values[side] = lower_at(lowering, node, side, access, &along);
    }
    const Step *is_first = step_apply(pipeline, OP_LESS, TYPE_BOOL, position, step_integer(pipeline, first), NULL);
    return step_apply(pipeline, OP_WHERE, node->type, is_first, values[0], values[1]);
}

static const Step *lower_elementwise(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    const Step *from[3] = {0};
    for (int i = 0; i < op_arity(node->op); i++)
        if (!(from[i] = lower(lowering, node->from[i], access)))
            return NULL;
    // One division, where all along the axis share the divisor.
    if (node->op == OP_DIVIDE && from[0] && from[1] && step_runs(pipeline, from[0]) && !step_runs(pipeline, from[1]) &&
        !lowering->has_steps) {
        const Step *one = step_add(pipeline, (Step){.kind = STEP_CONSTANT, .type = from[1]->type, .real = 1});
        return step_apply(pipeline, OP_MULTIPLY, node->type, from[0],
                          step_apply(pipeline, OP_DIVIDE, node->type, one, from[1], NULL), NULL);
    }
    return step_apply(pipeline, node->op, node->type, from[0], from[1], from[2]);
}

static const Step *lower_kind(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    switch (node->op) {
    case OP_CONSTANT:
        if (working_type(node->type) == TYPE_I64)
            return step_integer(pipeline, node->integer);
        return step_add(pipeline, (Step){.kind = STEP_CONSTANT,
                                         .type = working_type(node->type),
                                         .real = node->real,
                                         .integer = node->integer,
                                         .high = 1});
    case OP_INPUT:
        return lower_input(pipeline, node, access);
    case OP_INDEX:
        return lower_position(pipeline, access);
    case OP_VIEW:
        return lower_view(lowering, node, access);
    case OP_GATHER:
        return lower_along(lowering, node, 0, access, lower(lowering, node->from[1], access), false);
    case OP_CONCAT:
        return lower_concatenation(lowering, node, access);
    case OP_SCAN:
        return lower_scan(lowering, node, access);
    case OP_MATMUL:
        return lower_product(pipeline, node, access);
    case OP_REDUCE:
        return lower_reduction(lowering, node, access);
    default:
        return op_is_elementwise(node->op) ? lower_elementwise(lowering, node, access) : NULL;
    }
}

static const Step *lower(Lowering *lowering, const Node *node, const Access *access) {
    for (int i = 0; i < lowering->visit_count; i++)
        if (lowering->visits[i].node == node && memcmp(&lowering->visits[i].access, access, sizeof *access) == 0)
            return lowering->visits[i].step;
    if (lowering->visit_count >= MOST_VISITS || lowering->depth == MOST_STEPS)
        return NULL;
    lowering->depth++;
    const Step *step = lower_kind(lowering, node, access);
    lowering->depth--;
    if (step && !step->name)
        lowering->pipeline->steps[step->id]->name = node->name         ? node->name
                                                    : step_folds(step) ? fold_name(step->fold)
                                                                       : NULL;
    *ARENA_PUSH(lowering->pipeline->arena, lowering->visits, lowering->visit_count) = (Visit){node, *access, step};
    return step;
}

// Finds the passes, and which of them need each step.
static bool schedule(Pipeline *pipeline) {
    for (int i = 0; i < pipeline->store_count; i++) {
        const Store *store = &pipeline->stores[i];
        pipeline->steps[store->value->id]->live = true;
        pipeline->pass_count = MAX(pipeline->pass_count, store->value->ready + store->whole);
    }
    pipeline->pass_count = MAX(pipeline->pass_count, 1);
    if (pipeline->pass_count > MOST_PASSES)
        return false;
    // Outputs are written in the last pass, so one that is also an input has been read for good.
    for (int i = 0; i < pipeline->store_count; i++)
        if (pipeline->stores[i].whole) {
            pipeline->store_pass = pipeline->pass_count - 1;
            pipeline->steps[pipeline->stores[i].value->id]->passes |= 1u << pipeline->store_pass;
        }
    for (int id = pipeline->step_count - 1; id >= 0; id--) {
        const Step *step = pipeline->steps[id];
        for (int i = 0; step->live && i < 3; i++) {
            Step *source = step->from[i] ? pipeline->steps[step->from[i]->id] : NULL;
            if (source) {
                source->live = true;
                source->passes |= step_folds(step) ? 1u << step_pass(step) : step->passes;
            }
        }
    }
    return true;
}

static void add_counter(Pipeline *pipeline, StepKind kind, const char *name, int64_t count) {
    // Positions past the end are numbered too, up to a block of threads' worth.
    const Type type = kind != STEP_ROW && count_most(pipeline->workload, count) < 1 << 30 ? TYPE_I32 : TYPE_I64;
    step_add(pipeline, (Step){.kind = kind, .type = type, .name = name, .high = (double)count - 1});
}

const Pipeline *pipeline_lower(Arena *arena, const Workload *workload, PipelineKind kind, int64_t rows, int64_t levels,
                               int64_t columns) {
    const Graph *graph = workload->graph;
    Pipeline *pipeline = ARENA_NEW(arena, Pipeline, 1);
    *pipeline = (Pipeline){arena, workload, kind, rows, levels, columns, .store_pass = -1};
    Lowering lowering = {pipeline, .visits = NULL};
    const bool *live = graph_live_nodes(arena, graph);
    for (int id = 0; id < graph->count; id++) {
        const Node *node = graph->nodes[id];
        pipeline->reduces |= live[id] && node->op == OP_REDUCE;
        lowering.has_steps |= live[id] && ((node->op >= OP_FLOOR && node->op <= OP_ROUND) || node->op == OP_EQUAL ||
                                           (node->op == OP_CAST && !type_is_float(node->type)));
    }
    add_counter(pipeline, STEP_ROW, "row", rows);
    add_counter(pipeline, STEP_COLUMN, "column", columns);
    add_counter(pipeline, STEP_LEVEL, "level", levels);
    const int64_t positions = rows * levels * columns;
    for (int i = 0; i < workload->tensor_count; i++) {
        const Node *result = graph->results[i];
        if (!result)
            continue;
        Store *store = &pipeline->stores[pipeline->store_count++];
        *store = (Store){.tensor = i, .whole = node_count(result) == positions};
        const Access access = dense_access(pipeline, store->whole);
        const bool is_input = workload->tensors[i].is_input;
        pipeline->in_place |= is_input;
        if ((!store->whole &&
             (node_count(result) != positions / pipeline_length(pipeline) || is_input || !pipeline->reduces)) ||
            !(store->value = lower(&lowering, result, &access)))
            return NULL;
    }
    return schedule(pipeline) ? pipeline : NULL;
}
