// Fills the GPU's template for a scatter.
#include "generate/gpu/scalar_function.h"
#include "generate/writers.h"

#define FILE_NAME "scatter_gpu.cu"

static void add_pass(Text *code, Text *launches, const Pipeline *pipeline, Language language, const char *name,
                     const char *arguments) {
    Arena *arena = code->arena;
    const char *element = arena_format(arena, "%s_element", name);
    const Size threads = size_multiply(pipeline->rows, pipeline->columns);
    ScalarFunction function = scalar_function_start(pipeline, "line", "level", "at");
    scalar_function_store(&function);
    scalar_function_add(code, &function, language, "void", element, "i64 line, i64 level, i64 at");
    TEMPLATE_ADD(code, FILE_NAME, "pass", {"name", name}, {"element", element}, {"threads", spell_size(arena, threads)},
                 {"levels", spell_size(arena, pipeline->levels)}, {"columns", spell_divisor(arena, pipeline->columns)});
    text_format(launches,
                "  - entry: %s\n    args: %s\n    grid: min(ceil_div(%s, BLOCK), 1 << 20)\n    block: BLOCK\n", name,
                arguments, size_expression(arena, threads));
}

const char *scatter_for_gpu(const Scatter *scatter, const DeviceLimits *limits) {
    Arena *arena = scatter->update->arena;
    Text header = text_start(arena), code = text_start(arena), launches = text_start(arena);
    const char *arguments = scalar_function_add_tensors(
        &code, (const Pipeline *[]){scatter->update, scatter->copy, NULL}, limits->language);
    if (scatter->copy)
        add_pass(&code, &launches, scatter->copy, limits->language, "copy_old", arguments);
    add_pass(&code, &launches, scatter->update, limits->language, "update", arguments);
    TEMPLATE_ADD(&header, FILE_NAME, "header", {"launches", launches.data},
                 {"block", spell_integer(arena, MIN(limits->most_threads, 128))},
                 {"title", generator_title(arena, scatter->update->workload)});
    return arena_format(arena, "%s%s%s", header.data, template_library(arena, limits->language, code.data), code.data);
}
