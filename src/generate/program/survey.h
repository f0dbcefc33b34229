// What the cut needs to know of each node of a graph, found in one pass.
#ifndef HONE_GENERATE_PROGRAM_SURVEY_H
#define HONE_GENERATE_PROGRAM_SURVEY_H

#include "task/task.h"

typedef struct {
    const Node *product;   // the first that has it, or a view of it, as a factor; or null
    const Node *attention; // null, or the last product of an attention whose scores it is, or follows from
    const Node *fold;     // the first reduction of it, or of work on it element by element, that is no pooling; or null
    int uses;             // by live nodes, and as a result
    int output;           // the number plus one of an output that has just its elements and is no input; otherwise 0
    int order[MOST_AXES]; // where it is an output: the layout that it has there
    const Node *shown;    // null, or the output that one of its uses only leads to: itself, or what it is a view of
    bool only_shows;      // it is a view with no use but that
    int update;           // the number plus one of the tensor that it, a scatter, is a later state of; otherwise 0
    Type stored;          // the type that it would be stored in
    bool constant;        // it follows from constant inputs and numbers alone, and is part of work on such inputs
    bool prepared;        // it is constant, is read at each call, and is worth working out ahead
    bool broadcast;       // a view repeats it many times
    bool has_windows;     // a convolution or a pooling slides over it
    bool is_window;       // it is padding or a view between such a node and the convolution or pooling; or a scatter's
                          // positions
    bool nonnegative;     // it is a float that is never below zero, on inputs within their domains
} NodeFacts;

// By id.
NodeFacts *survey_nodes(Arena *arena, const Workload *workload, Language language);
// What is best stored of a product's factor: on the CPU its codes, if it is quantized; or else its source.
const Node *survey_stored_factor(const Node *factor, Language language);

#endif
