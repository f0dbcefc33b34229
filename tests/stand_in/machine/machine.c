// Sets up each cluster of a launch and decides which of its threads runs next.
//
// Woken threads go first, so a warp runs as far ahead of the others as its barriers let it. That is the order in
// which a missing barrier does the most harm.
#include "machine/cluster.h"

#include <fenv.h>
#include <stdlib.h>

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

void thread_yield(struct thread *thread) {
    struct cluster *cluster = thread->cluster;
    cluster->ready[(cluster->ready_first + cluster->ready_count++) & cluster->ready_mask] = thread;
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
    *block = (struct block){.threads = block->threads, .shared = block->shared, .rank = rank};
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

static void run_cluster(struct cluster *cluster) {
    cluster->live_threads = cluster->block_count * cluster->block_threads;
    cluster->missing_arrivals = cluster->live_threads;
    cluster->phase = 0;
    const uint32_t flips = random_flips(cluster, MAX_CLUSTER_BLOCKS);
    for (uint32_t i = 0; i < MAX_CLUSTER_BLOCKS; i++)
        if ((i ^ flips) < cluster->block_count)
            start_block(cluster, i ^ flips);
    while (cluster->ready_count && !cluster->fault) {
        struct thread *thread = cluster->ready[cluster->ready_first++ & cluster->ready_mask];
        cluster->ready_count--;
        if (!thread->stack) {
            stack_acquire(thread);
            thread->block->has_started = true;
        }
        thread_run(thread);
    }
    if (cluster->live_threads)
        abandon_threads(cluster);
}

// Clusters start in index order, which single-pass scans rely on.
static bool advance_cluster(struct cluster *cluster) {
    for (int axis = 0; axis < 3; axis++) {
        if (++cluster->index[axis] < cluster->launch->grid[axis] / cluster->launch->cluster[axis])
            return true;
        cluster->index[axis] = 0;
    }
    return false;
}

static struct cluster *cluster_create(const struct launch *launch) {
    struct cluster *cluster = allocate_zeroed(1, sizeof *cluster);
    cluster->launch = launch;
    cluster->random = launch->number << 32;
    cluster->block_count = launch->cluster[0] * launch->cluster[1] * launch->cluster[2];
    cluster->block_threads = launch->block[0] * launch->block[1] * launch->block[2];
    cluster->shared_size = launch->kernel->shared_size + launch->dynamic_shared;
    while (cluster->ready_mask < cluster->block_count * cluster->block_threads - 1)
        cluster->ready_mask = 2 * cluster->ready_mask + 1;
    cluster->ready = allocate_zeroed(cluster->ready_mask + 1, sizeof *cluster->ready);
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        cluster->blocks[rank].threads = allocate_zeroed(cluster->block_threads, sizeof(struct thread));
        cluster->blocks[rank].shared = allocate_zeroed(cluster->shared_size, 1);
    }
    return cluster;
}

static void cluster_free(struct cluster *cluster) {
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        free(cluster->blocks[rank].threads);
        free(cluster->blocks[rank].shared);
    }
    stack_free_all(cluster);
    free(cluster->ready);
    free(cluster);
}

enum fault machine_run(const struct launch *launch) {
    // The caller may flush subnormals or round otherwise; the device does not care.
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    struct cluster *cluster = cluster_create(launch);
    do
        run_cluster(cluster);
    while (!cluster->fault && advance_cluster(cluster));
    const enum fault fault = cluster->fault;
    cluster_free(cluster);
    fesetenv(&environment);
    return fault;
}
