// Changes to a part of a tensor. The part is given as positions, which are picked from all of the tensor's as its
// elements would be.
#ifndef HONE_TASK_GRAPH_SCATTER_H
#define HONE_TASK_GRAPH_SCATTER_H

#include "task/graph/graph.h"

// Where each element of `x` lies, for scatter_into.
const Node *scatter_positions(Graph *graph, const Node *x);
// `x` with `values` at `positions`, which have one shape. `fold` is FOLD_LAST or FOLD_SUM. Two positions may be equal
// only if they differ in no coordinate but `axis`, which is -1 if none are.
const Node *scatter_into(Graph *graph, const Node *x, const Node *positions, const Node *values, Fold fold, int axis);
// What the node was before any scatters that made it.
const Node *scatter_origin(const Node *node);

#endif
