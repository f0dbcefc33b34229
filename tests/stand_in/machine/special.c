// The values of the special registers.
#include "machine/cluster.h"

static uint32_t coordinate(uint32_t index, const uint32_t extent[3], int axis) {
    for (int i = 0; i < axis; i++)
        index /= extent[i];
    return index < extent[axis] ? index : index % extent[axis];
}

uint64_t special_read(const struct thread *thread, enum special special, int axis) {
    const struct cluster *cluster = thread->cluster;
    const struct launch *launch = cluster->launch;
    const uint64_t lane_bit = UINT64_C(1) << thread->index % WARP_SIZE;
    switch (special) {
    case SPECIAL_THREAD:
        return coordinate(thread->index, launch->block, axis);
    case SPECIAL_BLOCK_SIZE:
        return launch->block[axis];
    case SPECIAL_BLOCK:
        return thread->block->index[axis];
    case SPECIAL_GRID_SIZE:
        return launch->grid[axis];
    case SPECIAL_CLUSTER:
        return cluster->index[axis];
    case SPECIAL_CLUSTER_COUNT:
        return launch->grid[axis] / launch->cluster[axis];
    case SPECIAL_BLOCK_IN_CLUSTER:
        return coordinate(thread->block->rank, launch->cluster, axis);
    case SPECIAL_CLUSTER_SIZE:
        return launch->cluster[axis];
    case SPECIAL_RANK:
        return thread->block->rank;
    case SPECIAL_CLUSTER_BLOCKS:
        return cluster->block_count;
    case SPECIAL_LANE:
        return thread->index % WARP_SIZE;
    case SPECIAL_WARP:
        return thread->index / WARP_SIZE;
    case SPECIAL_WARP_LIMIT:
        return 64;
    case SPECIAL_MULTIPROCESSOR:
        return thread->block->index[0] % MULTIPROCESSORS;
    case SPECIAL_MULTIPROCESSOR_COUNT:
        return MULTIPROCESSORS;
    case SPECIAL_GRID:
        return launch->number;
    case SPECIAL_LANES_EQUAL:
        return lane_bit;
    case SPECIAL_LANES_BELOW:
        return lane_bit - 1;
    case SPECIAL_LANES_UP_TO:
        return 2 * lane_bit - 1;
    case SPECIAL_LANES_ABOVE:
        return ~(2 * lane_bit - 1);
    case SPECIAL_LANES_FROM:
        return ~(lane_bit - 1);
    case SPECIAL_DYNAMIC_SHARED:
        return launch->dynamic_shared;
    case SPECIAL_TOTAL_SHARED:
        return cluster->shared_size;
    case SPECIAL_CLOCK:
    case SPECIAL_CLOCK64:
        return (uint64_t)((unsigned __int128)nanoseconds_now() * CLOCK_MEGAHERTZ / 1000);
    case SPECIAL_TIMER:
    case SPECIAL_TIMER_LOW:
        return nanoseconds_now();
    case SPECIAL_TIMER_HIGH:
        return nanoseconds_now() >> 32;
    }
    return 0;
}
