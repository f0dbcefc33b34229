// The ways in which a processor can multiply and add, and the tiles that suit each.
#ifndef HONE_GENERATE_CPU_MICROKERNELS_H
#define HONE_GENERATE_CPU_MICROKERNELS_H

#include "base/device_limits.h"
#include "generate/emit/template.h"
#include "task/graph/type.h"

// What a lane of each factor holds.
typedef enum {
    OPERANDS_FLOATS = 1,
    OPERANDS_BF16 = 2,    // two of them
    OPERANDS_WORDS = 4,   // two integers of 16 bits
    OPERANDS_BYTES = 8,   // four
    OPERANDS_NIBBLES = 16 // four bytes, which are below 16 on the right; a sum may have 32 terms
} Operands;

typedef struct {
    Operands operands;
    int group;            // elements in a lane
    unsigned needs;       // a set of Instructions
    int registers;        // that a tile may use for its sums and its operands
    int tile_vectors;     // across the usual tile
    int dot_lines;        // of the right factor, in a tile of dot products
    const char *name;     // of its section in microkernels_cpu.c
    bool has_equal_signs; // its bytes are both signed or both unsigned; otherwise one is of each kind
} Microkernel;

// The fastest that the device has, among a set of Operands; or null. Every device has floats and words.
const Microkernel *microkernel_for(const DeviceLimits *limits, unsigned operands);
// Whether AMX can take its place for whole tiles.
bool microkernel_has_amx(const Microkernel *microkernel, const DeviceLimits *limits);
// Adds its `multiply_add`, whose sums are of the type `real`.
void microkernel_write(Text *code, const Microkernel *microkernel, Type real, bool is_left_signed);

#endif
