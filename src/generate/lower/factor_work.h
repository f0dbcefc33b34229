// The work on a product's factor that a GPU's kernel does as it reads the factor.
#ifndef HONE_GENERATE_LOWER_FACTOR_WORK_H
#define HONE_GENERATE_LOWER_FACTOR_WORK_H

#include "generate/lower/product.h"

// Tensor cores keep sums of 8-bit floats in 14 bits, so kernels move them into f32 after this many terms.
enum { FP8_DEPTH = 128 };

// As product_find_factor. It fails where storing the factor first would be faster.
bool factor_find_work(Arena *arena, const Workload *workload, const Node *node, int side, const Shape *result,
                      Factor *factor);
// The left factor of a convolution, however often its work is repeated.
bool factor_find_windows(Arena *arena, const Workload *workload, const Node *node, Factor *factor);
// Where the work only copies aligned runs of 16 bytes, or puts zeros in their place, the load of those; otherwise null.
const Step *factor_copied_load(const Factor *factor, Type type);
// Whether so many blocks would each do the work on that side that it is better done once.
bool factor_work_repeats(const Shape *result, Size depth, int side);

// Where each element of the main load holds terms that lie far apart, such as the two halves of a row in its nibbles,
// an order that brings them into one run. Otherwise null.
const Access *factor_packed_order(Arena *arena, const Factor *factor);

// Whether the work only scales a tensor of 8-bit floats, by values that are constant over FP8_DEPTH terms. If so,
// `stored` is that tensor as a factor.
bool factor_scales_fp8(const Factor *factor, Factor *stored);

#endif
