// A graph as one scatter, with elementwise work on what it changes and on its values.
#ifndef HONE_GENERATE_LOWER_SCATTER_H
#define HONE_GENERATE_LOWER_SCATTER_H

#include "generate/lower/pipeline.h"

// Each pipeline has one store, with a `start`.
typedef struct {
    const Pipeline *copy;   // of the old values; null where the tensor is updated in place
    const Pipeline *update; // only positions of one row and column can be equal, so its levels must be taken in order
} Scatter;

// Null where the graph is not of this kind.
const Scatter *scatter_from_graph(Arena *arena, const Workload *workload);

#endif
