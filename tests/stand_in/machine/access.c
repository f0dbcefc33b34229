// A thread's accesses to memory in every space, with the checks that make them fault.
#include "machine/cluster.h"
#include "machine/numbers.h"

static uint8_t *refuse(struct thread *thread, const struct instruction *instruction, enum fault fault,
                       const char *problem) {
    thread_fault(thread, instruction, fault, problem);
    return NULL;
}

static inline uint8_t *locate_shared(struct thread *thread, const struct instruction *instruction, uint32_t address,
                                     unsigned size, struct block **owner) {
    struct cluster *cluster = thread->cluster;
    struct block *block = thread->block;
    if (address >> SHARED_RANK_SHIFT) {
        const uint32_t rank = (address >> SHARED_RANK_SHIFT) - 1;
        if (rank >= cluster->block_count || (instruction->variant == SPACE_SHARED && rank != block->rank))
            return refuse(thread, instruction, FAULT_ADDRESS, "shared access out of range");
        block = &cluster->blocks[rank];
        if (!block->has_started || !block->live_warps)
            return refuse(thread, instruction, FAULT_OTHER,
                          "shared access to a block that has not started or has exited");
    }
    const uint32_t offset = address % (1U << SHARED_RANK_SHIFT) - SHARED_START;
    if ((uint64_t)offset + size > cluster->shared_size)
        return refuse(thread, instruction, FAULT_ADDRESS, "shared access out of range");
    *owner = block;
    return block->shared + offset;
}

// `size` is a power of two, so an aligned access stays within one granule.
static inline uint8_t *locate(struct thread *thread, const struct instruction *instruction, enum space space,
                              uint64_t address, unsigned size, enum access access) {
    if (address & (size - 1))
        return refuse(thread, instruction, FAULT_ALIGNMENT, "misaligned access");
    const struct launch *launch = thread->cluster->launch;
    const uint64_t offset = (uint32_t)address;
    const uint64_t window = space == SPACE_GENERIC ? address - offset : 0;
    if (space >= SPACE_SHARED || window == SHARED_WINDOW) {
        struct block *block;
        uint8_t *host = locate_shared(thread, instruction, offset, size, &block);
        if (host && access == ACCESS_WRITE)
            note_ordinary_write(block, host);
        return host;
    }
    if (window == PARAMETER_WINDOW && access == ACCESS_READ && offset + size <= launch->kernel->parameter_size)
        return launch->parameters + offset;
    if (window == LOCAL_WINDOW && offset + size <= thread->stack->local_size)
        return thread->stack->local + offset;
    uint8_t *host = memory_locate(address, launch->device, access);
    return host ? host : refuse(thread, instruction, FAULT_ADDRESS, "illegal address");
}

uint8_t *access_generic(struct thread *thread, const struct instruction *instruction, uint64_t address, unsigned size,
                        enum access access) {
    return locate(thread, instruction, SPACE_GENERIC, address, size, access);
}

uint8_t *access_shared(struct thread *thread, const struct instruction *instruction, uint64_t address, unsigned size,
                       unsigned alignment, struct block **owner) {
    if (address % alignment)
        return refuse(thread, instruction, FAULT_ALIGNMENT, "misaligned access");
    if (instruction->variant < SPACE_SHARED && address >> 32 << 32 != SHARED_WINDOW)
        return refuse(thread, instruction, FAULT_ADDRESS, "not an address in shared memory");
    return locate_shared(thread, instruction, (uint32_t)address, size, owner);
}

const uint8_t *access_asynchronously(struct thread *thread, const struct instruction *instruction, uint32_t address,
                                     unsigned size) {
    struct block *block;
    const uint8_t *host = locate_shared(thread, instruction, address, size, &block);
    for (unsigned at = 0; host && at < size; at += CHUNK)
        if (block->written_in[(host + at - block->shared) / CHUNK] == block->era)
            return refuse(thread, instruction, FAULT_OTHER,
                          "no fence.proxy.async between a write to shared memory and its asynchronous reading");
    return host;
}

static inline uint8_t *locate_operand(struct thread *thread, const struct instruction *instruction, unsigned size,
                                      enum access access) {
    const uint64_t address = thread->registers[instruction->operands[4]] + instruction->offset;
    return locate(thread, instruction, instruction->variant, address, size, access);
}

static inline unsigned element_size(const struct instruction *instruction) {
    return (64U - instruction->spare_bits) / 8;
}

// Copies of a fixed size compile to single moves.
static inline uint64_t read_element(const uint8_t *host, unsigned size) {
    if (size == 4) {
        uint32_t word;
        memcpy(&word, host, 4);
        return word;
    }
    if (size == 8) {
        uint64_t word;
        memcpy(&word, host, 8);
        return word;
    }
    return size == 2 ? host[0] | host[1] << 8 : host[0];
}

static inline void write_element(uint8_t *host, unsigned size, uint64_t value) {
    if (size == 4)
        memcpy(host, &value, 4);
    else if (size == 8)
        memcpy(host, &value, 8);
    else if (size == 2)
        memcpy(host, &value, 2);
    else
        *host = (uint8_t)value;
}

bool access_load(struct thread *thread, const struct instruction *instruction) {
    const unsigned size = element_size(instruction);
    const uint8_t *host = locate_operand(thread, instruction, size * instruction->count, ACCESS_READ);
    if (!host)
        return false;
    for (unsigned i = 0; i < instruction->count; i++)
        thread->registers[instruction->operands[i]] = extend_for(instruction, read_element(host + i * size, size));
    return true;
}

bool access_store(struct thread *thread, const struct instruction *instruction) {
    const unsigned size = element_size(instruction);
    uint8_t *host = locate_operand(thread, instruction, size * instruction->count, ACCESS_WRITE);
    if (!host)
        return false;
    for (unsigned i = 0; i < instruction->count; i++)
        write_element(host + i * size, size, thread->registers[instruction->operands[i]]);
    return true;
}

bool access_atomic(struct thread *thread, const struct instruction *instruction) {
    const unsigned size = element_size(instruction);
    uint8_t *host = locate_operand(thread, instruction, size * instruction->count, ACCESS_WRITE);
    if (!host)
        return false;
    uint64_t *registers = thread->registers;
    const uint64_t sources[4] = {read_element(host, size), registers[instruction->operands[1]],
                                 registers[instruction->operands[2]]};
    write_element(host, size,
                  type_is_float(instruction->type) ? float_evaluate(instruction, ROUND_NEAREST, sources)
                                                   : integer_evaluate(instruction, sources, &thread->carry));
    registers[instruction->operands[0]] = sources[0];
    return true;
}

bool access_start_copy(struct thread *thread, const struct instruction *instruction) {
    struct stack *stack = thread->stack;
    struct pending_copy copy = {.size = instruction->count, .group = stack->copy_groups};
    copy.target = locate_operand(thread, instruction, copy.size, ACCESS_WRITE);
    if (!copy.target)
        return false;
    const uint32_t length = (uint32_t)thread->registers[instruction->operands[2]];
    if (length > copy.size)
        return thread_fault(thread, instruction, FAULT_OTHER, "the source of a cp.async is longer than its target");
    if (length) {
        const uint64_t address = thread->registers[instruction->operands[1]];
        const uint8_t *source = locate(thread, instruction, SPACE_GLOBAL, address, copy.size, ACCESS_READ);
        if (!source)
            return false;
        memcpy(copy.bytes, source, length);
    }
    // Until the wait, the target holds neither the old data nor the new.
    fill_with_garbage(copy.target, copy.size);
    stack->copies = array_grow(stack->copies, stack->copy_count, sizeof copy);
    stack->copies[stack->copy_count++] = copy;
    return true;
}

void access_finish_copies(struct thread *thread, uint32_t groups_left) {
    struct stack *stack = thread->stack;
    size_t kept = 0;
    for (size_t i = 0; i < stack->copy_count; i++) {
        const struct pending_copy copy = stack->copies[i];
        if (stack->copy_groups - copy.group > groups_left)
            memcpy(copy.target, copy.bytes, copy.size);
        else
            stack->copies[kept++] = copy;
    }
    stack->copy_count = kept;
}
