// Gives a program's buffers, and its pieces' own scratch, their tensors in the kernel's header. Those that are never
// needed at the same time share one.
#ifndef HONE_GENERATE_PROGRAM_BUFFERS_H
#define HONE_GENERATE_PROGRAM_BUFFERS_H

#include "generate/program/chain.h"

// The calls that need a tensor's values, from the one that writes them.
typedef struct {
    int first, last;
} Lifetime;

// A tensor of the header. It has the most elements that any of its users needs.
typedef struct {
    const char *name;
    Type type;
    Strings counts; // as expressions
    int64_t hint;   // the greatest of them at the timed sizes
    bool *busy;     // by call; null where it is prepared
    bool zeroed, is_prepared, is_pieces;
} Allocation;

typedef struct {
    Arena *arena;
    const Program *program;
    const char **names; // by buffer
    Allocation *items;
    int count;
} Allocations;

// A chain's calls all run at once, and the buffers between them get only names.
Allocations allocations_for_buffers(Arena *arena, const Program *program, const Chains *chains);
// For one call's scratch or prepared tensor. `wanted` has one count and no name. Returns the name.
const char *allocations_add(Allocations *allocations, Allocation wanted, Lifetime life);
// Adds them to the kernel's `scratch` and `prepared`.
void allocations_declare(const Allocations *allocations, Kernel *kernel);

#endif
