// A thread's registers and local memory, and the calls that add frames to them.
#include "machine/cluster.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CALL_DEPTH = 1024 };

static void *ensure_capacity(void *memory, size_t *capacity, size_t needed, size_t unit) {
    if (memory && needed <= *capacity)
        return memory;
    memory = reallocate(memory, needed * unit);
    fill_with_garbage((uint8_t *)memory + *capacity * unit, (needed - *capacity) * unit);
    *capacity = needed;
    return memory;
}

// Makes a frame whose constants start at `first_slot`, and gives the place of its slot 0.
static size_t push_frame(struct stack *stack, const struct function *function, size_t first_slot) {
    const size_t base = first_slot + function->constant_count;
    stack->slots =
        ensure_capacity(stack->slots, &stack->slot_capacity, base + function->register_count, sizeof(uint64_t));
    stack->local = ensure_capacity(stack->local, &stack->local_capacity, stack->local_size + function->local_size, 1);
    for (size_t i = 0; i < function->constant_count; i++)
        stack->slots[base - 1 - i] = function->constants[i];
    stack->slots[base + SLOT_FRAME] = LOCAL_WINDOW + stack->local_size;
    stack->local_size += function->local_size;
    return base;
}

void stack_acquire(struct thread *thread) {
    struct stack *stack = thread->cluster->free_stacks;
    if (stack) {
        // It still has the kernel's frame, since nothing writes to constants.
        thread->cluster->free_stacks = stack->next_free;
        stack->local_size = thread->function->local_size;
        stack->call_count = 0;
        stack->copy_count = 0;
        stack->store_count = 0;
    } else {
        stack = allocate_zeroed(1, sizeof *stack);
        push_frame(stack, thread->function, 0);
    }
    thread->stack = stack;
    thread->registers = stack->slots + thread->function->constant_count;
}

void stack_release(struct thread *thread) {
    thread->stack->next_free = thread->cluster->free_stacks;
    thread->cluster->free_stacks = thread->stack;
    thread->stack = NULL;
}

void stack_free_all(struct cluster *cluster) {
    while (cluster->free_stacks) {
        struct stack *stack = cluster->free_stacks;
        cluster->free_stacks = stack->next_free;
        free(stack->slots);
        free(stack->local);
        free(stack->calls);
        free(stack->copies);
        free(stack->stores);
        free(stack);
    }
}

static bool call_fits(const struct instruction *call, const struct function *caller, const struct function *callee) {
    if (!callee->code || callee->is_kernel || callee->parameter_count != call->count)
        return false;
    for (size_t i = 0; i < callee->parameter_count; i++)
        if (call[1 + i].offset + callee->parameters[i].size > caller->local_size)
            return false;
    return call->offset < 0 || call->offset + callee->result.size <= caller->local_size;
}

bool stack_call(struct thread *thread, const struct instruction *call) {
    const struct program *program = thread->cluster->launch->program;
    const struct function *caller = thread->function;
    struct stack *stack = thread->stack;
    const uint64_t index = thread->registers[call->operands[1]] - FUNCTION_WINDOW;
    if (index >= program->function_count || !call_fits(call, caller, &program->functions[index]))
        return thread_fault(thread, call, FAULT_OTHER, "invalid call");
    if (stack->call_count == MAX_CALL_DEPTH)
        return thread_fault(thread, call, FAULT_ADDRESS, "stack overflow");

    const struct function *callee = &program->functions[index];
    const size_t caller_base = thread->registers - stack->slots;
    const size_t callee_local = stack->local_size;
    const size_t caller_local = callee_local - caller->local_size;
    stack->calls = array_grow(stack->calls, stack->call_count, sizeof *stack->calls);
    stack->calls[stack->call_count++] = (struct call){.caller = caller, .site = call, .registers = caller_base};
    const size_t base = push_frame(stack, callee, caller_base + caller->register_count);
    for (size_t i = 0; i < callee->parameter_count; i++)
        memcpy(stack->local + callee_local + callee->parameters[i].offset,
               stack->local + caller_local + call[1 + i].offset, callee->parameters[i].size);
    thread->function = callee;
    thread->registers = stack->slots + base;
    thread->next = callee->code;
    return true;
}

void stack_return(struct thread *thread) {
    struct stack *stack = thread->stack;
    const struct call call = stack->calls[--stack->call_count];
    const struct region result = thread->function->result;
    stack->local_size -= thread->function->local_size;
    uint8_t *callee_local = stack->local + stack->local_size;
    if (call.site->offset >= 0)
        memcpy(callee_local - call.caller->local_size + call.site->offset, callee_local + result.offset, result.size);
    thread->function = call.caller;
    thread->registers = stack->slots + call.registers;
    thread->next = call.site + 1 + call.site->count;
}
