#include "generate/generator.h"

#include "generate/any_size.h"
#include "task/dynamic.h"

const Generator *const generators[] = {&plain_generator,        &matvec_generator, &wgmma_generator,
                                       &matmul_generator,       &scan_generator,   &columns_generator,
                                       &rows_generator,         &stages_generator, &late_stages_generator,
                                       &early_stages_generator, &split_generator,  NULL};

bool generator_run(Arena *arena, const Generator *generator, const Workload *workload, const DeviceLimits *limits,
                   const Kernel **kernel, Error *error) {
    const char *source = !workload->graph                ? NULL
                         : workload_is_dynamic(workload) ? generate_for_any_size(arena, generator, workload, limits)
                                                         : generator->generate(arena, workload, limits);
    const Task *task = workload->task;
    if (!source && workload->graph && generator == &plain_generator &&
        !(task->kernel && task->kernel->language == limits->language))
        return FAIL_AT(error, yaml_get(task->root, "dynamic")->key_place,
                       "the generators cannot follow how `compute` uses the dynamic sizes. Shapes may be sums and "
                       "products of them, and constants also their powers and roots; the range's step can make a "
                       "division exact");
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
