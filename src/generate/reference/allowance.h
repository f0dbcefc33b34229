// Evaluates a graph in f64, and beside each value a bound on how far an honest kernel of the declared precision
// can be from it. docs/correctness.md states the rule.
#ifndef HONE_GENERATE_REFERENCE_ALLOWANCE_H
#define HONE_GENERATE_REFERENCE_ALLOWANCE_H

#include "task/task.h"

// Covers the second-order terms that the error bounds leave out.
#define ALLOWANCE_MARGIN 1.25

typedef struct {
    const Node *value;
    const Node *error; // f64; null where the value is exact; infinite or NaN where nothing can be said
    bool stepped;      // it follows a step or a comparison of something inexact
    bool infinite;     // an infinite constant can reach it, or a term that a kernel may leave out
    bool may_be_nan;   // where its error is unbounded, a kernel may have NaN and not just an infinity
    bool raw;          // a drawn input, or a sum or difference of those
    double terms;      // of a sum or matrix product that it is, apart from factors and addends; otherwise 0
} Estimate;

// Builds in `graph`, and returns an estimate for each node of the workload's own graph. `pattern` is an i64 scalar.
// With `follows_calls` the inputs are what earlier calls of a program wrote, and were not drawn by that pattern.
// A value that is NaN or infinite has a finite error where every honest kernel gives that same value.
const Estimate *allowance_estimate(Graph *graph, const Workload *workload, const Node *pattern, bool follows_calls);

#endif
