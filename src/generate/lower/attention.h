// A graph as attention: a product, elementwise work on its scores, a softmax along the keys, and a product with the
// values. Elementwise work may come before and after. In all its pipelines a row is one head of one sequence.
//
// Each gradient of attention has this form too. Its weights need no softmax, since their log-sum-exp is given, and they
// may depend on a second product.
#ifndef HONE_GENERATE_LOWER_ATTENTION_H
#define HONE_GENERATE_LOWER_ATTENTION_H

#include "generate/lower/masking.h"

// The queries, the keys or the values.
typedef struct {
    const Pipeline
        *pipeline; // its levels are the positions and its columns the features; or if `is_turned`, the reverse
    bool is_turned;
    const Step *plain; // its value, if that is a mere load of neighbours; otherwise null
} AttentionInput;

typedef struct {
    Size heads, queries, keys, depth, width; // the last two are the features of a key and of a value
    int64_t group;                           // each aligned run of so many heads has the same keys and values
    Type real;                               // of the sums
    Type operand;                            // a 16-bit float to which all four factors may be rounded; or else `real`
    AttentionInput q, k, v;
    bool has_softmax;                  // without one, `score` is itself what meets the values
    const Step *second;                // null, or the second product as a step of the scores
    AttentionInput second_q, second_k; // its factors
    Size second_depth;

    const Pipeline *scores;     // its levels are the queries and its columns the keys
    const Step *score, *weight; // x; and null, or what multiplies exp(x - m) before it meets the values
    Masking masking;
    // Its levels are the queries and its columns the features. Its product is the sum of exp(x - m) times the values.
    const Pipeline *epilogue;
    const Step *peak, *total; // given to it: m, and the sum of exp(x - m)
} Attention;

// Null where the graph is not of this kind, or is more than kernels in that language take.
const Attention *attention_from_graph(Arena *arena, const Workload *workload, Language language);

#endif
