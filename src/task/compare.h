// An output's `compare`: what is applied to it on both sides first, where its order or its length is free.
#ifndef HONE_TASK_COMPARE_H
#define HONE_TASK_COMPARE_H

#include "task/task.h"

typedef struct {
    long double value; // which holds any i64
    double allowed;
} Element;

typedef struct {
    Shape shape;
    Element *elements; // null while only shapes are followed
} Compared;

// The outputs of a candidate, or the answers.
typedef struct {
    Arena *arena;
    const Workload *workload;
    Element *(*fetch)(void *context, Arena *arena, int tensor);
    void *context;
    Error *error;
} CompareSide;

bool compare_apply(const CompareSide *side, const Expr *expr, Compared *result);
// Finds the mistakes in an output's expression, with no data.
bool compare_check(Arena *arena, const Workload *workload, const Tensor *output, Error *error);

#endif
