// Finds the sliding windows behind a matrix product or a reduction, however they were written.
#ifndef HONE_TASK_GRAPH_CONVOLUTION_H
#define HONE_TASK_GRAPH_CONVOLUTION_H

#include "task/graph/access.h"

// A digit of the number of the result's row, a digit of the position on the inner axis, or one of each. Output o reads
// with tap t the source's element (start + o * stride + t * dilation) / spacing, if that is whole and from 0 to below
// `length`. Otherwise it reads padding, which adds nothing to the result.
typedef struct {
    Size outputs, taps;
    Size output_weight, tap_weight; // of the digits
    int64_t stride, dilation, spacing;
    Size start, length;
    Size pitch; // from an element to the next, in the source's flat order
    bool padded;
} WindowAxis;

typedef struct {
    const Node *node;           // OP_MATMUL or OP_REDUCE
    const Node *source;         // of its windows, behind the views and the padding
    Size offset;                // of the first element in that
    WindowAxis axes[MOST_AXES]; // the outermost in the result first
    int axis_count;
    Size channels, channel_pitch; // the lowest digit of a product's inner axis, unless that is a tap
    Size groups, group_pitch;     // a product's batches
    Size group_weight;            // in the node's flat order
    Size columns;                 // of a product; 1 for a reduction
    bool slides;                  // it is a convolution or a pooling, and no mere reshaping
} Convolution;

// False where the views are not of this form. An ordinary product has it too, and does not slide.
bool convolution_find(const Node *node, Convolution *found);
bool convolution_slides(const Node *node);
// At the timed sizes: the terms of all its sums that are no padding. With `transformed`, the multiplications that are
// left of them under Winograd's F(4, 3).
double convolution_count_terms(const Convolution *convolution, bool transformed);

// In a group, of the source or of the result. A pooling has one.
static inline bool convolution_has_few_channels(const Convolution *convolution) {
    return MIN(convolution->channels.hint, convolution->columns.hint) < 8;
}

static inline bool window_suits_winograd(const WindowAxis *axis) {
    return size_is(axis->taps, 3) && axis->stride == 1 && axis->dilation == 1 && axis->spacing == 1;
}

// The last position that is read, before it is divided by the spacing.
static inline Size window_reach(const WindowAxis *axis) {
    return size_add(axis->start, size_add(size_times(size_plus(axis->outputs, -1), axis->stride),
                                          size_times(size_plus(axis->taps, -1), axis->dilation)));
}

#endif
