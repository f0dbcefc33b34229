#include "task/language/sliding.h"

#include <inttypes.h>

enum { LARGEST_ARGUMENT = 1 << 30 };

Shape call_per_axis(Call *call, int at, int rank, int64_t least) {
    const Shape given = call_sizes(call, at);
    Shape shape = {.rank = rank};
    if (given.rank != 1 && given.rank != rank)
        graph_fail(call->graph, "`%s` must be an integer, or a list of %d", call->names[at], rank);
    for (int i = 0; i < rank; i++) {
        shape.size[i] = given.size[given.rank == rank ? i : 0];
        if (!size_at_most(size_of(least), shape.size[i]) || shape.size[i].hint > LARGEST_ARGUMENT)
            graph_fail(call->graph, "`%s` must be from %" PRId64 " to %d", call->names[at], least, LARGEST_ARGUMENT);
        if (call->graph->problem[0])
            shape.size[i] = size_of(1);
    }
    return shape;
}

static Shape per_axis_or(Call *call, int at, int rank, int64_t least, Shape otherwise) {
    const Value value = call->values[at];
    const bool is_given = at && value.kind != VALUE_NONE && (value.kind != VALUE_LIST || value.count);
    return is_given ? call_per_axis(call, at, rank, least) : otherwise;
}

Sliding call_sliding(Call *call, int rank, SlidingArguments at) {
    const Shape ones = {rank, {size_of(1), size_of(1), size_of(1)}};
    const Shape taps = at.kernel_size ? call_per_axis(call, at.kernel_size, rank, 1) : ones;
    const Shape stride = per_axis_or(call, at.stride, rank, 1, taps),
                padding = per_axis_or(call, at.padding, rank, 0, (Shape){.rank = rank}),
                dilation = per_axis_or(call, at.dilation, rank, 1, ones);
    Sliding sliding = {.rank = rank};
    for (int i = 0; i < rank; i++) {
        if (size_varies(dilation.size[i]))
            graph_fail(call->graph, "`dilation` cannot depend on a dynamic size");
        sliding.along[i] = (Slide){size_of(1), taps.size[i], stride.size[i], padding.size[i], dilation.size[i].hint, 1};
    }
    return sliding;
}

void call_count_windows(Call *call, Slide *slide, Size length, Size after, bool rounds_up) {
    const Size end = size_add(slide->before, length), room = size_subtract(size_add(end, after), slide_span(slide));
    slide->count = size_plus((rounds_up ? size_ceil_divide : size_floor_divide)(room, slide->stride), 1);
    if (rounds_up)
        slide->count = size_min(slide->count, size_ceil_divide(end, slide->stride));
    if (!size_is_positive(slide->count) || !size_is_positive(length))
        graph_fail(call->graph, "a window that spans %s does not fit an axis of size %s, with its padding",
                   size_spell(call->graph->arena, slide_span(slide)), size_spell(call->graph->arena, length));
}

const Node *call_batched_input(Call *call, int rank) {
    const Node *x = call->input;
    if (x->shape.rank != rank + 1 && x->shape.rank != rank + 2)
        return graph_fail(call->graph, "the input needs %d axes, or %d with a batch, but has shape %s", rank + 1,
                          rank + 2, shape_spell(call->graph->arena, &x->shape));
    return x->shape.rank == rank + 1 ? tensor_unsqueeze(call->graph, x, 0) : x;
}

Value call_batched_result(Call *call, int rank, const Node *result) {
    return call_result(call, tensor_squeeze(call->graph, result, call->input->shape.rank == rank + 1));
}
