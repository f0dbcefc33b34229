// Fills the GPU's template for pooling, and for convolutions whose groups are too small for a product's tiles.
#include "generate/emit/window_code.h"
#include "generate/gpu/gpu_pipeline.h"
#include "generate/writers.h"

#include <inttypes.h>

#define FILE_NAME "depthwise_gpu.cu"

enum { MOST_UNROLLED_TAPS = 11, THREADS_FOR_A_UNIT = 512 };

static bool multiplies(const Windowed *windowed) {
    return windowed->weights.tensor >= 0;
}

// Every live step, and then `end`.
static void add_function(Text *code, const Pipeline *pipeline, Language language, bool is_planar, const char *name,
                         const char *end) {
    Arena *arena = code->arena;
    const bool finishes = pipeline->product;
    Text steps = text_start(arena);
    for (int id = 0; id < pipeline->step_count; id++) {
        const Step *step = pipeline->steps[id];
        if (!step_is_literal(step) && (step->live || (finishes && step->kind == STEP_COLUMN)))
            text_format(&steps, "const %s %s = %s;\n", working_name(step->type), step_name(arena, step),
                        step->kind == STEP_ROW       ? "line"
                        : step->kind == STEP_PRODUCT ? "sum"
                        : step->kind > STEP_LEVEL
                            ? step_spell(pipeline, &(Speller){arena, language, .fast = true}, step, "", step_name)
                        : (step->kind == STEP_COLUMN) == is_planar ? "x"
                                                                   : "channel");
    }
    text_add(&steps, end);
    TEMPLATE_ADD(code, FILE_NAME, "function", {"type", finishes ? "void" : "Real"}, {"name", name},
                 {"more", finishes ? "Real sum," : ""}, {"steps", steps.data});
}

static const char *spell_stores(const Pipeline *epilogue) {
    Arena *arena = epilogue->arena;
    Text code = text_start(arena);
    for (const Store *store = epilogue->stores; store < epilogue->stores + epilogue->store_count; store++) {
        const Tensor *tensor = &epilogue->workload->tensors[store->tensor];
        text_format(&code, "%s[(i64)%s + %s] = %s;\n", tensor_variable(arena, tensor), step_name(arena, store->start),
                    step_name(arena, epilogue->steps[STEP_COLUMN]),
                    spell_store(arena, tensor->type, step_name(arena, store->value)));
    }
    return code.data;
}

static bool is_read(const Pipeline *pipeline, int tensor) {
    for (int id = 0; id < pipeline->step_count; id++)
        if (pipeline->steps[id]->live && pipeline->steps[id]->kind == STEP_LOAD &&
            pipeline->steps[id]->tensor == tensor)
            return true;
    return false;
}

typedef struct {
    Text arguments, variables, parameters;
} TensorLists;

static TensorLists list_tensors(const Windowed *windowed, const Pipeline *source, Language language) {
    Arena *arena = source->arena;
    TensorLists lists = {text_start(arena), text_start(arena), text_start(arena)};
    for (int i = 0; i < source->workload->tensor_count; i++) {
        const Tensor *tensor = &source->workload->tensors[i];
        if (!tensor->is_output && !is_read(source, i) && !is_read(windowed->epilogue, i))
            continue;
        const char *comma = lists.arguments.length ? ", " : "";
        text_format(&lists.arguments, "%s%s", comma, tensor->name);
        text_format(&lists.variables, "%s%s", comma, tensor_variable(arena, tensor));
        text_format(&lists.parameters, "%s%s", comma, tensor_parameter(arena, language, tensor));
    }
    return lists;
}

static const char *spell_packing(Arena *arena, const Windowed *windowed) {
    const Convolution *shape = &windowed->shape;
    Text text = text_start(arena);
    if (!multiplies(windowed)) {
        template_add(&text, FILE_NAME, "unweighted", NULL);
        return text.data;
    }
    const int64_t count = node_count(shape->node->from[1]);
    TEMPLATE_ADD(&text, FILE_NAME, windowed_weights(windowed)->constant ? "prepared" : "unprepared",
                 {"type", working_name(windowed->real)}, {"count", spell_integer(arena, count)},
                 {"tensor", windowed_weights(windowed)->name},
                 {"grid", spell_integer(arena, MIN(ceil_div(count, 64), 1 << 20))});
    return text.data;
}

// The largest tile that leaves threads for the whole card.
static void write_header(Text *header, const Windowed *windowed, const DeviceLimits *limits, const char *arguments) {
    Arena *arena = header->arena;
    const Convolution *shape = &windowed->shape;
    const WindowAxis *line = windowed_line(windowed);
    const int most_deep = (int)greatest_common_divisor(shape->columns.hint, 8),
              most_tile = gpu_power_for(size_most(line->outputs), 8);
    int deep = MIN(most_deep, 4), tile = MIN(gpu_power_for(line->outputs.hint, 8), windowed->is_planar ? 2
                                                                                   : deep > 1          ? 8
                                                                                                       : 4);
    while (tile * deep > 1 && node_count(shape->node) / (tile * deep) < (int64_t)THREADS_FOR_A_UNIT * limits->units)
        *(tile >= deep ? &tile : &deep) /= 2;
    TEMPLATE_ADD(
        header, FILE_NAME, "header", {"packing", spell_packing(arena, windowed)},
        {"arguments",
         arena_format(arena, "$size_arguments, %s%s", arguments, multiplies(windowed) ? ", _weights" : "")},
        {"lines", size_expression(arena, windowed_lines(windowed))}, {"width", size_expression(arena, line->outputs)},
        {"columns", spell_integer(arena, shape->groups.hint * shape->columns.hint)},
        {"blocks", gpu_powers_of_two(arena, MIN(64, limits->most_threads), MIN(256, limits->most_threads))},
        {"tiles", gpu_powers_of_two(arena, 1, most_tile)}, {"deep", gpu_powers_of_two(arena, 1, most_deep)},
        {"guess", arena_format(arena, "BLOCK: %d, TILE: %d, DEEP: %d", MIN(128, limits->most_threads), tile, deep)},
        {"title", generator_title(arena, windowed->epilogue->workload)},
        {"what", multiplies(windowed) ? "a convolution with few channels in a group" : "pooling"},
        {"neighbours", windowed->is_planar ? "pixels" : "channels"});
}

const char *depthwise_for_gpu(const Windowed *windowed, const DeviceLimits *limits) {
    Arena *arena = windowed->epilogue->arena;
    const Language language = limits->language;
    const Pipeline *by_pixel = windowed_source(windowed, false, false),
                   *source = by_pixel ? by_pixel : windowed_source(windowed, true, false);
    if (!windowed_has_few_channels(windowed))
        return NULL;
    const TensorLists lists = list_tensors(windowed, source, language);
    const Fold fold = multiplies(windowed) ? FOLD_SUM : windowed->shape.node->fold;
    Text header = text_start(arena), code = text_start(arena);
    write_header(&header, windowed, limits, lists.arguments.data);
    window_code_add_sizes(&code, windowed);
    TEMPLATE_ADD(&code, FILE_NAME, "types", {"tensors", lists.variables.data}, {"parameters", lists.parameters.data},
                 {"real", working_name(windowed->real)});
    if (multiplies(windowed)) {
        window_code_add_weights(&code, windowed);
        TEMPLATE_ADD(
            &code, FILE_NAME, "pack",
            {"value",
             spell_load(arena, windowed_weights(windowed)->type,
                        "*weight_at(from, i % ALL_COLUMNS, i / ALL_COLUMNS % CHANNELS, i / ALL_COLUMNS / CHANNELS)")});
    }
    add_function(&code, source, language, !by_pixel, "read_source",
                 arena_format(arena, "return %s;\n", step_name(arena, source->stores->value)));
    add_function(&code, windowed->epilogue, language, windowed->is_planar, "finish", spell_stores(windowed->epilogue));
    TEMPLATE_ADD(&code, FILE_NAME, "kernel",
                 {"value", multiplies(windowed) ? "total + value * weight"
                                                : spell_fold(&(Speller){arena, language, .fast = true}, fold,
                                                             windowed->real, "total", "value")},
                 {"plane_lines", spell_divisor(arena, windowed_plane_lines(windowed))},
                 {"weights", multiplies(windowed) ? ", GLOBAL const Real *__restrict__ weights" : ""},
                 {"is_planar", spell_integer(arena, windowed->is_planar)},
                 {"neutral", spell_identity(arena, fold, windowed->real)},
                 {"tap_loop",
                  windowed_line(windowed)->taps.hint <= MOST_UNROLLED_TAPS && !limits->is_host ? "UNROLLED" : "ROLLED"},
                 {"weight", multiplies(windowed)
                                ? "weights[((i64)(line_tap * TAPS + tap) * CHANNELS + k) * ALL_COLUMNS + column + c]"
                                : "0"});
    return arena_format(arena, "%s%s%s", header.data, template_library(arena, language, code.data), code.data);
}
