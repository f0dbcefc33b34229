// The header of a program's kernel: a launch for each launch of each call. On the CPU they share one team of threads.
#ifndef HONE_GENERATE_PROGRAM_DRIVER_H
#define HONE_GENERATE_PROGRAM_DRIVER_H

#include "generate/program/chain.h"

// How a piece appears in the kernel.
typedef struct {
    const Plan *plan;
    const char **entries; // for each of its launches, numbered as in kernel_launch
    bool is_tunable;      // its parameters are the kernel's, as S1_THREADS; otherwise they keep their chosen values
    bool joins_team;      // its code has the words of team_shared.c
    bool is_banded;       // its code has an entry for a band
    const char *band_entry;
} PieceForm;

// The launches that one call became.
typedef struct {
    int first_prepare, prepare_count, first_launch, launch_count;
} CallLaunches;

typedef struct {
    Kernel header;            // only the `source` of its expressions is set
    const char *const *names; // of the tensor that holds each buffer
    const CallLaunches *calls;
    const char *code; // of the chains
} Driver;

// `forms` has one for each piece. Each chain's calls become one launch, which counts as the last one's.
Driver driver_create(Arena *arena, const Program *program, const PieceForm *forms, const Chains *chains);
// S1_THREADS
const char *driver_parameter(Arena *arena, const Piece *piece, const char *name);

#endif
