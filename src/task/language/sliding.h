// Reads the arguments that say how a window slides, which convolutions and poolings share.
#ifndef HONE_TASK_LANGUAGE_SLIDING_H
#define HONE_TASK_LANGUAGE_SLIDING_H

#include "task/graph/window.h"
#include "task/language/function.h"

// The places of those arguments in a signature; 0 for one that it lacks.
typedef struct {
    int kernel_size, stride, padding, dilation;
} SlidingArguments;

// One integer of at least `least` for each of `rank` axes, from one for all or a list.
Shape call_per_axis(Call *call, int at, int rank, int64_t least);
// All but the counts. Without a stride the windows lie side by side.
Sliding call_sliding(Call *call, int rank, SlidingArguments at);
// Sets the count for an axis of that length, with `after` positions of padding behind it. With `rounds_up` the last
// window may reach past those, but does not begin in them.
void call_count_windows(Call *call, Slide *slide, Size length, Size after, bool rounds_up);
// The input with an axis for the batch, which it may lack, before those of the channels and of the windows.
const Node *call_batched_input(Call *call, int rank);
// Takes that axis off again.
Value call_batched_result(Call *call, int rank, const Node *result);

#endif
