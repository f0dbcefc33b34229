#include "generate/emit/window_code.h"

#include <inttypes.h>

#define FILE_NAME "window_code.c"

static const char *spell_axes(Arena *arena, const Windowed *windowed) {
    Text code = text_start(arena);
    for (int i = windowed->shape.axis_count - 2; i >= 0; i--) {
        const WindowAxis *axis = &windowed->shape.axes[i];
        const Slot slots[] = {{"start", spell_size(arena, axis->start)},
                              {"outputs", spell_divisor(arena, axis->outputs)},
                              {"stride", spell_integer(arena, axis->stride)},
                              {"taps", spell_integer(arena, axis->taps.hint)},
                              {"dilation", spell_integer(arena, axis->dilation)},
                              {"padded", spell_integer(arena, axis->padded)},
                              {"spacing", spell_integer(arena, axis->spacing)},
                              {"length", spell_size(arena, axis->length)},
                              {0}};
        template_add(&code, FILE_NAME, "axis", slots);
        if (i)
            template_add(&code, FILE_NAME, "next_axis", slots);
    }
    return code.data;
}

void window_code_add_sizes(Text *code, const Windowed *windowed) {
    Arena *arena = code->arena;
    const Convolution *shape = &windowed->shape;
    const WindowAxis *line = windowed_line(windowed);
    Size source_lines = size_of(1);
    for (const WindowAxis *axis = shape->axes; axis < line; axis++)
        source_lines = size_multiply(source_lines, axis->length);
    TEMPLATE_ADD(code, FILE_NAME, "sizes", {"groups", spell_integer(arena, shape->groups.hint)},
                 {"channels", spell_integer(arena, shape->channels.hint)},
                 {"columns", spell_integer(arena, shape->columns.hint)},
                 {"lines", spell_size(arena, windowed_lines(windowed))}, {"width", spell_size(arena, line->outputs)},
                 {"source_lines", spell_size(arena, source_lines)}, {"source_width", spell_size(arena, line->length)},
                 {"line_taps", spell_integer(arena, windowed_line_taps(windowed))},
                 {"taps", spell_integer(arena, line->taps.hint)}, {"start", spell_integer(arena, line->start.hint)},
                 {"stride", spell_integer(arena, line->stride)}, {"dilation", spell_integer(arena, line->dilation)},
                 {"spacing", spell_integer(arena, line->spacing)}, {"axes", spell_axes(arena, windowed)});
}

void window_code_add_weights(Text *code, const Windowed *windowed) {
    const Convolution *shape = &windowed->shape;
    const Weights *weights = &windowed->weights;
    Text position = text_start(code->arena);
    text_format(&position, "%" PRId64 " + channel * %" PRId64, weights->offset, weights->channel_stride);
    if (size_is(shape->groups, 1) || weights->group_stride == shape->columns.hint * weights->column_stride)
        text_format(&position, " + column * %" PRId64, weights->column_stride);
    else
        text_format(&position, " + column / COLUMNS * %" PRId64 " + column %% COLUMNS * %" PRId64,
                    weights->group_stride, weights->column_stride);
    int64_t weight = 1;
    for (int i = shape->axis_count - 1; i >= 0; weight *= shape->axes[i--].taps.hint)
        if (shape->axes[i].taps.hint > 1)
            text_format(&position, " + tap / %" PRId64 " %% %" PRId64 " * %" PRId64, weight, shape->axes[i].taps.hint,
                        weights->tap_strides[i]);
    TEMPLATE_ADD(code, FILE_NAME, "weights", {"element", storage_name(windowed_weights(windowed)->type)},
                 {"position", position.data});
}
