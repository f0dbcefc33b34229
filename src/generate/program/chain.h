// Finds the runs of calls on the CPU that are better made band by band: each thread takes a few lines of the image
// through all of them, so that the values between them never leave its cache.
#ifndef HONE_GENERATE_PROGRAM_CHAIN_H
#define HONE_GENERATE_PROGRAM_CHAIN_H

#include "generate/program/program.h"

enum { MOST_LINKS_IN_CHAIN = 8 };

// One call. For the lines from `top` to `last` of an image of the chain's result, it must have its own from
// scale * top - above to scale * last + below.
typedef struct {
    int call;
    const Buffer *result;
    int64_t height, width, line_bytes; // of one image of that
    int64_t scale, above, below;
} ChainLink;

typedef struct {
    ChainLink links[MOST_LINKS_IN_CHAIN]; // only the last one's result is read by other calls
    int count;
    int64_t band; // lines of the result that are made at a time
} Chain;

typedef struct {
    Chain *items;
    int count;
} Chains;

// For the pieces' present kernels.
Chains chains_find(Arena *arena, const Program *program);
// Whether its kernel has the entry for a band, which the macro BANDED brings in.
bool piece_can_band(const Piece *piece);
bool chains_have_piece(const Chains *chains, const Program *program, const Piece *piece);

// The lines of the link's result that a thread holds.
static inline int64_t link_held_lines(const Chain *chain, const ChainLink *link) {
    return MIN(link->scale * (chain->band - 1) + link->above + link->below + 1, link->height);
}

#endif
