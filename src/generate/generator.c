#include "generate/generator.h"

const Generator *const generators[] = {&plain_generator,        &matvec_generator, &wgmma_generator,
                                       &matmul_generator,       &scan_generator,   &columns_generator,
                                       &rows_generator,         &stages_generator, &late_stages_generator,
                                       &early_stages_generator, &split_generator,  NULL};

bool generator_run(Arena *arena, const Generator *generator, const Workload *workload, const DeviceLimits *limits,
                   const Kernel **kernel, Error *error) {
    const char *source = workload->graph ? generator->generate(arena, workload, limits) : NULL;
    *kernel = source ? kernel_from_text(arena, generator->name, limits->language, source, error) : NULL;
    return *kernel || !source;
}

const char *generator_title(Arena *arena, const Workload *workload) {
    char *title = arena_format(arena, "%.80s%s%s", workload->task->name, *workload->label ? ", " : "", workload->label);
    // The name is the user's text, and must stay within a comment.
    for (char *at = title; *at; at++)
        if (!is_name_part(*at) && !strchr(" ,=.+-", *at))
            *at = '_';
    return title;
}
