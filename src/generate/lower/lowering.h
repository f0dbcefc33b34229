// Follows a node back, with its position as an access, and adds the steps that give its value to a pipeline.
// An access's variables are the ids of steps, so the row is 0, the column 1 and the level 2.
#ifndef HONE_GENERATE_LOWER_LOWERING_H
#define HONE_GENERATE_LOWER_LOWERING_H

#include "generate/lower/pipeline.h"

typedef struct Visit Visit;

typedef struct {
    Pipeline *pipeline;
    Visit *visits;
    int visit_count, depth;
    const Step *guard; // null, or whether what is being lowered has any elements when the kernel runs
} Lowering;

// Null where it cannot be done.
const Step *lower(Lowering *lowering, const Node *node, const Access *access);
// In a tensor with an element for each of the pipeline's positions; or unless `whole`, with its axis folded away.
Access dense_access(const Pipeline *pipeline, bool whole);
// Adds up the terms that vary with the column, or the others with the offset. `sum` stays null where there are none.
bool sum_terms(Pipeline *pipeline, const Access *access, bool varying, const Step **sum);

#endif
