// cp.async.bulk, with and without a tensor map.
//
// A load's target holds garbage until its barrier is seen to complete. A store happens when its thread waits for it,
// and its source must not change before then.
#include "machine/cluster.h"
#include "machine/numbers.h"

enum { MAP_ALIGNMENT = 64, BOX_ALIGNMENT = 128 };

static bool read_map(struct thread *thread, const struct instruction *instruction, struct tensor_map *map) {
    const uint64_t address = thread->registers[instruction->operands[1]];
    const uint64_t window = address >> 32 << 32;
    if (window == LOCAL_WINDOW || window == SHARED_WINDOW)
        return thread_fault(thread, instruction, FAULT_ADDRESS, "a tensor map is neither global nor __grid_constant__");
    uint8_t bytes[2 * MAP_ALIGNMENT];
    for (int at = 0; at < 2 * MAP_ALIGNMENT; at += MAP_ALIGNMENT) {
        const uint8_t *host = access_generic(thread, instruction, address + at, MAP_ALIGNMENT, ACCESS_READ);
        if (!host)
            return false;
        memcpy(bytes + at, host, MAP_ALIGNMENT);
    }
    memcpy(map, bytes, sizeof *map);
    if (map->mark != TENSOR_MAP_MARK || map->rank != instruction->count)
        return thread_fault(thread, instruction, FAULT_OTHER, "not a tensor map of that rank");
    return map->span == CHUNK || map->box[0] * map->element_size == map->span ||
           thread_fault(thread, instruction, FAULT_OTHER, "a box narrower than its swizzle is not modelled");
}

static bool describe(struct thread *thread, const struct instruction *instruction, struct bulk_copy *copy) {
    const uint64_t *registers = thread->registers;
    const uint32_t length = instruction->count ? 0 : (uint32_t)registers[instruction->operands[5]];
    struct tensor_map *map = &copy->map;
    *copy = (struct bulk_copy){.instruction = instruction};
    *map = (struct tensor_map){.address = registers[instruction->operands[1]],
                               .sizes = {length},
                               .box = {length},
                               .rank = 1,
                               .element_size = 1,
                               .span = CHUNK};
    if (instruction->count && !read_map(thread, instruction, map))
        return false;
    for (int axis = 0; axis < instruction->count; axis++) {
        copy->corner[axis] = (int32_t)registers[thread->function->listed[instruction->offset + axis]];
        if (copy->corner[axis] < 0 && instruction->opcode == OP_BULK_STORE)
            return thread_fault(thread, instruction, FAULT_OTHER, "a bulk store at a negative coordinate");
    }
    copy->size = map->element_size;
    for (int axis = 0; axis < map->rank; axis++)
        copy->size *= map->box[axis];
    copy->address = (uint32_t)registers[instruction->operands[4]] % (1U << SHARED_RANK_SHIFT);
    if (length % CHUNK || (int64_t)copy->corner[0] * map->element_size % CHUNK ||
        copy->address % (instruction->count ? BOX_ALIGNMENT : CHUNK))
        return thread_fault(thread, instruction, FAULT_ALIGNMENT, "a misaligned bulk copy");
    return true;
}

// Gives false for a row of the box that lies outside the tensor.
static bool find_row(const struct bulk_copy *copy, uint32_t row, uint64_t *address) {
    const struct tensor_map *map = &copy->map;
    *address = map->address;
    for (int axis = 1; axis < map->rank; row /= map->box[axis++]) {
        const uint64_t coordinate = (int64_t)copy->corner[axis] + row % map->box[axis];
        if (coordinate >= map->sizes[axis])
            return false;
        *address += coordinate * map->strides[axis - 1];
    }
    return true;
}

static void round_to_tf32(uint8_t *chunk) {
    uint32_t words[CHUNK / 4];
    memcpy(words, chunk, CHUNK);
    for (int i = 0; i < CHUNK / 4; i++)
        if (isfinite(float_of_bits(words[i])))
            words[i] = (words[i] + 0xfff + (words[i] >> 13 & 1)) & ~0x1fffU;
    memcpy(chunk, words, CHUNK);
}

// Between global memory and the shared memory of the thread's own block.
static bool move_box(struct thread *thread, const struct bulk_copy *copy) {
    const struct tensor_map *map = &copy->map;
    const bool is_load = copy->instruction->opcode == OP_BULK_LOAD;
    const uint32_t row_size = map->box[0] * map->element_size;
    const uint64_t end = map->sizes[0] * map->element_size;
    uint64_t row_address = 0;
    bool row_exists = false;
    for (uint32_t at = 0; at < copy->size; at += CHUNK) {
        if (at % row_size == 0)
            row_exists = find_row(copy, at / row_size, &row_address);
        const uint64_t position = (int64_t)copy->corner[0] * map->element_size + at % row_size;
        uint8_t *chunk = thread->block->shared + (swizzled(copy->address + at, map->span) - SHARED_START);
        if (is_load)
            memset(chunk, 0, CHUNK);
        if (!row_exists || position >= end)
            continue;
        uint8_t *global = access_generic(thread, copy->instruction, row_address + position, CHUNK,
                                         is_load ? ACCESS_READ : ACCESS_WRITE);
        if (!global)
            return false;
        // An H100 clips a store only to whole chunks.
        memcpy(is_load ? chunk : global, is_load ? global : chunk,
               is_load && end - position < CHUNK ? end - position : CHUNK);
        if (is_load && map->is_tf32)
            round_to_tf32(chunk);
    }
    return true;
}

// `rank_field` is the upper part of a shared address.
static bool send_to(struct thread *thread, struct bulk_copy copy, uint32_t rank_field, uint32_t barrier) {
    struct block *block;
    struct block *barrier_block;
    uint8_t *target = access_shared(thread, copy.instruction, rank_field | copy.address, copy.size, CHUNK, &block);
    copy.barrier = target ? access_shared(thread, copy.instruction, barrier, 8, 8, &barrier_block) : NULL;
    if (!copy.barrier)
        return false;
    if (block != barrier_block)
        return thread_fault(thread, copy.instruction, FAULT_OTHER, "a bulk load's mbarrier is in another block");
    fill_with_garbage(target, copy.size);
    memset(&block->written_in[(target - block->shared) / CHUNK], 0, copy.size / CHUNK * sizeof *block->written_in);
    block->loads = array_grow(block->loads, block->load_count, sizeof copy);
    block->loads[block->load_count++] = copy;
    wake_parked(block);
    return true;
}

bool bulk_start_load(struct thread *thread, const struct instruction *instruction) {
    const uint32_t offsets = (1U << SHARED_RANK_SHIFT) - 1;
    const uint32_t barrier = (uint32_t)thread->registers[instruction->operands[2]];
    struct bulk_copy copy;
    if (!describe(thread, instruction, &copy))
        return false;
    if (!(instruction->flags & FLAG_MULTICAST))
        return send_to(thread, copy, thread->registers[instruction->operands[4]] & ~offsets, barrier);
    for (uint32_t rank = 0; rank < MAX_CLUSTER_BLOCKS; rank++) {
        const uint32_t field = (rank + 1) << SHARED_RANK_SHIFT;
        if (thread->registers[instruction->operands[3]] >> rank & 1 &&
            !send_to(thread, copy, field, field | (barrier & offsets)))
            return false;
    }
    return true;
}

bool bulk_land(struct thread *thread, const uint8_t *barrier, uint32_t bytes) {
    struct block *block = thread->block;
    size_t end = 0;
    uint32_t sent = 0;
    for (; end < block->load_count && sent < bytes; end++)
        sent += block->loads[end].barrier == barrier ? block->loads[end].size : 0;
    if (sent > bytes)
        return thread_fault(thread, block->loads[end - 1].instruction, FAULT_OTHER,
                            "a bulk load brings more bytes than its mbarrier expects");
    if (sent < bytes)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < block->load_count; i++)
        if (i >= end || block->loads[i].barrier != barrier)
            block->loads[kept++] = block->loads[i];
        else if (!move_box(thread, &block->loads[i]))
            return false;
    block->load_count = kept;
    return true;
}

bool bulk_start_store(struct thread *thread, const struct instruction *instruction) {
    struct stack *stack = thread->stack;
    struct bulk_copy copy;
    const uint8_t *source = describe(thread, instruction, &copy)
                                ? access_asynchronously(thread, instruction, copy.address, copy.size)
                                : NULL;
    if (!source)
        return false;
    copy.hash = hash_of(source, copy.size);
    copy.group = stack->store_groups;
    stack->stores = array_grow(stack->stores, stack->store_count, sizeof copy);
    stack->stores[stack->store_count++] = copy;
    return true;
}

bool bulk_finish_stores(struct thread *thread, uint32_t groups_left) {
    struct stack *stack = thread->stack;
    size_t kept = 0;
    for (size_t i = 0; i < stack->store_count; i++) {
        const struct bulk_copy *copy = &stack->stores[i];
        if (stack->store_groups - copy->group <= groups_left)
            stack->stores[kept++] = *copy;
        else if (hash_of(thread->block->shared + (copy->address - SHARED_START), copy->size) != copy->hash)
            return thread_fault(thread, copy->instruction, FAULT_OTHER,
                                "shared memory changed while a bulk store was reading it");
        else if (!move_box(thread, copy))
            return false;
    }
    stack->store_count = kept;
    return true;
}
