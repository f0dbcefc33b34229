// Padding and sliding windows, and the convolutions that are made of them. As in tensor.h, null passes through.
#ifndef HONE_TASK_GRAPH_WINDOW_H
#define HONE_TASK_GRAPH_WINDOW_H

#include "task/graph/tensor.h"

enum { MOST_SPATIAL = 3 };

// How a window moves along one axis. The input's elements lie `spacing` apart, from position `before` on, and padding
// fills the rest. Tap t of window o is at o * stride + t * dilation.
typedef struct {
    Size count, taps, stride, before;
    int64_t dilation, spacing;
} Slide;

// Along the last `rank` axes.
typedef struct {
    int rank;
    Slide along[MOST_SPATIAL];
} Sliding;

// The positions that one window spans.
static inline Size slide_span(const Slide *slide) {
    return size_plus(size_times(size_plus(slide->taps, -1), slide->dilation), 1);
}

// The axis gets `length` positions, placed as in a Slide. Elements that fall outside are dropped. `fill` is a constant.
const Node *tensor_pad(Graph *graph, const Node *x, int axis, Size before, Size length, int64_t spacing,
                       const Node *fill);
// The axis then counts the windows, and a new last one their taps. They must lie inside `x`.
const Node *tensor_unfold(Graph *graph, const Node *x, int axis, const Slide *slide);
// As [..., windows along each axis, taps]: the taps of all axes are one.
const Node *tensor_windows(Graph *graph, const Node *x, const Sliding *sliding, const Node *fill);
// Of [batch, channels, ...] by [groups, outputs of a group, channels of a group, taps...].
const Node *tensor_convolve(Graph *graph, const Node *x, const Node *weight, const Sliding *sliding);
// The axis of `x` at the positions that the vector `index` holds, which are clamped into range.
const Node *tensor_pick(Graph *graph, const Node *x, int axis, const Node *index);
// Where the parts of a concatenation are one slice moved in even steps, it is a window, and this gives it as a view.
// Otherwise null.
const Node *tensor_join_slices(Graph *graph, const Node *const *parts, int count, int axis);

#endif
