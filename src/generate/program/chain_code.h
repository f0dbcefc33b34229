// Writes a chain's function, and the one launch that takes the place of its calls'.
#ifndef HONE_GENERATE_PROGRAM_CHAIN_CODE_H
#define HONE_GENERATE_PROGRAM_CHAIN_CODE_H

#include "generate/program/chain.h"

// A link's call, as it would be launched alone.
typedef struct {
    const Piece *piece;
    const Launch *launch;
    const char *entry;     // for a band
    Strings arguments;     // as expressions in the program's header
    const char *result;    // the one among them that names its result
    const char *own_bytes; // an expression for one thread's scratch
} LinkCall;

typedef struct {
    const char *arguments; // of the launch, where CHAIN_MEMORY stands for a tensor of `bytes`
    const char *bytes;
    int64_t hint; // about so many
} ChainLaunch;

#define CHAIN_MEMORY "chain__memory"

// Adds the function `entry`, and before the first chain what they all need.
ChainLaunch chain_code_add(Text *code, const Program *program, const Chain *chain, const LinkCall *calls,
                           const char *entry);
// The C type that the judge passes an argument as, with the space or the star before its name.
const char *argument_spell_type(const Argument *argument, const Workload *workload);

#endif
