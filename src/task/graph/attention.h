// Finds attention in a graph: a product whose left factor comes from a softmax of another product.
#ifndef HONE_TASK_GRAPH_ATTENTION_H
#define HONE_TASK_GRAPH_ATTENTION_H

#include "task/graph/graph.h"

// The product that gives the scores, where `node` is the one that weighs the values; otherwise null. This looks only at
// the kinds of operation between the two, so a kernel may still be unable to fuse them.
const Node *attention_scores(const Node *node);
// For a product: what those scores have become when their peak is subtracted; or null.
const Node *attention_masked_scores(const Node *node);
// For such a `node`: another product that its weights depend on outside their exponential, as in a backward pass; or
// null.
const Node *attention_second_product(const Node *node);
// For such a `node`: whether what is subtracted from the scores is given, and is no reduction of them.
bool attention_is_centred(const Node *node);

#endif
