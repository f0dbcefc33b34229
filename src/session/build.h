// Builds a task as a program that can be called at once: cut, compiled piece by piece, and checked by sample.
#ifndef HONE_SESSION_BUILD_H
#define HONE_SESSION_BUILD_H

#include "export/export.h"
#include "generate/program/chain.h"
#include "judge/judge.h"

typedef struct {
    Arena *arena;
    Toolkit *toolkit;
    JudgeOptions judge;
    const Workload *workload;
    Program *program;
    Chains chains;         // of the guesses
    bool *is_recorded;     // by piece: its kernel is a winner from the tunings file or a search, and so is certified
    bool in_one_file;      // on the CPU, the export's source holds all the pieces, which are then not cached apart
    const char *weights;   // null, or what identifies the constants whose `prepared` will be saved as a file
    bool may_recall_check; // an earlier check of the same code will do, with its times
    // These are filled by build_check.
    bool was_checked; // by an earlier build
    Export export;
    Bytes library; // on the CPU, a shared library with the export's functions
    Verdict verdict;
    double *piece_seconds; // by piece: of all its calls in one run
    Space *spaces[3];
} ProgramBuild;

// Cuts the workload. It borrows the toolkit and the workload. Whatever the outcome, build_close must follow.
bool build_open(ProgramBuild *build, Toolkit *toolkit, const JudgeOptions *judge, const Workload *workload,
                const char *name, Error *error);
void build_close(ProgramBuild *build);
// Gives pieces their winners from a tunings file. One that hone did not generate is certified again first.
bool build_recall(ProgramBuild *build, const char *tunings, const Notes *notes, Error *error);
// Gives a piece a winner's file. A piece that runs in bands keeps its kernel rather than take a generated one that
// cannot, since the search timed it alone.
bool build_choose(ProgramBuild *build, Piece *piece, const char *file, Error *error);
// Certifies the guesses, as the winners have been. One that fails is an error.
bool build_certify(ProgramBuild *build, const Notes *notes, Error *error);
// Compiles the pieces as they are chosen, and checks the whole. A program that fails the check is an error.
bool build_check(ProgramBuild *build, Error *error);

#endif
