// Fills the CPU's template for a scatter.
#include "generate/cpu/vector_function.h"
#include "generate/writers.h"

#define FILE_NAME "scatter_cpu.c"

static void add_pass(Text *code, const Pipeline *pipeline, const char *name) {
    Arena *arena = code->arena;
    VectorFunction function = {pipeline, "line", "level", "at", .end = text_start(arena)};
    vector_function_store(&function);
    vector_function_add(code, &function, "void", arena_format(arena, "%s_vector", name),
                        "i64 line, i64 level, i64 at, int count");
    TEMPLATE_ADD(code, FILE_NAME, "pass", {"part", arena_format(arena, "%s_part", name)},
                 {"vector", arena_format(arena, "%s_vector", name)}, {"rows", spell_size(arena, pipeline->rows)},
                 {"levels", spell_size(arena, pipeline->levels)}, {"columns", spell_size(arena, pipeline->columns)});
}

const char *scatter_for_cpu(const Scatter *scatter, const DeviceLimits *limits) {
    const Pipeline *update = scatter->update, *largest = scatter->copy ? scatter->copy : update;
    Arena *arena = update->arena;
    const Size elements = size_multiply(largest->rows, size_multiply(largest->levels, largest->columns));
    int threads;
    const char *counts =
        vector_threads(arena, limits, INT32_MAX, MIN(size_most(elements), MOST_ELEMENTS) * 8, &threads);
    Text header = text_start(arena), code = text_start(arena);
    TEMPLATE_ADD(&header, FILE_NAME, "header", {"arguments", pipeline_arguments(update)}, {"threads", counts},
                 {"guess", spell_integer(arena, threads)}, {"title", generator_title(arena, update->workload)},
                 {"lanes", spell_integer(arena, MIN(vector_lanes(update, limits), vector_lanes(largest, limits)))});
    text_add(&code, vector_types(update, ""));
    if (scatter->copy)
        add_pass(&code, scatter->copy, "copy");
    add_pass(&code, update, "update");
    TEMPLATE_ADD(&code, FILE_NAME, "kernel", {"parameters", pipeline_parameters(update, LANGUAGE_C)},
                 {"copies", spell_integer(arena, scatter->copy != NULL)});
    return vector_source(&header, &code);
}
