// The interpreter's loop: one long switch, so that the frequent instructions cost no call.
#include "machine/cluster.h"
#include "machine/numbers.h"

// A thread steps aside after this many backward jumps, in case it spins on what a neighbour has yet to write.
enum { LOOPS_PER_TURN = 1 << 12 };

static inline uint64_t shift_right(const struct instruction *instruction, uint64_t value, uint32_t amount) {
    value = extend_for(instruction, value);
    if (instruction->flags & FLAG_SIGNED)
        return (uint64_t)((int64_t)value >> (amount < 64 ? amount : 63));
    return amount < 64 ? value >> amount : 0;
}

static inline bool integer_compare(const struct instruction *instruction, uint64_t left, uint64_t right) {
    const uint64_t sign = (uint64_t)(instruction->flags & FLAG_SIGNED) << 63;
    left = left << instruction->spare_bits ^ sign;
    right = right << instruction->spare_bits ^ sign;
    return instruction->variant >> ((left >= right) + (left > right)) & 1;
}

static uint64_t pack(const struct instruction *instruction, const uint64_t *registers) {
    const unsigned width = type_bits(instruction->type) / instruction->count;
    uint64_t whole = 0;
    for (unsigned i = 0; i < instruction->count; i++)
        whole |= extend(registers[instruction->operands[1 + i]], 64 - width, false) << i * width;
    return whole;
}

static void unpack(const struct instruction *instruction, uint64_t *registers) {
    const unsigned width = type_bits(instruction->type) / instruction->count;
    const uint64_t whole = registers[instruction->operands[4]];
    for (unsigned i = 0; i < instruction->count; i++)
        registers[instruction->operands[i]] = whole >> i * width;
}

static bool jump_indexed(struct thread *thread, const struct instruction *instruction, uint32_t index) {
    const struct instruction *table = instruction + instruction->offset;
    if (table->opcode != OP_JUMP || (int64_t)index + 1 >= table->offset)
        return thread_fault(thread, instruction, FAULT_OTHER, "branch index out of range");
    thread->next = table + 1 + index;
    return true;
}

// Shared memory goes to another block at once, so nothing may still be using it.
static void leave(struct thread *thread) {
    const struct block *block = thread->block;
    if (thread->stack->store_count)
        thread_fault(thread, thread->stack->stores->instruction, FAULT_OTHER, "no wait for a bulk store");
    stack_release(thread);
    collective_leave(thread);
    if (!block->live_warps && block->load_count)
        thread_fault(thread, block->loads->instruction, FAULT_OTHER, "no wait for a bulk load");
    if (!block->live_warps && block->product_count)
        thread_fault(thread, block->products->instruction, FAULT_OTHER, "no wait for a wgmma");
}

// The rare instructions, which may change the thread's place and frame. Gives false if the thread cannot go on.
static bool run_control(struct thread *thread, const struct instruction *instruction) {
    const uint32_t operand = (uint32_t)thread->registers[instruction->operands[1]];
    switch (instruction->opcode) {
    case OP_ATOMIC:
        return access_atomic(thread, instruction);
    case OP_COPY_START:
        return access_start_copy(thread, instruction);
    case OP_COPY_COMMIT:
        thread->stack->copy_groups++;
        return true;
    case OP_COPY_WAIT:
        access_finish_copies(thread, operand);
        return true;
    case OP_MBARRIER:
        return mbarrier_run(thread, instruction);
    case OP_BULK_LOAD:
        return bulk_start_load(thread, instruction);
    case OP_BULK_STORE:
        return bulk_start_store(thread, instruction);
    case OP_BULK_COMMIT:
        thread->stack->store_groups++;
        return true;
    case OP_BULK_WAIT:
        return bulk_finish_stores(thread, operand);
    case OP_PROXY_FENCE:
        thread->block->era++;
        return true;
    case OP_JUMP_INDEXED:
        return jump_indexed(thread, instruction, operand);
    case OP_CALL:
        return stack_call(thread, instruction);
    case OP_RETURN:
        stack_return(thread);
        return true;
    case OP_EXIT:
        leave(thread);
        return false;
    case OP_PAUSE:
        return !thread_pause(thread);
    case OP_YIELD:
        thread_yield(thread);
        return false;
    case OP_COLLECTIVE:
        collective_join(thread);
        return false;
    case OP_CLUSTER_ARRIVE:
        return collective_arrive_at_cluster(thread, instruction);
    case OP_CLUSTER_WAIT:
        return collective_wait_for_cluster(thread);
    case OP_ASSERT:
        return thread_fault(thread, instruction, FAULT_ASSERTION, "failed assertion");
    default:
        return thread_fault(thread, instruction, FAULT_OTHER, "trap");
    }
}

void thread_run(struct thread *thread) {
    const struct instruction *next = thread->next;
    uint64_t *registers = thread->registers;
    for (;;) {
        const struct instruction *instruction = next++;
        const int32_t *operands = instruction->operands;
        const uint64_t first = registers[operands[1]];
        const uint64_t second = registers[operands[2]];
        uint64_t result;
        switch (instruction->opcode) {
        case OP_INTEGER:
            result = integer_evaluate(instruction,
                                      (const uint64_t[]){first, second, registers[operands[3]], registers[operands[4]]},
                                      &thread->carry);
            break;
        case OP_FLOAT:
            result = float_evaluate(instruction, instruction->variant,
                                    (const uint64_t[]){first, second, registers[operands[3]]});
            break;
        case OP_CONVERT:
            result = number_convert(instruction, first, second);
            break;
        case OP_COMPARE_FLOAT:
            result = float_compare(instruction, first, second);
            break;
        case OP_MOVE:
            result = first;
            break;
        case OP_ADD:
            result = first + second;
            break;
        case OP_SUBTRACT:
            result = first - second;
            break;
        case OP_MULTIPLY:
            result = first * second;
            break;
        case OP_MULTIPLY_ADD:
            result = first * second + registers[operands[3]];
            break;
        case OP_MULTIPLY_WIDE:
            result = extend_for(instruction, first) * extend_for(instruction, second);
            break;
        case OP_AND:
            result = first & second;
            break;
        case OP_OR:
            result = first | second;
            break;
        case OP_XOR:
            result = first ^ second;
            break;
        case OP_SHIFT_LEFT:
            result = (uint32_t)second < 64 ? first << (uint32_t)second : 0;
            break;
        case OP_SHIFT_RIGHT:
            result = shift_right(instruction, first, (uint32_t)second);
            break;
        case OP_EXTEND:
            result = extend_for(instruction, first);
            break;
        case OP_COMPARE:
            result = integer_compare(instruction, first, second);
            break;
        case OP_SELECT:
            result = registers[operands[3]] & 1 ? first : second;
            break;
        case OP_ADD_F32:
            result = bits_of_float(float_of_bits(first) + float_of_bits(second));
            break;
        case OP_SUBTRACT_F32:
            result = bits_of_float(float_of_bits(first) - float_of_bits(second));
            break;
        case OP_MULTIPLY_F32:
            result = bits_of_float(float_of_bits(first) * float_of_bits(second));
            break;
        case OP_FMA_F32:
            result =
                bits_of_float(fmaf(float_of_bits(first), float_of_bits(second), float_of_bits(registers[operands[3]])));
            break;
        case OP_MAXIMUM_F32:
            result = bits_of_float((float)maximum_of(float_of_bits(first), float_of_bits(second)));
            break;
        case OP_COMPARE_F32:
            result = (relation_of(float_of_bits(first), float_of_bits(second)) & instruction->variant) != 0;
            break;
        case OP_FMA_F64:
            result = bits_of_double(
                fma(double_of_bits(first), double_of_bits(second), double_of_bits(registers[operands[3]])));
            break;
        case OP_PACK:
            result = pack(instruction, registers);
            break;
        case OP_SPECIAL:
            result = special_read(thread, instruction->operation, (int)instruction->offset);
            break;
        case OP_SHARED_ADDRESS:
            result = thread->cluster->launch->kernel->shared_addresses[instruction->offset];
            break;
        case OP_UNPACK:
            unpack(instruction, registers);
            continue;
        case OP_LOAD:
            if (!access_load(thread, instruction))
                return;
            continue;
        case OP_STORE:
            if (!access_store(thread, instruction))
                return;
            continue;
        case OP_JUMP_IF:
        case OP_JUMP_UNLESS:
            if ((first & 1) != (instruction->opcode == OP_JUMP_IF))
                continue;
            __attribute__((fallthrough));
        case OP_JUMP:
            next = instruction + instruction->offset;
            if (instruction->offset > 0 || ++thread->loops % LOOPS_PER_TURN)
                continue;
            thread->next = next;
            time_out_parked(thread->cluster);
            thread_yield(thread);
            return;
        default:
            thread->next = next;
            if (!run_control(thread, instruction))
                return;
            next = thread->next;
            registers = thread->registers;
            continue;
        }
        registers[operands[0]] = result;
    }
}
