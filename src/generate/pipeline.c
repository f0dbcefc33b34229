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

// An access's variables are the ids of steps, so the row is 0 and the column 1.
static Access dense_access(const Pipeline *pipeline, bool whole) {
    Access access = {0};
    access_add_term(&access, (Term){STEP_ROW, 1, pipeline->rows, whole ? pipeline->columns : 1});
    access_add_term(&access, (Term){STEP_COLUMN, 1, pipeline->columns, whole});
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

static const Step *lower_leaf(Pipeline *pipeline, const Node *node, const Access *access) {
    const Step *fixed, *varying;
    if (!sum_terms(pipeline, access, false, &fixed) || !sum_terms(pipeline, access, true, &varying))
        return NULL;
    if (node->op == OP_INDEX)
        return varying ? step_apply(pipeline, OP_ADD, TYPE_I64, fixed, varying, NULL) : fixed;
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
    const View whole = view_of(node), view = view_simplified(&whole);
    Access coordinates[MOST_AXES], source = {.offset = view.offset};
    if (!access_split(access, &view.shape, coordinates))
        return NULL;
    for (int axis = 0; axis < view.shape.rank; axis++)
        if (!access_add(&source, &coordinates[axis], view.stride[axis]))
            return NULL;
    return lower(lowering, view.source, &source);
}

// The first source at the node's position, but with `variable` as its coordinate along the node's axis.
static const Step *lower_along(Lowering *lowering, const Node *node, const Access *access, const Step *variable) {
    const int64_t inner = node_inner(node, node->axis), length = node->from[0]->shape.size[node->axis];
    const Shape shape = {3, {shape_span(&node->shape, 0, node->axis), node->shape.size[node->axis], inner}};
    Access coordinates[3], source = {0};
    const bool placed =
        variable && access_split(access, &shape, coordinates) && access_add(&source, &coordinates[0], length * inner) &&
        access_add(&source, &coordinates[2], 1) && access_add_term(&source, (Term){variable->id, 1, length, inner});
    return placed ? lower(lowering, node->from[0], &source) : NULL;
}

static const Step *lower_reduction(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    for (int i = 0; i < access->count; i++)
        if (pipeline->steps[access->terms[i].variable]->varies)
            return NULL;
    if (node->from[0]->shape.size[node->axis] != pipeline->columns)
        return NULL;
    return step_reduce(pipeline, node->fold, lower_along(lowering, node, access, pipeline->steps[STEP_COLUMN]));
}

static const Step *lower_elementwise(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    const Step *from[3] = {0};
    for (int i = 0; i < op_arity(node->op); i++)
        if (!(from[i] = lower(lowering, node->from[i], access)))
            return NULL;
    // One division for the row, where its columns share the divisor.
    if (node->op == OP_DIVIDE && from[0] && from[1] && from[0]->varies && !from[1]->varies && !lowering->has_steps) {
        const Step *one = step_add(pipeline, (Step){.kind = STEP_CONSTANT, .type = from[1]->type, .real = 1});
        return step_apply(pipeline, OP_MULTIPLY, node->type, from[0],
                          step_apply(pipeline, OP_DIVIDE, node->type, one, from[1], NULL), NULL);
    }
    return step_apply(pipeline, node->op, node->type, from[0], from[1], from[2]);
}

static const Step *lower_kind(Lowering *lowering, const Node *node, const Access *access) {
    Pipeline *pipeline = lowering->pipeline;
    const Step *index;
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
    case OP_INDEX:
        return lower_leaf(pipeline, node, access);
    case OP_VIEW:
        return lower_view(lowering, node, access);
    case OP_GATHER:
        index = combine(pipeline, OP_MAXIMUM, lower(lowering, node->from[1], access), 0);
        return lower_along(lowering, node, access,
                           combine(pipeline, OP_MINIMUM, index, node->from[0]->shape.size[node->axis] - 1));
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
        lowering->pipeline->steps[step->id]->name = node->name                  ? node->name
                                                    : step->kind == STEP_REDUCE ? fold_name(step->fold)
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
                source->passes |= step->kind == STEP_REDUCE ? 1u << step_pass(step) : step->passes;
            }
        }
    }
    return true;
}

static const Pipeline *try_columns(Arena *arena, const Workload *workload, int64_t rows, int64_t columns, bool reduces,
                                   bool has_steps) {
    Pipeline *pipeline = ARENA_NEW(arena, Pipeline, 1);
    *pipeline = (Pipeline){arena, workload, rows, columns, .store_pass = -1, .reduces = reduces};
    Lowering lowering = {pipeline, .has_steps = has_steps};
    step_add(pipeline, (Step){.kind = STEP_ROW, .type = TYPE_I64, .name = "row", .high = (double)rows - 1});
    // Columns past the end are numbered too, up to a block of threads' worth.
    step_add(pipeline, (Step){.kind = STEP_COLUMN,
                              .type = columns < 1 << 30 ? TYPE_I32 : TYPE_I64,
                              .name = "column",
                              .high = (double)columns - 1});
    for (int i = 0; i < workload->tensor_count; i++) {
        const Node *result = workload->graph->results[i];
        if (!result)
            continue;
        Store *store = &pipeline->stores[pipeline->store_count++];
        *store = (Store){.tensor = i, .whole = node_count(result) == rows * columns};
        const Access access = dense_access(pipeline, store->whole);
        pipeline->in_place |= workload->tensors[i].is_input;
        if ((!store->whole && (node_count(result) != rows || workload->tensors[i].is_input || !reduces)) ||
            !(store->value = lower(&lowering, result, &access)))
            return NULL;
    }
    return schedule(pipeline) ? pipeline : NULL;
}

static bool loads_are_contiguous(const Pipeline *pipeline) {
    for (int id = 0; id < pipeline->step_count; id++) {
        const Step *step = pipeline->steps[id];
        if (step->live && step->varies && step->kind == STEP_LOAD && !step_is_contiguous(step))
            return false;
    }
    return true;
}

const Pipeline *pipeline_from_graph(Arena *arena, const Workload *workload) {
    const Graph *graph = workload->graph;
    const bool *live = graph_live_nodes(arena, graph);
    const Node *reduction = NULL, *largest = NULL;
    bool has_steps = false;
    for (int id = 0; id < graph->count; id++) {
        const Node *node = graph->nodes[id];
        if (live[id] && node->op == OP_REDUCE && (!reduction || node_count(node) > node_count(reduction)))
            reduction = node;
        has_steps |= live[id] && ((node->op >= OP_FLOOR && node->op <= OP_ROUND) || node->op == OP_EQUAL ||
                                  (node->op == OP_CAST && !type_is_float(node->type)));
    }
    for (int i = 0; i < workload->tensor_count; i++)
        if (graph->results[i] && (!largest || node_count(graph->results[i]) > node_count(largest)))
            largest = graph->results[i];
    if (!largest)
        return NULL;
    if (reduction) {
        // The rows are those of the outputs, which may be fewer or more than the reduction's own.
        const int64_t columns = reduction->from[0]->shape.size[reduction->axis], count = node_count(largest);
        const bool whole = count % columns == 0 && count != node_count(reduction);
        const Pipeline *pipeline =
            whole ? try_columns(arena, workload, count / columns, columns, true, has_steps) : NULL;
        return pipeline ? pipeline : try_columns(arena, workload, count, columns, true, has_steps);
    }
    // With nothing to reduce, a row is the longest run of last axes along which every load is contiguous.
    const Pipeline *fallback = NULL;
    for (int axis = 0; axis < MAX(largest->shape.rank, 1); axis++) {
        const int64_t rows = shape_span(&largest->shape, 0, axis);
        const Pipeline *pipeline = try_columns(arena, workload, rows, node_count(largest) / rows, false, has_steps);
        if (pipeline && pipeline->columns > 1 && loads_are_contiguous(pipeline))
            return pipeline;
        fallback = pipeline && (pipeline->columns > 1 || !fallback) ? pipeline : fallback;
    }
    return fallback;
}
