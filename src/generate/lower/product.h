// A graph as one matrix product of floats or of short integers, with elementwise work after it, and perhaps before it.
#ifndef HONE_GENERATE_LOWER_PRODUCT_H
#define HONE_GENERATE_LOWER_PRODUCT_H

#include "generate/lower/pipeline.h"

// Element (batch, i, k) of a tensor is at offset + batch * batch_stride + i * outer_stride + k * depth_stride, where i
// is the result's row for `a`, and its column for `b`. Strides may be zero or negative. That of an axis of size 1 is 0.
typedef struct {
    int tensor; // an input that is no output
    Size offset, batch_stride, outer_stride, depth_stride;

    const Access
        *batch_digits; // null, or more terms of the position, where one stride does not lead from batch to batch
    // Null, or the work that gives the factor. The position is then that of its main load, and of use only for
    // prefetching. The pipeline's columns run along the inner axis if `work_along`, and otherwise its levels do.
    const Pipeline *work;
    bool work_along;
    bool slides; // its work reads the windows of a convolution, which are never to be laid out
    int packing; // 0; or about how many steps along the inner axis one element of that load serves
} Factor;

typedef struct {
    Size batches, m, n, k;
    Type type; // of both factors; if an integer, their values have up to 16 bits, or on a GPU their tensors 8
    bool tf32; // they are f32, and tensor cores may cut them
    Factor a, b;
    // It has one pass, and every store is whole: a dense [batches, m, n], unless it has a `start`.
    const Pipeline *epilogue;
    // On the CPU, several products of one shape may share `a`. Their right factors differ only in their tensors: where
    // the first reads tensor i, each reads tensors[its number][i].
    int count;
    const int *tensors[MOST_PRODUCTS];
} Product;

// The elements of the result.
static inline Size product_outputs(const Product *product) {
    return size_multiply(product->batches, size_multiply(product->m, product->n));
}

// What a factor is a view of, or else itself; for widened 8-bit integers, and on a GPU for scaled 8-bit floats, what
// those are made from.
const Node *product_factor_source(const Node *factor, Language language);
// Null where the graph is not of this kind, or is more than kernels in that language take.
const Product *product_from_graph(Arena *arena, const Workload *workload, Language language);
// A factor as a pipeline, whose columns run `along` the inner axis or across it; or null. `order` is null, or the
// position on that axis as digits of the variable 0, which then take the place of the column or the level.
const Pipeline *product_lower_factor(Arena *arena, const Workload *workload, const Node *node, int side, bool along,
                                     const Access *order);
// The same for a factor of the first product, in its own order.
const Pipeline *product_lines(const Product *product, int side, bool along);
// Whether such a kernel can read the node as the factor `side` (0 or 1) of a product that has the shape `result`.
bool product_find_factor(Arena *arena, const Workload *workload, Language language, const Node *node, int side,
                         const Shape *result, Factor *factor);

#endif
