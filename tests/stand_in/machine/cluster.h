// The state of the running cluster, and what the parts of the machine ask of each other.
#ifndef STAND_IN_CLUSTER_H
#define STAND_IN_CLUSTER_H

#include "machine/machine.h"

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

// Each field has a bit for each lane.
struct warp {
    uint32_t live, gathering, at_cluster_barrier;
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
    uint32_t live_warps;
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
    struct stack *free_stacks;
    uint64_t random;
    enum fault fault;
};

// machine.c
// Puts the lanes or warps whose bits are set first in line, in a random order.
void wake_lanes(struct block *block, uint32_t warp, uint32_t lanes);
void wake_warps(struct block *block, uint32_t warps);
void wake_cluster_waiters(struct cluster *cluster);
void thread_yield(struct thread *thread);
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

// collective.c. A thread that waits has just passed the instruction that it waits at.
void collective_join(struct thread *thread);
bool collective_arrive_at_cluster(struct thread *thread, const struct instruction *instruction);
bool collective_wait_for_cluster(struct thread *thread);
// No one waits for a thread that has exited.
void collective_leave(struct thread *thread);

#endif
