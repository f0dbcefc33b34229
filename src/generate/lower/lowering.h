// Follows a node back, with its position as an access, and adds the steps that give its value to a pipeline.
// An access's variables are the ids of steps, so the row is 0, the column 1 and the level 2.
#ifndef HONE_GENERATE_LOWER_LOWERING_H
#define HONE_GENERATE_LOWER_LOWERING_H

#include "generate/lower/pipeline.h"

typedef struct Visit Visit;

typedef struct Lowering {
    Pipeline *pipeline;
    Visit *visits;
    int visit_count, depth;
    const Step *guard; // null, or whether what is being lowered has any elements when the kernel runs
    // Null, or what lowers products and reductions in place of the usual.
    const Step *(*lower_total)(struct Lowering *lowering, const Node *node, const Access *access);
} Lowering;

// Null where it cannot be done.
const Step *lower(Lowering *lowering, const Node *node, const Access *access);
const Step *lower_product(Pipeline *pipeline, const Node *node, const Access *access);
// In a tensor with an element for each of the pipeline's positions; or unless `whole`, with its axis folded away.
Access dense_access(const Pipeline *pipeline, bool whole);
// Adds up the terms that vary with the column, or the others with the offset. `sum` stays null where there are none.
bool sum_terms(Pipeline *pipeline, const Access *access, bool varying, const Step **sum);

// These are in pipeline_build.c. A compiler folds constant steps of a level of 64 bits into addresses.
Pipeline *pipeline_start(Arena *arena, const Workload *workload, PipelineKind kind, Grid grid, bool has_wide_levels);
// Finds the passes, and which of them need each step.
bool pipeline_schedule(Pipeline *pipeline);
// Completes an epilogue of `node`, as pipeline_after does.
bool pipeline_add_stores(Lowering *lowering, const Node *node, const Access *own);

#endif
