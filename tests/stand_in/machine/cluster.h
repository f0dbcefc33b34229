// The state of a resident cluster, and what the parts of the machine ask of each other.
#ifndef STAND_IN_CLUSTER_H
#define STAND_IN_CLUSTER_H

#include "machine/machine.h"
#include "machine/tensor_map.h"

enum { WARP_SIZE = 32, BARRIERS = 16 };

struct call {
    const struct function *caller;
    const struct instruction *site;
    size_t registers; // where the caller's slot 0 lies in the stack's slots
};

// A cp.async lands only when its thread waits for it, so that a missing wait shows.
struct pending_copy {
    uint8_t *target;
    uint8_t bytes[16];
    uint32_t size, group;
};

// A cp.async.bulk in flight. One without a map is given a map of bytes.
struct bulk_copy {
    const struct instruction *instruction;
    struct tensor_map map;
    int32_t corner[MAX_AXES];
    uint32_t address, size; // in shared memory
    const uint8_t *barrier; // of a load
    uint64_t hash;          // of what a store reads
    uint32_t group;
};

// One warp's part of a wgmma in flight.
struct product {
    const struct instruction *instruction;
    uint64_t descriptors[2];
    uint64_t hash; // of what they describe
    uint32_t warp, group;
};

// A thread's private memory. It passes to the next thread to start, and so stays in the host's cache.
struct stack {
    struct stack *next_free;
    uint64_t *slots;
    uint8_t *local;
    size_t slot_capacity, local_capacity, local_size;
    struct call *calls;
    size_t call_count;
    struct pending_copy *copies;
    size_t copy_count;
    uint32_t copy_groups;
    struct bulk_copy *stores;
    size_t store_count;
    uint32_t store_groups;
};

struct thread {
    const struct instruction *next;
    const struct function *function;
    uint64_t *registers;
    struct stack *stack; // null before the start and after the exit
    struct cluster *cluster;
    struct block *block;
    uint32_t index;
    uint32_t loops; // backward jumps taken
    uint32_t cluster_arrivals, cluster_waits;
    bool carry;
};

struct warp {
    uint32_t live, gathering, at_cluster_barrier, parked; // a bit for each lane
    uint32_t product_groups;                              // committed
    uint32_t registers;                                   // from setmaxnreg, or 0
    bool has_fenced;
};

struct barrier {
    uint32_t waiting;                  // a bit for each warp
    uint32_t arrivals, expected_warps; // expecting 0 means all that live
    uint32_t voters, votes;
};

struct block {
    struct thread *threads;
    uint8_t *shared;
    uint32_t rank, index[3];
    uint32_t live_warps, parked_warps;
    // Each fence.proxy.async starts an era. For each chunk, the era of its last ordinary write, or 0.
    uint32_t era, *written_in;
    struct bulk_copy *loads; // into this block
    struct product *products;
    size_t load_count, product_count;
    bool has_started;
    struct warp warps[MAX_BLOCK_THREADS / WARP_SIZE];
    struct barrier barriers[BARRIERS];
};

struct cluster {
    const struct launch *launch;
    uint32_t index[3];
    uint32_t block_count, block_threads, shared_size;
    struct block blocks[MAX_CLUSTER_BLOCKS];
    uint32_t live_threads;
    uint32_t phase, missing_arrivals; // of the cluster barrier
    // A ring of the threads that can run.
    struct thread **ready;
    uint32_t ready_mask, ready_first, ready_count;
    bool gives_way;       // to another cluster
    uint32_t idle_rounds; // in which every thread was blocked, and nothing has happened since
    struct stack *free_stacks;
    uint64_t random;
    enum fault fault;
};

static inline void note_ordinary_write(struct block *block, const uint8_t *host) {
    block->written_in[(host - block->shared) / CHUNK] = block->era;
}

// machine.c
struct cluster *cluster_create(const struct launch *launch, uint64_t seed);
void cluster_free(struct cluster *cluster);
// `number` counts the grid's clusters in index order.
void cluster_start(struct cluster *cluster, uint64_t number);
// Runs until all threads have exited, one faults, or one gives way.
void cluster_take_turn(struct cluster *cluster);
// Puts the lanes or warps whose bits are set first in line, in a random order.
void wake_lanes(struct block *block, uint32_t warp, uint32_t lanes);
void wake_warps(struct block *block, uint32_t warps);
void wake_cluster_waiters(struct cluster *cluster);
// Says that what the block's parked threads wait for may have happened.
void wake_parked(struct block *block);
// Ends the parked threads' waits with nothing to show for them. Gives whether there were any.
bool time_out_parked(struct cluster *cluster);
void thread_park(struct thread *thread);
// Goes last in line, and gives way.
void thread_yield(struct thread *thread);
// Sometimes gives way and stays first in line, and then gives true.
bool thread_pause(struct thread *thread);
// Always gives false.
bool thread_fault(struct thread *thread, const struct instruction *instruction, enum fault fault, const char *problem);

// execute.c: runs until the thread blocks, yields, exits or faults.
void thread_run(struct thread *thread);

// special.c
uint64_t special_read(const struct thread *thread, enum special special, int axis);

// The functions below that give a bool give false when the thread cannot go on.

// stack.c
void stack_acquire(struct thread *thread);
void stack_release(struct thread *thread);
void stack_free_all(struct cluster *cluster);
bool stack_call(struct thread *thread, const struct instruction *call);
void stack_return(struct thread *thread);

// access.c
bool access_load(struct thread *thread, const struct instruction *instruction);
bool access_store(struct thread *thread, const struct instruction *instruction);
bool access_atomic(struct thread *thread, const struct instruction *instruction);
bool access_start_copy(struct thread *thread, const struct instruction *instruction);
void access_finish_copies(struct thread *thread, uint32_t groups_left);
// These give null after a fault. A generic access has a power of two as its size.
uint8_t *access_generic(struct thread *thread, const struct instruction *instruction, uint64_t address, unsigned size,
                        enum access access);
uint8_t *access_shared(struct thread *thread, const struct instruction *instruction, uint64_t address, unsigned size,
                       unsigned alignment, struct block **owner);
// A read of the block's shared memory by wgmma or a bulk store, which see ordinary writes only after a proxy fence.
const uint8_t *access_asynchronously(struct thread *thread, const struct instruction *instruction, uint32_t address,
                                     unsigned size);

// bulk.c
bool bulk_start_load(struct thread *thread, const struct instruction *instruction);
// Finishes the oldest loads that report to one of the block's barriers, if they come to `bytes`, and says so.
bool bulk_land(struct thread *thread, const uint8_t *barrier, uint32_t bytes);
bool bulk_start_store(struct thread *thread, const struct instruction *instruction);
bool bulk_finish_stores(struct thread *thread, uint32_t groups_left);

// mbarrier.c
bool mbarrier_run(struct thread *thread, const struct instruction *instruction);

// matrix.c and warpgroup.c. These run for all 32 lanes of a warp.
void matrix_move(struct thread *lanes, const struct instruction *instruction);
void matrix_multiply(struct thread *lanes, const struct instruction *instruction);
bool warpgroup_run(struct thread *lanes, const struct instruction *instruction);

// collective.c. A thread that waits has just passed the instruction that it waits at.
void collective_join(struct thread *thread);
bool collective_arrive_at_cluster(struct thread *thread, const struct instruction *instruction);
bool collective_wait_for_cluster(struct thread *thread);
// No one waits for a thread that has exited.
void collective_leave(struct thread *thread);

#endif
