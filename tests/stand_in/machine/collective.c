// Where threads meet. Lanes gather until all in their mask have come; then they exchange values, or their warp
// arrives at a block barrier as one, as it does on a device.
#include "machine/cluster.h"
#include "machine/numbers.h"

static const struct instruction *instruction_of(const struct thread *thread) {
    return thread->next - 1;
}

static uint64_t *operand_of(const struct thread *thread, int index) {
    return &thread->registers[instruction_of(thread)->operands[index]];
}

static int first_of(uint32_t set) {
    return __builtin_ctz(set);
}

static uint32_t ballot(const struct thread *lanes, uint32_t members, int operand) {
    uint32_t votes = 0;
    for (uint32_t rest = members; rest; rest &= rest - 1)
        votes |= (uint32_t)(*operand_of(&lanes[first_of(rest)], operand) & 1) << first_of(rest);
    return votes;
}

static void shuffle(struct thread *thread, enum collective kind, uint32_t members, const uint64_t *values) {
    const int lane = (int)(thread->index % WARP_SIZE);
    const int amount = (int)(*operand_of(thread, 2) & 31);
    const int clamp = (int)(*operand_of(thread, 3) & 31);
    const int segment = (int)(*operand_of(thread, 3) >> 8 & 31);
    const int bound = (lane & segment) | (clamp & ~segment);
    const int sources[] = {[SHUFFLE_UP] = lane - amount,
                           [SHUFFLE_DOWN] = lane + amount,
                           [SHUFFLE_BUTTERFLY] = lane ^ amount,
                           [SHUFFLE_INDEX] = (lane & segment) | (amount & ~segment)};
    const bool in_range = kind == SHUFFLE_UP ? sources[kind] >= bound : sources[kind] <= bound;
    const int source = in_range ? sources[kind] : lane;
    if (members >> source & 1)
        *operand_of(thread, 0) = values[source];
    else
        fill_with_garbage(operand_of(thread, 0), sizeof(uint64_t));
    *operand_of(thread, 4) = in_range;
}

static void match(struct thread *thread, enum collective kind, uint32_t members, const uint64_t *values) {
    uint32_t equal = 0;
    for (uint32_t rest = members; rest; rest &= rest - 1)
        equal |= (uint32_t)(values[first_of(rest)] == values[thread->index % WARP_SIZE]) << first_of(rest);
    *operand_of(thread, 0) = kind == MATCH_ANY || equal == members ? equal : 0;
    *operand_of(thread, 4) = equal == members;
}

static uint64_t reduce(struct instruction instruction, uint32_t members, const uint64_t *values) {
    instruction.operation = instruction.variant;
    uint64_t result = values[first_of(members)];
    bool carry = false;
    for (uint32_t rest = members & (members - 1); rest; rest &= rest - 1)
        result = integer_evaluate(&instruction, (const uint64_t[4]){result, values[first_of(rest)]}, &carry);
    return result;
}

static uint64_t vote(enum collective kind, uint32_t members, uint32_t votes) {
    if (kind == VOTE_BALLOT)
        return votes;
    if (kind == VOTE_ANY)
        return votes != 0;
    return votes == members || (kind == VOTE_UNIFORM && !votes);
}

static void exchange(struct thread *lanes, uint32_t members) {
    const struct instruction *instruction = instruction_of(&lanes[first_of(members)]);
    const enum collective kind = instruction->operation;
    uint64_t values[WARP_SIZE] = {0};
    for (uint32_t rest = members; rest; rest &= rest - 1)
        values[first_of(rest)] = extend_for(instruction, *operand_of(&lanes[first_of(rest)], 1));
    uint64_t common = 0;
    if (kind == WARP_REDUCE)
        common = reduce(*instruction, members, values);
    else if (kind >= VOTE_ALL && kind <= VOTE_BALLOT)
        common = vote(kind, members, ballot(lanes, members, 1));
    else if (kind == WARP_ELECT)
        common = first_of(members);
    for (uint32_t rest = members; rest; rest &= rest - 1) {
        struct thread *thread = &lanes[first_of(rest)];
        if (kind <= SHUFFLE_INDEX)
            shuffle(thread, kind, members, values);
        else if (kind == MATCH_ANY || kind == MATCH_ALL)
            match(thread, kind, members, values);
        else
            *operand_of(thread, 0) = common;
        if (kind == WARP_ELECT)
            *operand_of(thread, 4) = rest == members;
    }
}

// Gives whether the lanes go on.
static bool run_as_one(struct thread *lanes, uint32_t members) {
    struct thread *leader = &lanes[first_of(members)];
    const struct instruction *instruction = instruction_of(leader);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        if (members != UINT32_MAX || lanes[lane].next != leader->next)
            return thread_fault(leader, instruction, FAULT_OTHER, "only part of a warp came to an aligned instruction");
    if (instruction->operation >= WARPGROUP_MULTIPLY)
        return warpgroup_run(lanes, instruction);
    (instruction->operation == MATRIX_MULTIPLY ? matrix_multiply : matrix_move)(lanes, instruction);
    return true;
}

static void deliver_votes(struct block *block, const struct barrier *barrier) {
    for (uint32_t warps = barrier->waiting; warps; warps &= warps - 1) {
        for (uint32_t rest = block->warps[first_of(warps)].live; rest; rest &= rest - 1) {
            const struct thread *thread = &block->threads[first_of(warps) * WARP_SIZE + first_of(rest)];
            const enum collective kind = instruction_of(thread)->operation;
            const bool holds = kind == BARRIER_ALL ? barrier->votes == barrier->voters : barrier->votes != 0;
            *operand_of(thread, 0) = kind == BARRIER_COUNT ? barrier->votes : holds;
        }
    }
}

static void release_if_complete(struct block *block, struct barrier *barrier) {
    const bool is_complete = barrier->expected_warps ? barrier->arrivals >= barrier->expected_warps
                                                     : !(block->live_warps & ~barrier->waiting);
    if (!barrier->arrivals || !is_complete)
        return;
    if (barrier->voters)
        deliver_votes(block, barrier);
    wake_warps(block, barrier->waiting);
    *barrier = (struct barrier){0};
}

static void arrive_at_barrier(struct thread *lanes, uint32_t members) {
    struct thread *leader = &lanes[first_of(members)];
    const struct instruction *instruction = instruction_of(leader);
    const uint32_t number = (uint32_t)*operand_of(leader, 1);
    const uint32_t expected_threads = (uint32_t)*operand_of(leader, 2);
    if (number >= BARRIERS || expected_threads % WARP_SIZE) {
        thread_fault(leader, instruction, FAULT_OTHER, "invalid barrier");
        return;
    }
    struct barrier *barrier = &leader->block->barriers[number];
    barrier->arrivals++;
    barrier->expected_warps = expected_threads / WARP_SIZE;
    if (instruction->operation >= BARRIER_COUNT) {
        barrier->voters += __builtin_popcount(members);
        barrier->votes += __builtin_popcount(ballot(lanes, members, 3));
    }
    if (instruction->operation == BARRIER_ARRIVE)
        wake_lanes(leader->block, leader->index / WARP_SIZE, members);
    else
        barrier->waiting |= 1U << leader->index / WARP_SIZE;
    release_if_complete(leader->block, barrier);
}

static bool wait_for_the_same(const struct thread *left, const struct thread *right) {
    const enum collective kind = instruction_of(left)->operation;
    return kind == instruction_of(right)->operation &&
           (uint32_t)*operand_of(left, 5) == (uint32_t)*operand_of(right, 5) &&
           (kind < BARRIER_SYNC || (uint32_t)*operand_of(left, 1) == (uint32_t)*operand_of(right, 1));
}

static void proceed_if_gathered(struct thread *thread) {
    struct warp *warp = &thread->block->warps[thread->index / WARP_SIZE];
    const uint32_t members = (uint32_t)*operand_of(thread, 5) & warp->live;
    if (members & ~warp->gathering)
        return;
    struct thread *lanes = thread - thread->index % WARP_SIZE;
    for (uint32_t rest = members; rest; rest &= rest - 1)
        if (!wait_for_the_same(thread, &lanes[first_of(rest)]))
            return;
    warp->gathering &= ~members;
    const enum collective kind = instruction_of(thread)->operation;
    if (kind >= BARRIER_SYNC) {
        arrive_at_barrier(lanes, members);
        return;
    }
    if (kind < MATRIX_LOAD)
        exchange(lanes, members);
    else if (!run_as_one(lanes, members))
        return;
    wake_lanes(thread->block, thread->index / WARP_SIZE, members);
}

void collective_join(struct thread *thread) {
    const uint32_t lane_bit = 1U << thread->index % WARP_SIZE;
    if (!(*operand_of(thread, 5) & lane_bit)) {
        thread_fault(thread, instruction_of(thread), FAULT_OTHER, "a lane is not in its own member mask");
        return;
    }
    thread->block->warps[thread->index / WARP_SIZE].gathering |= lane_bit;
    proceed_if_gathered(thread);
}

static void count_cluster_arrival(struct cluster *cluster) {
    if (--cluster->missing_arrivals || !cluster->live_threads)
        return;
    cluster->phase++;
    cluster->missing_arrivals = cluster->live_threads;
    wake_cluster_waiters(cluster);
}

bool collective_arrive_at_cluster(struct thread *thread, const struct instruction *instruction) {
    if (thread->cluster_arrivals++ != thread->cluster_waits)
        return thread_fault(thread, instruction, FAULT_OTHER, "a second arrival at the cluster barrier before a wait");
    count_cluster_arrival(thread->cluster);
    return true;
}

bool collective_wait_for_cluster(struct thread *thread) {
    if (thread->cluster_waits++ < thread->cluster->phase)
        return true;
    thread->block->warps[thread->index / WARP_SIZE].at_cluster_barrier |= 1U << thread->index % WARP_SIZE;
    return false;
}

void collective_leave(struct thread *thread) {
    struct block *block = thread->block;
    struct warp *warp = &block->warps[thread->index / WARP_SIZE];
    struct thread *lanes = thread - thread->index % WARP_SIZE;
    warp->live &= ~(1U << thread->index % WARP_SIZE);
    for (uint32_t rest = warp->gathering; rest; rest &= (rest - 1) & warp->gathering)
        proceed_if_gathered(&lanes[first_of(rest)]);
    if (!warp->live) {
        block->live_warps &= ~(1U << thread->index / WARP_SIZE);
        for (int i = 0; i < BARRIERS; i++)
            release_if_complete(block, &block->barriers[i]);
    }
    thread->cluster->live_threads--;
    if (thread->cluster_arrivals == thread->cluster->phase)
        count_cluster_arrival(thread->cluster);
}
