// Sets up a cluster and decides which of its threads runs next.
//
// Woken threads go first, so a warp runs as far ahead of the others as its barriers let it. That is the order in
// which a missing barrier does the most harm.
#include "machine/cluster.h"

#include <stdlib.h>

// A kernel may give up on an mbarrier and do something else, but not this often with no barrier moving.
enum { MAX_IDLE_ROUNDS = 256 };

// Counting with some bits flipped gives an order in which either of any two may come first.
static uint32_t random_flips(struct cluster *cluster, uint32_t power_of_two) {
    return random_next(&cluster->random) % power_of_two;
}

void wake_lanes(struct block *block, uint32_t warp, uint32_t lanes) {
    struct cluster *cluster = block->threads->cluster;
    const uint32_t flips = random_flips(cluster, WARP_SIZE);
    for (uint32_t i = 0; lanes && i < WARP_SIZE; i++) {
        const uint32_t lane = i ^ flips;
        if (lanes >> lane & 1) {
            cluster->ready[--cluster->ready_first & cluster->ready_mask] = &block->threads[warp * WARP_SIZE + lane];
            cluster->ready_count++;
        }
    }
}

void wake_warps(struct block *block, uint32_t warps) {
    const uint32_t flips = random_flips(block->threads->cluster, 32);
    for (uint32_t i = 0; i < 32; i++)
        if (warps >> (i ^ flips) & 1)
            wake_lanes(block, i ^ flips, block->warps[i ^ flips].live);
}

void wake_cluster_waiters(struct cluster *cluster) {
    const uint32_t block_flips = random_flips(cluster, MAX_CLUSTER_BLOCKS);
    for (uint32_t i = 0; i < MAX_CLUSTER_BLOCKS; i++) {
        if ((i ^ block_flips) >= cluster->block_count)
            continue;
        struct block *block = &cluster->blocks[i ^ block_flips];
        const uint32_t warp_flips = random_flips(cluster, 32);
        for (uint32_t j = 0; j < 32; j++) {
            struct warp *warp = &block->warps[j ^ warp_flips];
            if (warp->at_cluster_barrier)
                wake_lanes(block, j ^ warp_flips, warp->at_cluster_barrier);
            warp->at_cluster_barrier = 0;
        }
    }
}

static void release_parked(struct block *block) {
    const uint32_t flips = block->parked_warps ? random_flips(block->threads->cluster, 32) : 0;
    for (uint32_t i = 0; block->parked_warps; i++) {
        struct warp *warp = &block->warps[i ^ flips];
        if (warp->parked)
            wake_lanes(block, i ^ flips, warp->parked);
        warp->parked = 0;
        block->parked_warps &= ~(1U << (i ^ flips));
    }
}

void wake_parked(struct block *block) {
    block->threads->cluster->idle_rounds = 0;
    release_parked(block);
}

bool time_out_parked(struct cluster *cluster) {
    const uint32_t before = cluster->ready_count;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++)
        release_parked(&cluster->blocks[rank]);
    return cluster->ready_count > before;
}

void thread_park(struct thread *thread) {
    thread->block->warps[thread->index / WARP_SIZE].parked |= 1U << thread->index % WARP_SIZE;
    thread->block->parked_warps |= 1U << thread->index / WARP_SIZE;
}

void thread_yield(struct thread *thread) {
    struct cluster *cluster = thread->cluster;
    cluster->ready[(cluster->ready_first + cluster->ready_count++) & cluster->ready_mask] = thread;
    cluster->gives_way = true;
}

bool thread_pause(struct thread *thread) {
    struct cluster *cluster = thread->cluster;
    if (random_flips(cluster, 2))
        return false;
    cluster->ready[--cluster->ready_first & cluster->ready_mask] = thread;
    cluster->ready_count++;
    cluster->gives_way = true;
    return true;
}

bool thread_fault(struct thread *thread, const struct instruction *instruction, enum fault fault, const char *problem) {
    const uint32_t *block = thread->block->index;
    if (!thread->cluster->fault) {
        report("%s in %s, PTX line %d, block (%u, %u, %u), thread %u", problem, thread->function->name,
               instruction->line, block[0], block[1], block[2], thread->index);
        thread->cluster->fault = fault;
    }
    return false;
}

static void start_block(struct cluster *cluster, uint32_t rank) {
    const struct launch *launch = cluster->launch;
    struct block *block = &cluster->blocks[rank];
    *block = (struct block){.threads = block->threads,
                            .shared = block->shared,
                            .rank = rank,
                            .era = block->era + 1,
                            .written_in = block->written_in,
                            .loads = block->loads,
                            .products = block->products};
    for (int axis = 0; axis < 3; axis++) {
        block->index[axis] = cluster->index[axis] * launch->cluster[axis] + rank % launch->cluster[axis];
        rank /= launch->cluster[axis];
    }
    fill_with_garbage(block->shared, cluster->shared_size);
    for (uint32_t i = 0; i < cluster->block_threads; i++)
        block->threads[i] = (struct thread){
            .next = launch->kernel->code, .function = launch->kernel, .cluster = cluster, .block = block, .index = i};
    for (uint32_t warp = 0; warp * WARP_SIZE < cluster->block_threads; warp++) {
        const uint32_t lanes = cluster->block_threads - warp * WARP_SIZE;
        block->warps[warp].live = lanes >= WARP_SIZE ? UINT32_MAX : (1U << lanes) - 1;
        block->live_warps |= 1U << warp;
    }
    wake_warps(block, block->live_warps);
}

// Takes back the stacks of threads that never exited. Unless a fault stopped them, they were deadlocked.
static void abandon_threads(struct cluster *cluster) {
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        for (uint32_t i = 0; i < cluster->block_threads; i++) {
            struct thread *thread = &cluster->blocks[rank].threads[i];
            if (thread->stack) {
                thread_fault(thread, thread->next - 1, FAULT_OTHER, "deadlock");
                stack_release(thread);
            }
        }
    }
}

void cluster_start(struct cluster *cluster, uint64_t number) {
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t extent = cluster->launch->grid[axis] / cluster->launch->cluster[axis];
        cluster->index[axis] = number % extent;
        number /= extent;
    }
    cluster->idle_rounds = 0;
    cluster->live_threads = cluster->block_count * cluster->block_threads;
    cluster->missing_arrivals = cluster->live_threads;
    cluster->phase = 0;
    const uint32_t flips = random_flips(cluster, MAX_CLUSTER_BLOCKS);
    for (uint32_t i = 0; i < MAX_CLUSTER_BLOCKS; i++)
        if ((i ^ flips) < cluster->block_count)
            start_block(cluster, i ^ flips);
}

void cluster_take_turn(struct cluster *cluster) {
    cluster->gives_way = false;
    while (cluster->live_threads && !cluster->fault && !cluster->gives_way) {
        if (!cluster->ready_count && (++cluster->idle_rounds > MAX_IDLE_ROUNDS || !time_out_parked(cluster))) {
            abandon_threads(cluster);
            return;
        }
        struct thread *thread = cluster->ready[cluster->ready_first++ & cluster->ready_mask];
        cluster->ready_count--;
        if (!thread->stack) {
            stack_acquire(thread);
            thread->block->has_started = true;
        }
        thread_run(thread);
    }
}

struct cluster *cluster_create(const struct launch *launch, uint64_t seed) {
    struct cluster *cluster = allocate_zeroed(1, sizeof *cluster);
    cluster->launch = launch;
    cluster->random = seed;
    cluster->block_count = launch->cluster[0] * launch->cluster[1] * launch->cluster[2];
    cluster->block_threads = launch->block[0] * launch->block[1] * launch->block[2];
    cluster->shared_size = launch->kernel->shared_size + launch->dynamic_shared;
    while (cluster->ready_mask < cluster->block_count * cluster->block_threads - 1)
        cluster->ready_mask = 2 * cluster->ready_mask + 1;
    cluster->ready = allocate_zeroed(cluster->ready_mask + 1, sizeof *cluster->ready);
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        cluster->blocks[rank].threads = allocate_zeroed(cluster->block_threads, sizeof(struct thread));
        cluster->blocks[rank].shared = allocate_zeroed(cluster->shared_size, 1);
        cluster->blocks[rank].written_in = allocate_zeroed(cluster->shared_size / CHUNK + 1, sizeof(uint32_t));
    }
    return cluster;
}

void cluster_free(struct cluster *cluster) {
    if (!cluster)
        return;
    // A fault in another cluster may have stopped this one.
    cluster->fault = FAULT_OTHER;
    if (cluster->live_threads)
        abandon_threads(cluster);
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        free(cluster->blocks[rank].threads);
        free(cluster->blocks[rank].shared);
        free(cluster->blocks[rank].written_in);
        free(cluster->blocks[rank].loads);
        free(cluster->blocks[rank].products);
    }
    stack_free_all(cluster);
    free(cluster->ready);
    free(cluster);
}
