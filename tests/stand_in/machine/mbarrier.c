// Barriers in shared memory, which count arrivals and bytes.
//
// The bytes come as late as they can: when a thread tests the phase that they complete.
#include "machine/cluster.h"

#include <string.h>

enum { MAX_COUNT = (1 << 20) - 1, INITIALIZED = 2 }; // neither garbage nor zeros have that mark

struct mbarrier {
    uint64_t parity : 1, expected : 20, missing : 20, bytes : 21, mark : 2;
};
_Static_assert(sizeof(struct mbarrier) == 8, "it lies in the kernel's own word");

static void complete_phase(struct block *block, struct mbarrier *barrier) {
    barrier->parity ^= 1;
    barrier->missing = barrier->expected;
    barrier->bytes = 0;
    wake_parked(block);
}

static const char *arrive(struct block *block, struct mbarrier *barrier, uint32_t count, uint32_t bytes) {
    if (count > barrier->missing)
        return "more arrivals at an mbarrier than its phase expects";
    if ((uint64_t)barrier->bytes + bytes > MAX_COUNT)
        return "an mbarrier expects too many bytes";
    barrier->bytes += bytes;
    barrier->missing -= count;
    if (!barrier->missing && !barrier->bytes)
        complete_phase(block, barrier);
    else if (!barrier->missing)
        wake_parked(block);
    return NULL;
}

bool mbarrier_run(struct thread *thread, const struct instruction *instruction) {
    uint64_t *registers = thread->registers;
    const uint32_t value = (uint32_t)registers[instruction->operands[1]];
    struct block *block;
    uint8_t *host =
        access_shared(thread, instruction, registers[instruction->operands[4]] + instruction->offset, 8, 8, &block);
    if (!host)
        return false;
    struct mbarrier barrier;
    memcpy(&barrier, host, sizeof barrier);
    const char *problem = NULL;
    bool goes_on = true;
    if (block != thread->block && instruction->operation != MBARRIER_ARRIVE &&
        instruction->operation != MBARRIER_EXPECT) {
        problem = "another block's mbarrier can only be arrived at";
    } else if (instruction->operation == MBARRIER_INITIALIZE) {
        barrier = (struct mbarrier){.expected = value, .missing = value, .mark = INITIALIZED};
        problem = value && value <= MAX_COUNT ? NULL : "an mbarrier's count is out of range";
    } else if (barrier.mark != INITIALIZED) {
        problem = "an mbarrier is not initialized";
    } else if (instruction->operation == MBARRIER_INVALIDATE) {
        barrier.mark = 0;
    } else if (instruction->operation == MBARRIER_TEST) {
        if (barrier.parity == (value & 1) && !barrier.missing && bulk_land(thread, host, barrier.bytes))
            complete_phase(block, &barrier);
        goes_on = barrier.parity != (value & 1);
        registers[instruction->operands[0]] = goes_on;
    } else {
        const uint32_t bytes = (uint32_t)registers[instruction->operands[2]];
        registers[instruction->operands[0]] = barrier.parity;
        problem = arrive(block, &barrier, instruction->operation == MBARRIER_ARRIVE ? value : 0, bytes);
    }
    if (problem)
        return thread_fault(thread, instruction, FAULT_OTHER, problem);
    memcpy(host, &barrier, sizeof barrier);
    if (!goes_on)
        thread_park(thread);
    return goes_on;
}
