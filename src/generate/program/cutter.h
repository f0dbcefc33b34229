// What the files of the cut share: what lies in memory so far, and the ways to add a call.
#ifndef HONE_GENERATE_PROGRAM_CUTTER_H
#define HONE_GENERATE_PROGRAM_CUTTER_H

#include "generate/program/cut.h"
#include "generate/program/layout.h"
#include "generate/program/piece.h"

enum {
    MOST_GATES = 64,
    MOST_OUTPUTS = 12, // of one piece
    MOST_PASSED = 4,   // outputs of the task that a piece writes on the way to its last
    FURTHEST = 2048,   // nodes that are looked at after a piece's first
    // Work that is not stored has at most this many nodes, and reads this many buffers. Three such fit one piece.
    LONGEST_WORK = 160,
    MOST_READS = 16,
    COSTLY_WORK = 12, // operations
};

typedef struct {
    Buffer items[MOST_OUTPUTS];
    int count;
} Outputs;

typedef struct {
    Program *program;
    const Graph *graph;
    CutPolicy policy;
    Arena *trial;     // most of what is tried is thrown away
    NodeFacts *facts; // `uses` counts only those that no call has served yet
    Extractor extractor;
    int *work;     // by id: at least the nodes and buffers that computing it takes
    int *marks;    // by id: counts and flags of the walk under way, which clears them
    bool *written; // by tensor
    int unwritten;
    Error *error;
} Cutter;

static inline bool is_held(const Cutter *cutter, const Node *node) {
    return cutter->extractor.held[node->id];
}

static inline bool is_pending(const Cutter *cutter, const Node *node) {
    return cutter->facts[node->id].uses && !is_held(cutter, node);
}

// Whether it is an output of the task that no call has written yet.
static inline bool is_unwritten(const Cutter *cutter, const Node *node) {
    return cutter->facts[node->id].output && !cutter->written[cutter->facts[node->id].output - 1];
}

Buffer cutter_task_buffer(const Cutter *cutter, const Node *node, int tensor);
// Where the node would be stored: in the task's output if it has one.
Buffer cutter_buffer_for(const Cutter *cutter, const Node *node);
// Gives it the node's own order. If the task's output has another, it moves to the workspace.
void cutter_make_dense(Buffer *buffer);
Extract *cutter_extract_outputs(Cutter *cutter, const Outputs *outputs);
bool cutter_fuses(Cutter *cutter, const Outputs *outputs);
// Adds the node if one kernel can store it too, in its inherited layout or else in its own.
bool cutter_try_output(Cutter *cutter, Outputs *outputs, const Node *node);
Buffer *cutter_keep_buffer(Program *program, const Buffer *draft);
// Whether the work that is not stored behind the node has a function, or many operations.
bool cutter_is_costly(const Cutter *cutter, const Node *node, int *operations);
void cutter_clear_marks(Cutter *cutter, const Extract *part);
bool cutter_add_call(Cutter *cutter, const Outputs *outputs);
// Storing shared work may write some of the outputs on the way.
bool cutter_add_call_after_shared_work(Cutter *cutter, const Outputs *outputs);
// What nothing fuses goes to the plain generator.
bool cutter_store(Cutter *cutter, const Node *node);
// The task's outputs that are not yet written; none where they are too many for one piece.
Outputs cutter_remaining(const Cutter *cutter);
// With no outputs where not even `first` fuses.
Outputs cutter_choose_cut(Cutter *cutter, const Node *first);

// In cut_operands.c.
// The work behind the node's views and padding; null where that lies in memory.
const Node *cutter_work_behind(const Cutter *cutter, const Node *node);
// A convolution's kernel also reads rows that no one stride leads through, as a strided 1x1 convolution has them.
bool cutter_store_operands(Cutter *cutter, const Node *node);

// In cut_attention.c.
// Keys and values that go to a cache are read from there. If no kernel can do the work on its inputs, that is stored.
bool cut_attention(Cutter *cutter, const Node *scores, const Node *product);
// A scatter changes the task's tensor where it lies, if nothing else still needs the old values.
bool cut_scatter(Cutter *cutter, const Node *node);

// In cut_updates.c: writes the tensors that are updated in place, so that no old value is read once it is replaced.
bool cut_updates(Cutter *cutter);

#endif
