// Writes some of a pipeline's steps as a function of one position, for kernels that have their own loops.
#ifndef HONE_GENERATE_CPU_VECTOR_FUNCTION_H
#define HONE_GENERATE_CPU_VECTOR_FUNCTION_H

#include "generate/cpu/vector.h"

typedef struct {
    const Pipeline *pipeline;
    const char *row, *level, *column; // the parameters that give the position
    const char *given[MOST_STEPS];    // by id: null, or the code for a value that the function does not compute
    bool needed[MOST_STEPS];
    Text end; // its last statements
} VectorFunction;

// The types of a kernel that sums in `real`, and whose operands have `per_lane` terms in a lane.
void vector_function_add_types(Text *code, const Pipeline *pipeline, Type real, int per_lane);
// The function will compute this step, which may be null.
void vector_function_need(VectorFunction *function, const Step *step);
// Ends it with the pipeline's stores, each from its `start`.
void vector_function_store(VectorFunction *function);
// It takes the dynamic sizes, the tensors and then `parameters`. Those have `count`, if it loads or stores.
void vector_function_add(Text *code, const VectorFunction *function, const char *type, const char *name,
                         const char *parameters);

#endif
