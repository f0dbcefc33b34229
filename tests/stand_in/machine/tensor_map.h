// What the driver writes into a CUtensorMap, and a bulk copy reads from it.
#ifndef STAND_IN_TENSOR_MAP_H
#define STAND_IN_TENSOR_MAP_H

#include "support.h"

// Bulk copies and matrix instructions move memory in chunks.
enum { MAX_AXES = 5, CHUNK = 16, TENSOR_MAP_MARK = 0x70614d54 };

// The innermost axis is first.
struct tensor_map {
    uint64_t address;
    uint64_t sizes[MAX_AXES], strides[MAX_AXES - 1]; // the strides are in bytes, and start with the second axis
    uint32_t box[MAX_AXES];
    uint32_t mark;
    uint8_t rank, element_size;
    uint8_t span; // of the swizzle, in bytes; CHUNK for none
    bool is_tf32;
};

// Where a chunk of shared memory lies: the address's bits from 7 up change those from 4 up.
static inline uint32_t swizzled(uint32_t address, uint32_t span) {
    return address ^ (address >> 3 & (span - CHUNK));
}

#endif
