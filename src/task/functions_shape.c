// Functions that rearrange, join, split and pick elements.
#include "task/function.h"

#include <inttypes.h>

static Value call_reshape(Call *call) {
    Shape shape = call_sizes(call, 1);
    const char *spelled = shape_spell(call->graph->arena, &shape);
    int open = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.size[axis] == -1 && open < 0)
            shape.size[open = axis] = 1;
        if (shape.size[axis] < 1)
            return call_result(call, graph_fail(call->graph, "sizes must be positive, but for one -1: %s", spelled));
    }
    if (open >= 0 && node_count(call->input) % shape_count(&shape))
        return call_result(call, graph_fail(call->graph, "cannot reshape %s to %s",
                                            shape_spell(call->graph->arena, &call->input->shape), spelled));
    if (open >= 0)
        shape.size[open] = node_count(call->input) / shape_count(&shape);
    return call_result(call, tensor_reshape(call->graph, call->input, &shape));
}

static Value call_expand(Call *call) {
    Shape shape = call_sizes(call, 1);
    const Shape *own = &call->input->shape;
    for (int back = 1; back <= shape.rank; back++) {
        int64_t *size = &shape.size[shape.rank - back];
        if (*size == -1 && back <= own->rank)
            *size = own->size[own->rank - back];
        if (*size < 1)
            return call_result(call, graph_fail(call->graph, "sizes must be positive, or -1 to keep one"));
    }
    return call_result(call, tensor_expand(call->graph, call->input, &shape));
}

static Value call_permute(Call *call) {
    const Shape given = call_sizes(call, 1);
    const int64_t rank = call->input->shape.rank;
    if (given.rank != rank || call_axes(call, 1) != all_axes(call->input) || call->graph->problem[0])
        return call_result(call, graph_fail(call->graph, "it must name each of the %d axes once", (int)rank));
    int order[MOST_AXES] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = (int)((given.size[axis] + rank) % rank);
    return call_result(call, tensor_permute(call->graph, call->input, order));
}

static Value call_transpose(Call *call) {
    const int first = call_axis(call, 1, call->input->shape.rank), second = call_axis(call, 2, call->input->shape.rank);
    return call_result(call, tensor_transpose(call->graph, call->input, first, second));
}

static Value call_unsqueeze(Call *call) {
    return call_result(call,
                       tensor_unsqueeze(call->graph, call->input, call_axis(call, 1, call->input->shape.rank + 1)));
}

static Value call_squeeze(Call *call) {
    return call_result(call, tensor_squeeze(call->graph, call->input, call_axes(call, 1)));
}

static Value call_flip(Call *call) {
    const Axes axes = call_axes(call, 1);
    const Node *x = call->input;
    for (int axis = 0; x && axis < x->shape.rank; axis++)
        if (axes >> axis & 1)
            x = tensor_slice(call->graph, x, axis, x->shape.size[axis] - 1, x->shape.size[axis], -1);
    return call_result(call, x);
}

static Value call_narrow(Call *call) {
    const int axis = call_axis(call, 1, call->input->shape.rank);
    const int64_t size = call->input->shape.size[axis], length = call_integer(call, 3);
    int64_t start = call_integer(call, 2);
    start += start < 0 ? size : 0;
    if (start < 0 || start + length > size || !size)
        return call_result(call, graph_fail(call->graph, "the range does not fit an axis of size %" PRId64, size));
    return call_result(call, tensor_slice(call->graph, call->input, axis, start, length, 1));
}

enum { MOST_PIECES = 1024 };

// split, and chunk, whose second argument is the number of pieces.
static Value call_split(Call *call) {
    const int axis = call_axis(call, 2, call->input->shape.rank);
    const int64_t size = call->input->shape.size[axis];
    const Value sizes = call->values[1];
    const bool listed = sizes.kind == VALUE_LIST && !call->variant;
    int64_t each = listed ? 1 : call_integer(call, 1), start = 0;
    each = call->variant && each > 0 ? ceil_div(size, each) : each;
    const int64_t count = listed ? sizes.count : each > 0 ? ceil_div(size, each) : 0;
    if (count < 1 || count > MOST_PIECES)
        return call_result(call, graph_fail(call->graph, "it must give from 1 to %d pieces", MOST_PIECES));
    Value *pieces = ARENA_NEW(call->evaluator->arena, Value, count);
    for (int i = 0; i < count; i++) {
        int64_t length = MIN(each, size - start);
        if (listed && (!value_count(sizes.items[i], &length) || length < 1 || length > size - start ||
                       (i == count - 1 && length != size - start)))
            return call_result(call,
                               graph_fail(call->graph, "the sizes must be positive and add up to %" PRId64, size));
        pieces[i] = call_result(call, tensor_slice(call->graph, call->input, axis, start, length, 1));
        start += length;
    }
    return value_list(call->evaluator, pieces, (int)count);
}

static Value call_cat(Call *call) {
    const Value list = call->values[0];
    if (list.kind != VALUE_LIST || list.count < 1 || list.count > MOST_PIECES)
        return call_result(call, graph_fail(call->graph, "it takes a list of 1 to %d tensors", MOST_PIECES));
    const Node **parts = ARENA_NEW(call->evaluator->arena, const Node *, list.count);
    for (int i = 0; i < list.count; i++) {
        parts[i] = value_node(call->graph, list.items[i]);
        if (!parts[i] || !parts[i]->shape.rank || parts[i]->shape.rank != parts[0]->shape.rank)
            return call_result(call, graph_fail(call->graph, "the tensors must have as many axes, and at least one"));
    }
    return call_result(call, tensor_concat(call->graph, parts, list.count, call_axis(call, 1, parts[0]->shape.rank)));
}

static Value call_gather(Call *call) {
    const int axis = call_axis(call, 1, call->input->shape.rank);
    const Node *index = call_tensor(call, 2);
    if (!call->input->shape.rank)
        return call_result(call, graph_fail(call->graph, "the input needs an axis"));
    return call_result(call, (call->variant ? tensor_select : tensor_gather)(call->graph, call->input, axis, index));
}

static Value call_axis_number(Call *call) {
    const int axis = call_axis(call, 1, call->input->shape.rank);
    return call->graph->problem[0] ? call_result(call, NULL) : value_integer(axis);
}

const Function shape_functions[] = {
    {"reshape view", "input, shape_", .call = call_reshape},
    {"expand broadcast_to", "input, size_", .call = call_expand},
    {"permute", "input, dims_", .call = call_permute},
    {"transpose swapaxes", "input, dim0, dim1", .call = call_transpose},
    {"unsqueeze", "input, dim", .call = call_unsqueeze},
    {"squeeze", "input, dim=None", .call = call_squeeze},
    {"flip", "input, dims_", .call = call_flip},
    {"narrow", "input, dim, start, length", .call = call_narrow},
    {"split", "input, split_size_or_sections, dim=0", .call = call_split},
    {"chunk", "input, chunks, dim=0", call_split, .variant = 1},
    {"cat concat concatenate", "tensors, dim=0", .call = call_cat},
    {"gather", "input, dim, index", .call = call_gather},
    {"index_select", "input, dim, index", call_gather, .variant = 1},
    {"_axis", "input, dim", .call = call_axis_number},
    {0},
};
