// The trusted worker: it holds the answers and compares. No candidate runs in it, and no answer leaves it
// but for the one element that a rejection quotes.
#ifndef HONE_JUDGE_REFEREE_H
#define HONE_JUDGE_REFEREE_H

#include "judge/stage.h"

// An output with fewer elements says little of its own scale.
enum { FEW_ELEMENTS = 32 };

// What a comparison found, over all outputs. The mismatch is of the first output that has one.
typedef struct {
    Mismatch worst;
    int output;
    int64_t lengths[2]; // with `compare`, the elements that it leaves of the candidate's output and of the answer
    int64_t poisoned;   // wrong elements of that output that were never written
    int undefined_in;   // an output whose answer holds NaN, or -1
    int64_t undefined;  // how many
    bool zeros_pass[MOST_TENSORS];
} Comparison;

typedef struct {
    Setting *setting;
    Stage *stage;
    Compiled answers;
    Job comparisons;
    int answers_program, comparisons_program;
    Spot answer[MOST_TENSORS], tolerance[MOST_TENSORS], inbox[MOST_TENSORS], scale[MOST_TENSORS];
    SharedHandle handles[MOST_TENSORS];
    bool shared[MOST_TENSORS];
    double least_scale[PATTERN_COUNT][MOST_TENSORS];
    uint64_t checksums[MOST_TENSORS]; // of the inputs
    bool solved;
    Draw draw; // that the answers are for
} Referee;

// Plans the reference, so that its needs can be weighed, and starts nothing.
bool referee_plan(Referee *referee, Setting *setting, int64_t scratch_limit, Error *error);
// The memory that it will take.
int64_t referee_bytes(const Referee *referee);
bool referee_start(Referee *referee, Error *error);
// Takes one that was never started.
void referee_stop(Referee *referee);

// Computes the answers: from the graph, or from the outputs in the first set of `oracle`, which has just run on
// these inputs.
bool referee_solve(Referee *referee, Draw draw, Stage *oracle, Error *error);
// Brings a set's outputs over. They can then be compared, with the answers of any draw.
void referee_receive(Referee *referee, Stage *stage, int set);
bool referee_compare(Referee *referee, int poison, Comparison *comparison, Error *error);
// Its part for an output with `compare`, which is done on the host.
bool referee_compare_through(Referee *referee, int output, Comparison *comparison, Error *error);

#endif
