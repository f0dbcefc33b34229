// The nodes are visited in order. Each fold or product that is still needed begins a piece, which takes as much of the
// work after it as fuses. Other work is done again by each piece that needs it, unless it is costly or grows too long.
#include "generate/program/cut.h"

#include "generate/program/layout.h"
#include "generate/program/piece.h"
#include "task/graph/attention.h"

enum {
    MOST_GATES = 64,
    MOST_OUTPUTS = 12, // of one piece
    FURTHEST = 2048,   // nodes that are looked at after a piece's first
    // Work that is not stored has at most this many nodes, and reads this many buffers. Three such fit one piece.
    LONGEST_WORK = 160,
    MOST_READS = 16,
    COSTLY_WORK = 12, // operations
};

typedef struct {
    Buffer items[MOST_OUTPUTS];
    int count;
} Outputs;

typedef struct {
    Program *program;
    const Graph *graph;
    CutPolicy policy;
    Arena *trial;     // most of what is tried is thrown away
    NodeFacts *facts; // `uses` counts only those that no call has served yet
    Extractor extractor;
    int *work;     // by id: at least the nodes and buffers that computing it takes
    int *marks;    // by id: counts and flags of the walk under way, which clears them
    bool *written; // by tensor
    int unwritten;
    Error *error;
} Cutter;

static bool is_held(const Cutter *cutter, const Node *node) {
    return cutter->extractor.held[node->id];
}

static bool is_pending(const Cutter *cutter, const Node *node) {
    return cutter->facts[node->id].uses && !is_held(cutter, node);
}

static Buffer task_buffer(const Cutter *cutter, const Node *node, int tensor) {
    const Tensor *declared = &cutter->program->workload->tensors[tensor];
    Buffer buffer = {node, declared->type, .home = HOME_TASK, .tensor = tensor, .constant = declared->constant};
    layout_make_dense(&buffer);
    return buffer;
}

// Where the node would be stored: in the task's output if it has one.
static Buffer buffer_for(const Cutter *cutter, const Node *node) {
    const NodeFacts *facts = &cutter->facts[node->id];
    if (facts->output && !cutter->written[facts->output - 1] && !facts->constant)
        return task_buffer(cutter, node, facts->output - 1);
    Buffer buffer = {node, facts->stored, .home = facts->constant ? HOME_PREPARED : HOME_WORKSPACE,
                     .constant = facts->constant};
    layout_inherit(&buffer, cutter->extractor.held);
    return buffer;
}

static Extract *extract_outputs(Cutter *cutter, const Outputs *outputs) {
    const Buffer *buffers[MOST_OUTPUTS];
    for (int i = 0; i < outputs->count; i++)
        buffers[i] = &outputs->items[i];
    arena_reset(cutter->trial);
    return extract(cutter->trial, &cutter->extractor, buffers, outputs->count);
}

static bool fuses(Cutter *cutter, const Outputs *outputs) {
    return extract_fuses(cutter->trial, extract_outputs(cutter, outputs), cutter->program->limits.language);
}

static bool can_read_factor(Cutter *cutter, const Node *product, int side) {
    arena_reset(cutter->trial);
    return extract_factor(cutter->trial, &cutter->extractor, product, side, cutter->program->limits.language);
}

// A product can store its rows in any order, so it gives the next product the one that this needs.
static bool try_reordered(Cutter *cutter, Outputs *outputs) {
    Buffer *buffer = &outputs->items[outputs->count - 1];
    const Node *next = cutter->facts[buffer->node->id].product;
    const Language language = cutter->program->limits.language;
    if (!next || layout_is_dense(buffer) ||
        extract_reads_in_place(cutter->trial, &cutter->extractor, next, buffer, language))
        return false;
    const Buffer inherited = *buffer;
    layout_make_dense(buffer);
    const Extract *part = extract_outputs(cutter, outputs);
    if (part && (product_from_graph(cutter->trial, &part->workload, language) || attention_from_graph(cutter->trial, &part->workload, cutter->program->limits.language)))
        return true;
    *buffer = inherited;
    return false;
}

// Adds the node if one kernel can store it too, in its inherited layout or else in its own.
static bool try_output(Cutter *cutter, Outputs *outputs, const Node *node) {
    Buffer *buffer = &outputs->items[outputs->count++];
    *buffer = buffer_for(cutter, node);
    if (try_reordered(cutter, outputs) || fuses(cutter, outputs))
        return true;
    const bool was_dense = layout_is_dense(buffer);
    layout_make_dense(buffer);
    if (!was_dense && fuses(cutter, outputs))
        return true;
    outputs->count--;
    return false;
}

// One use of the node has been served. Work that nothing else needs is then done with.
static void release(Cutter *cutter, const Node *node) {
    if (--cutter->facts[node->id].uses == 0 && !is_held(cutter, node))
        for (int i = 0; i < op_arity(node->op); i++)
            release(cutter, node->from[i]);
}

static void hold(Cutter *cutter, const Buffer *buffer) {
    const Node *node = buffer->node;
    const bool was_held = is_held(cutter, node), is_tasks = buffer->home == HOME_TASK;
    const bool is_update = is_tasks && !was_held && cutter->facts[node->id].update == buffer->tensor + 1;
    const bool replaces_input = is_tasks && !is_update && cutter->program->workload->tensors[buffer->tensor].is_input;
    // Work on constants may be done ahead, when no output is there to read.
    const bool is_constant = cutter->facts[node->id].constant;
    if (!is_tasks || (!was_held && !replaces_input && !is_constant && buffer->type == node->type)) {
        cutter->extractor.held[node->id] = buffer;
        for (int i = 0; !was_held && i < op_arity(node->op); i++)
            release(cutter, node->from[i]);
    }
    if (is_tasks && !cutter->written[buffer->tensor] && (!is_update || node == cutter->graph->results[buffer->tensor])) {
        cutter->written[buffer->tensor] = true;
        cutter->unwritten--;
        release(cutter, cutter->graph->results[buffer->tensor]);
    }
}

static Buffer *keep_buffer(Program *program, const Buffer *draft) {
    Buffer *buffer = ARENA_NEW(program->arena, Buffer, 1);
    *buffer = *draft;
    buffer->id = program->buffer_count;
    return *ARENA_PUSH(program->arena, program->buffers, program->buffer_count) = buffer;
}

// Whether the work that is not stored behind the node has a function, or many operations.
static bool is_costly(const Cutter *cutter, const Node *node, int *operations) {
    if (is_held(cutter, node) || node->weak || !op_arity(node->op))
        return false;
    *operations += node->op != OP_VIEW && node->op != OP_CONVERT;
    bool costly = op_is_function(node->op) || *operations >= COSTLY_WORK;
    for (int i = 0; i < op_arity(node->op) && !costly; i++)
        costly = is_costly(cutter, node->from[i], operations);
    return costly;
}

// The same beside attention, where storing a mask would take memory for each pair of a query and a key. So only
// functions count, and lookups in small tables.
static bool is_costly_for_scores(const Cutter *cutter, const Node *node, int *visits) {
    if (is_held(cutter, node) || node->weak || ++*visits > LONGEST_WORK)
        return false;
    bool costly = op_is_function(node->op) || (node->op == OP_GATHER && node->shape.size[node->axis].hint > node->from[0]->shape.size[node->axis].hint);
    for (int i = 0; i < op_arity(node->op) && !costly; i++)
        costly = is_costly_for_scores(cutter, node->from[i], visits);
    return costly;
}

static bool is_computed_once(const Windowed *windowed, int64_t channels, const Node *node) {
    return windowed && size_is(node_size(node), channels);
}

static void clear_marks(Cutter *cutter, const Extract *part) {
    for (int at = 0; at < part->inside_count; at++) {
        cutter->marks[part->inside[at]->id] = 0;
        for (int i = 0; i < op_arity(part->inside[at]->op); i++)
            cutter->marks[part->inside[at]->from[i]->id] = 0;
    }
}

// The last costly value within the piece that later pieces need too, or that it repeats many times; or null.
static const Node *find_shared_work(Cutter *cutter, const Extract *part, const Outputs *outputs) {
    enum { FOLDED = 1 << 30 };
    int *marks = cutter->marks;
    const Node *found = NULL;
    // A convolution works out once what it needs of each channel.
    const Windowed *windowed = windowed_for(cutter->trial, &part->workload, cutter->program->limits.language);
    const int64_t channels = windowed && !windowed->is_planar && cutter->program->limits.language == LANGUAGE_C
                                 ? windowed->epilogue->columns.hint
                                 : 0;
    const bool attends = attention_from_graph(cutter->trial, &part->workload, cutter->program->limits.language);
    for (int at = 0; at < part->inside_count; at++) {
        const Node *node = part->inside[at];
        marks[node->id] |= op_accumulates(node->op) ? FOLDED : 0;
        for (int i = 0; i < op_arity(node->op); i++)
            marks[node->id] |= ++marks[node->from[i]->id] & FOLDED;
    }
    for (int i = 0; i < outputs->count; i++)
        marks[outputs->items[i].node->id] |= FOLDED;
    for (int at = 0; at < part->inside_count; at++) {
        const Node *node = part->inside[at];
        const NodeFacts *facts = &cutter->facts[node->id];
        if (!(marks[node->id] & FOLDED) && node->op != OP_VIEW && !facts->is_window &&
            (marks[node->id] < facts->uses || (facts->broadcast && !is_computed_once(windowed, channels, node))) &&
            (attends ? (!found || node_count(node) <= node_count(found)) && is_costly_for_scores(cutter, node, &(int){0}) : is_costly(cutter, node, &(int){0})))
            found = node;
    }
    clear_marks(cutter, part);
    return found;
}

static bool store(Cutter *cutter, const Node *node);

static bool add_call(Cutter *cutter, const Outputs *outputs) {
    Program *program = cutter->program;
    const Buffer *buffers[MOST_OUTPUTS];
    for (int i = 0; i < outputs->count; i++)
        buffers[i] = keep_buffer(program, &outputs->items[i]);
    arena_reset(cutter->trial);
    const Extract *part = extract(cutter->trial, &cutter->extractor, buffers, outputs->count);
    if (!part)
        return FAIL(cutter->error, STATUS_INPUT, "%s: one step of the graph is too large for a piece",
                    program->workload->task->path);
    if (!program_add_call(program, part, cutter->facts, cutter->error))
        return false;
    for (int i = 0; i < outputs->count; i++)
        hold(cutter, buffers[i]);
    return true;
}

static Outputs without_written(const Cutter *cutter, const Outputs *outputs) {
    Outputs left = {.count = 0};
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].home != HOME_TASK || !cutter->written[outputs->items[i].tensor])
            left.items[left.count++] = outputs->items[i];
    return left;
}

// Storing shared work may write some of the outputs on the way.
static bool add_call_after_shared_work(Cutter *cutter, const Outputs *outputs) {
    Outputs left = *outputs;
    for (const Extract *part; left.count && (part = extract_outputs(cutter, &left));) {
        const Node *shared = find_shared_work(cutter, part, &left);
        if (!shared)
            break;
        if (!store(cutter, shared))
            return false;
        left = without_written(cutter, &left);
    }
    return !left.count || add_call(cutter, &left);
}

// What nothing fuses goes to the plain generator.
static bool store(Cutter *cutter, const Node *node) {
    Outputs outputs = {.count = 0};
    try_output(cutter, &outputs, node);
    outputs.count = 1;
    return add_call_after_shared_work(cutter, &outputs);
}

// Whether the node must lie in memory, wherever the cuts are.
static bool is_destined(const Cutter *cutter, const Node *node) {
    const NodeFacts *facts = &cutter->facts[node->id];
    return facts->product || facts->has_windows || facts->prepared ||
           (facts->output && !cutter->written[facts->output - 1]);
}

// The nodes that every path from `first` to an output passes through, in order, but for those not worth storing.
static int find_gates(Cutter *cutter, const Node *first, const Node **gates) {
    const int end = MIN(cutter->graph->count, first->id + FURTHEST);
    int *follows = cutter->marks, count = 0, id = first->id;
    for (int open = 0; id < end && count < MOST_GATES; id++) {
        const Node *node = cutter->graph->nodes[id];
        int arriving = 0;
        for (int i = 0; is_pending(cutter, node) && i < op_arity(node->op); i++)
            arriving += follows[node->from[i]->id];
        if (!arriving && node != first)
            continue;
        if (node != first && (node->op >= OP_SORT || cutter->facts[id].is_window ||
                              cutter->facts[id].constant != cutter->facts[first->id].constant))
            break;
        follows[id] = 1;
        const bool only_widens = node->op == OP_VIEW || (node->op == OP_CONVERT && node->type > node->from[0]->type);
        if (arriving == open && (!only_widens || is_destined(cutter, node)))
            gates[count++] = node;
        open += cutter->facts[id].uses - arriving;
    }
    memset(follows + first->id, 0, (size_t)(id - first->id) * sizeof *follows);
    return count;
}

static int64_t stored_bytes(const Cutter *cutter, const Node *node) {
    return node_count(node) * type_info(cutter->facts[node->id].stored)->bytes;
}

// With no outputs where not even `first` fuses.
static Outputs choose_cut(Cutter *cutter, const Node *first) {
    const Node *gates[MOST_GATES];
    Outputs best = {.count = 0};
    for (int i = find_gates(cutter, first, gates) - 1; i >= 0; i--) {
        const int64_t gain = best.count ? stored_bytes(cutter, best.items->node) - stored_bytes(cutter, gates[i]) : 1;
        Outputs outputs = {.count = 0};
        if (gain < (cutter->policy != CUT_EARLY) || !try_output(cutter, &outputs, gates[i]))
            continue;
        if (!best.count && (cutter->policy == CUT_LATE || is_destined(cutter, gates[i])))
            return outputs;
        best = outputs;
    }
    return best;
}

// Other reductions of the same size join the piece, since they are likely to read the same data.
static void add_siblings(Cutter *cutter, const Node *first, Outputs *outputs) {
    const Node *cut = outputs->items->node;
    if (first->op != OP_REDUCE || !size_same(node_size(cut), node_size(first)))
        return;
    const int end = MIN(cutter->graph->count, first->id + FURTHEST);
    // It depends on the piece's output, or feeds only that.
    int *excluded = cutter->marks;
    const Extract *part = extract_outputs(cutter, outputs);
    for (int at = 0; at < part->inside_count; at++)
        if (part->inside[at]->id > first->id && part->inside[at]->id < end)
            excluded[part->inside[at]->id] = 1;
    for (int id = first->id + 1, tries = 0; id < end && outputs->count < MOST_OUTPUTS && tries < MOST_OUTPUTS; id++) {
        const Node *node = cutter->graph->nodes[id];
        if (node->op != OP_REDUCE || !is_pending(cutter, node) || excluded[id] ||
            cutter->facts[id].constant != cutter->facts[first->id].constant ||
            !size_same(node_size(node), node_size(first)) ||
            !size_same(node_size(node->from[0]), node_size(first->from[0])))
            continue;
        tries++;
        try_output(cutter, outputs, node);
    }
    memset(excluded + first->id, 0, (size_t)(end - first->id) * sizeof *excluded);
}

// Values are quantized by the piece that finds their scales.
static void add_codes(Cutter *cutter, const Node *first, Outputs *outputs) {
    const int end = MIN(cutter->graph->count, first->id + FURTHEST);
    for (int id = first->id + 1; id < end && outputs->count < MOST_OUTPUTS; id++) {
        const Node *node = cutter->graph->nodes[id];
        if (!is_pending(cutter, node) || node == outputs->items->node)
            continue;
        if (node->op == OP_MATMUL)
            return;
        if (cutter->facts[id].product && (!type_is_float(node->type) || type_is_fp8(node->type)) &&
            cutter->facts[id].constant == cutter->facts[first->id].constant &&
            size_same(node_size(node), node_size(first->from[0])))
            try_output(cutter, outputs, node);
    }
}

// Other products of the same left factor join the piece, as q, k and v do.
static void add_products(Cutter *cutter, const Node *first, Outputs *outputs) {
    const int end = MIN(cutter->graph->count, first->id + FURTHEST);
    for (int id = first->id + 1, tries = 0; id < end && tries < MOST_PRODUCTS; id++) {
        const Node *node = cutter->graph->nodes[id];
        if (node->op != OP_MATMUL || node->from[0] != first->from[0] || !shape_same(&node->shape, &first->shape) ||
            !is_pending(cutter, node) || cutter->facts[id].constant != cutter->facts[first->id].constant)
            continue;
        tries++;
        const Extract *part = extract_outputs(cutter, outputs);
        bool is_inside = false;
        for (int at = 0; at < part->inside_count; at++)
            is_inside |= part->inside[at] == node;
        const Outputs own = is_inside ? (Outputs){.count = 0} : choose_cut(cutter, node);
        if (!own.count)
            continue;
        outputs->items[outputs->count++] = own.items[0];
        outputs->count -= !fuses(cutter, outputs);
    }
}

static bool store_factor(Cutter *cutter, const Node *product, int side) {
    const Node *factor = product->from[side], *source = view_of(factor).source;
    if (can_read_factor(cutter, product, side))
        return true;
    // A view is stored in its own order, since the order that it inherits is the one that does not serve.
    const Node *narrowest = survey_stored_factor(factor, cutter->program->limits.language);
    if (!is_held(cutter, source) && !is_held(cutter, narrowest) && narrowest->op != OP_VIEW) {
        if (!store(cutter, narrowest))
            return false;
        if (can_read_factor(cutter, product, side))
            return true;
    }
    Outputs outputs = {{buffer_for(cutter, is_held(cutter, source) ? factor : source)}, 1};
    layout_make_dense(outputs.items);
    outputs.items->type = outputs.items->node->type;
    return add_call_after_shared_work(cutter, &outputs);
}

// The work behind the node's views and padding; null where that lies in memory.
static const Node *work_behind(const Cutter *cutter, const Node *node) {
    while (!is_held(cutter, node) && (node->op == OP_VIEW || node->op == OP_PAD))
        node = node->from[0];
    return is_held(cutter, node) ? NULL : node;
}

static bool fuses_alone(Cutter *cutter, const Node *node) {
    return try_output(cutter, &(Outputs){.count = 0}, node);
}

// Weights must lie in memory. So must a source that is costly, since most kernels read it once for each tap of a line.
static bool store_for_windows(Cutter *cutter, const Node *node) {
    const Node *weights = node->op == OP_MATMUL ? work_behind(cutter, node->from[1]) : NULL;
    if (weights && !store(cutter, weights))
        return false;
    const Node *source = work_behind(cutter, node->from[0]);
    return !source || (!is_costly(cutter, source, &(int){0}) && fuses_alone(cutter, node)) || store(cutter, source);
}

// A GPU's product wants a convolution's channels side by side, and its weights as a matrix.
static bool store_for_implicit_product(Cutter *cutter, const Node *node) {
    Convolution shape;
    if (!convolution_find(node, &shape) || (convolution_has_few_channels(&shape) && fuses_alone(cutter, node)))
        return true;
    Outputs source = {{buffer_for(cutter, shape.source)}, 1}, weights = {{buffer_for(cutter, node->from[1])}, 1};
    if (source.items->home != HOME_TASK && layout_move_last(source.items, shape.channel_pitch) &&
        !add_call_after_shared_work(cutter, &source))
        return false;
    arena_reset(cutter->trial);
    const Factor *factor = extract_factor(cutter->trial, &cutter->extractor, node, 1, cutter->program->limits.language);
    layout_make_dense(weights.items);
    return (factor && !factor->work) || add_call_after_shared_work(cutter, &weights);
}

// A convolution's kernel also reads rows that no one stride leads through, as a strided 1x1 convolution has them.
static bool store_operands(Cutter *cutter, const Node *node) {
    const bool slides = convolution_slides(node);
    if (slides && !store_for_windows(cutter, node))
        return false;
    if (node->op != OP_MATMUL)
        return true;
    if (slides && cutter->program->limits.language != LANGUAGE_C && !store_for_implicit_product(cutter, node))
        return false;
    const bool lies_apart = !slides && !work_behind(cutter, node->from[0]) && !work_behind(cutter, node->from[1]) &&
                            !can_read_factor(cutter, node, 0);
    return ((slides || lies_apart) && fuses_alone(cutter, node)) ||
           (store_factor(cutter, node, 0) && store_factor(cutter, node, 1));
}

// The outputs that are not yet written; none where they are too many.
static Outputs remaining(const Cutter *cutter) {
    Outputs outputs = {.count = 0};
    for (int i = 0; cutter->unwritten <= MOST_OUTPUTS && outputs.count < cutter->unwritten; i++)
        if (cutter->graph->results[i] && !cutter->written[i])
            outputs.items[outputs.count++] = task_buffer(cutter, cutter->graph->results[i], i);
    return outputs;
}

static bool cut_after(Cutter *cutter, const Node *first) {
    if (!store_operands(cutter, first))
        return false;
    Outputs outputs = remaining(cutter);
    if (outputs.count && !cutter->facts[first->id].constant && fuses(cutter, &outputs))
        return add_call_after_shared_work(cutter, &outputs);
    outputs = choose_cut(cutter, first);
    if (!outputs.count)
        return store(cutter, first);
    add_siblings(cutter, first, &outputs);
    if (first->op == OP_REDUCE)
        add_codes(cutter, first, &outputs);
    if (first->op == OP_MATMUL)
        add_products(cutter, first, &outputs);
    return add_call_after_shared_work(cutter, &outputs);
}

// The estimate counts shared work again for each use, so the work is walked before it is called too long.
static bool is_too_long(Cutter *cutter, const Node *node) {
    enum { READ = LONGEST_WORK / MOST_READS };
    int *work = &cutter->work[node->id];
    *work = 1;
    for (int i = 0; i < op_arity(node->op); i++)
        *work += is_held(cutter, node->from[i]) ? READ : cutter->work[node->from[i]->id];
    if (*work <= LONGEST_WORK)
        return false;
    const Extract *part = extract_outputs(cutter, &(Outputs){{buffer_for(cutter, node)}, 1});
    *work = part ? MAX(part->inside_count, READ * (part->workload.tensor_count - 1)) : 2 * LONGEST_WORK;
    return *work > LONGEST_WORK;
}

// Whether the piece is all that needs the scores, and what follows from them.
static bool keeps_scores(Cutter *cutter, const Node *scores, const Outputs *outputs) {
    enum { OF_SCORES = 1 << 30 };
    const Extract *part = extract_outputs(cutter, outputs);
    int *marks = cutter->marks;
    bool keeps = true;
    marks[scores->id] = OF_SCORES;
    for (int at = 0; at < part->inside_count; at++)
        for (int i = 0; i < op_arity(part->inside[at]->op); i++)
            marks[part->inside[at]->id] |= ++marks[part->inside[at]->from[i]->id] & OF_SCORES;
    for (int at = 0; at < part->inside_count; at++) {
        const Node *node = part->inside[at];
        keeps &= node == outputs->items->node || marks[node->id] < OF_SCORES || marks[node->id] - OF_SCORES == cutter->facts[node->id].uses;
    }
    clear_marks(cutter, part);
    return keeps;
}

// Keys and values that go to a cache are read from there. If no kernel can do the work on its inputs, that is stored.
static bool cut_attention(Cutter *cutter, const Node *scores, const Node *product) {
    const Node *const inputs[] = {scores->from[0], scores->from[1], product->from[1]};
    for (int stores_all = 0; stores_all < 2; stores_all++) {
        for (int i = 0; i < COUNT_OF(inputs); i++) {
            const Node *work = work_behind(cutter, inputs[i]);
            while (work && work->op == OP_CONVERT && !cutter->facts[work->id].output)
                work = work_behind(cutter, work->from[0]);
            if (work && (stores_all || cutter->facts[work->id].output) && !store(cutter, work))
                return false;
        }
        const Outputs outputs = choose_cut(cutter, product);
        if (outputs.count)
            return !keeps_scores(cutter, scores, &outputs) || add_call_after_shared_work(cutter, &outputs);
    }
    return true;
}

// A scatter changes the task's tensor where it lies, if nothing else still needs the old values.
static bool cut_scatter(Cutter *cutter, const Node *node) {
    const int tensor = cutter->facts[node->id].update - 1;
    const Node *old = node->from[0], *values = node->from[2];
    const Buffer *held = cutter->extractor.held[old->id];
    if (tensor < 0 || !held || held->home != HOME_TASK)
        return store(cutter, node);
    const Outputs outputs = {{task_buffer(cutter, node, tensor)}, 1};
    const bool is_blocked = cutter->facts[old->id].uses > 1 || !fuses(cutter, &outputs);
    if (is_blocked && !is_held(cutter, values) && op_arity(values->op) && !store(cutter, values))
        return false;
    return cutter->facts[old->id].uses == 1 && fuses(cutter, &outputs) ? add_call_after_shared_work(cutter, &outputs) : store(cutter, node);
}

static bool visit(Cutter *cutter, const Node *node);

// The scores have waited for their second product. Whatever is still needed of them afterwards gets pieces of its own.
static bool visit_attention(Cutter *cutter, const Node *scores, const Node *product) {
    if (!cut_attention(cutter, scores, product))
        return false;
    for (int id = scores->id; id < product->id; id++) {
        if (cutter->facts[id].attention != product)
            continue;
        cutter->facts[id].attention = NULL;
        if (is_pending(cutter, cutter->graph->nodes[id]) && !visit(cutter, cutter->graph->nodes[id]))
            return false;
    }
    return !is_pending(cutter, product) || cut_after(cutter, product);
}

static bool visit(Cutter *cutter, const Node *node) {
    const Node *scores = attention_scores(node);
    if (cutter->facts[node->id].attention)
        return true;
    if (scores && cutter->facts[scores->id].attention == node)
        return visit_attention(cutter, scores, node);
    if (node->op == OP_SCATTER)
        return cut_scatter(cutter, node);
    if (op_accumulates(node->op))
        return cut_after(cutter, node);
    return !((is_too_long(cutter, node) && !cutter->facts[node->id].is_window) || cutter->facts[node->id].prepared) ||
           store(cutter, node);
}

// Outputs of one size go together where they fuse.
static bool write_outputs(Cutter *cutter) {
    const Workload *workload = cutter->program->workload;
    const Node *const *results = cutter->graph->results;
    for (int i = 0; i < workload->tensor_count; i++) {
        Outputs outputs = {.count = 0};
        for (int other = i, tries = 0; other < workload->tensor_count && tries < MOST_OUTPUTS; other++) {
            if (results[other] && !cutter->written[other] && !workload->tensors[other].is_input &&
                size_same(node_size(results[other]), node_size(results[i]))) {
                outputs.items[outputs.count++] = task_buffer(cutter, results[other], other);
                outputs.count -= tries++ && !fuses(cutter, &outputs);
            }
            if (!outputs.count)
                break;
        }
        if (outputs.count && !add_call_after_shared_work(cutter, &outputs))
            return false;
    }
    return true;
}

// Whether the new value of a tensor that is updated in place reads another such tensor.
static bool reads_other_updates(Cutter *cutter, int tensor) {
    const Tensor *tensors = cutter->program->workload->tensors;
    const Outputs outputs = {{task_buffer(cutter, cutter->graph->results[tensor], tensor)}, 1};
    const Extract *part = extract_outputs(cutter, &outputs);
    for (int i = 0; part && i < part->workload.tensor_count; i++) {
        const Buffer *read = part->operands[i].read;
        if (read && read->home == HOME_TASK && read->tensor != tensor && tensors[read->tensor].is_input &&
            tensors[read->tensor].is_output)
            return true;
    }
    return false;
}

// These come last, and what reads another of them is stored first, so that no old value is read once it is replaced.
static bool write_updates(Cutter *cutter) {
    const Workload *workload = cutter->program->workload;
    const Node *const *results = cutter->graph->results;
    const Outputs all = remaining(cutter);
    if (all.count && fuses(cutter, &all))
        return add_call(cutter, &all);
    for (int i = 0; i < workload->tensor_count; i++)
        if (results[i] && !cutter->written[i] && reads_other_updates(cutter, i) && !store(cutter, results[i]))
            return false;
    for (int i = 0; i < workload->tensor_count; i++)
        if (results[i] && !cutter->written[i] && !add_call(cutter, &(Outputs){{task_buffer(cutter, results[i], i)}, 1}))
            return false;
    return true;
}

bool program_cut(Program *program, CutPolicy policy, Error *error) {
    const Workload *workload = program->workload;
    const Graph *graph = workload->graph;
    Arena *arena = arena_create();
    Cutter cutter = {program,
                     graph,
                     policy,
                     arena_create(),
                     survey_nodes(arena, workload, program->limits.language),
                     extractor_start(arena, workload),
                     ARENA_NEW(arena, int, graph->count),
                     ARENA_NEW(arena, int, graph->count),
                     ARENA_NEW(arena, bool, workload->tensor_count),
                     0,
                     error};
    for (int i = 0; i < workload->tensor_count; i++)
        cutter.unwritten += graph->results[i] != NULL;
    for (int id = 0; id < graph->count; id++)
        if (graph->nodes[id]->op == OP_INPUT) {
            const Buffer buffer = task_buffer(&cutter, graph->nodes[id], (int)graph->nodes[id]->integer);
            cutter.extractor.held[id] = keep_buffer(program, &buffer);
        }
    // A graph that is one kernel stays one, unless some of it can be done ahead.
    const Outputs all = remaining(&cutter);
    bool done = !all.count || workload_has_constants(workload) || !fuses(&cutter, &all) || add_call(&cutter, &all);
    for (int id = 0; done && id < graph->count; id++)
        done = !is_pending(&cutter, graph->nodes[id]) || visit(&cutter, graph->nodes[id]);
    done = done && write_outputs(&cutter) && write_updates(&cutter);
    arena_free(cutter.trial);
    arena_free(arena);
    return done;
}
