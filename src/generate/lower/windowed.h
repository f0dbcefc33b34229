// A graph as one convolution or pooling, with elementwise work before and after it.
//
// The last of its axes runs along a line of pixels, and the others number the lines. Its pipelines have a line as
// their row. Their levels are the pixels and their columns the channels, in all groups; a planar one has those two
// the other way round.
#ifndef HONE_GENERATE_LOWER_WINDOWED_H
#define HONE_GENERATE_LOWER_WINDOWED_H

#include "generate/lower/pipeline.h"
#include "task/graph/convolution.h"

// A product's right factor, which lies in memory.
typedef struct {
    int tensor; // -1 for a pooling
    int64_t offset, group_stride, column_stride, channel_stride, tap_strides[MOST_AXES];
} Weights;

typedef struct {
    Convolution shape; // whose groups, channels, columns and taps are fixed. A pooling's channels are groups of one
    const Pipeline *epilogue;
    bool is_planar; // the epilogue
    Weights weights;
    Type real; // of the sums
} Windowed;

// Null where the graph is not of this kind. Products that do not slide are taken too, if they have one group.
const Windowed *windowed_from_graph(Arena *arena, const Workload *workload);
// The same, where that is likely the best kernel in this language.
const Windowed *windowed_for(Arena *arena, const Workload *workload, Language language);
// The value of the source. With `by_output` each group has one channel, which is there once for each of its columns.
const Pipeline *windowed_source(const Windowed *windowed, bool planar, bool by_output);
// How many of a pipeline's loads do not read neighbours in memory.
int windowed_count_scattered(const Pipeline *pipeline);

static inline const WindowAxis *windowed_line(const Windowed *windowed) {
    return &windowed->shape.axes[windowed->shape.axis_count - 1];
}

// The lines of the result, and the taps of all axes but the last.
Size windowed_lines(const Windowed *windowed);
int64_t windowed_line_taps(const Windowed *windowed);
// The lines that follow one another and share their source.
Size windowed_plane_lines(const Windowed *windowed);
// Whether it is a pooling, or a convolution whose groups take or make too few channels for a GPU's product.
bool windowed_has_few_channels(const Windowed *windowed);

#endif
