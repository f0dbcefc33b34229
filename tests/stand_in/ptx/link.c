// Finds what a kernel can reach, and lays out the shared variables among it; and what a wgmma's sums can reach.
#include "ptx/parser.h"

#include <stdlib.h>

struct reach {
    bool *functions, *variables;
};

static bool visit(const struct program *program, size_t index, struct reach *reach);

static bool visit_callees(const struct program *program, const struct function *caller, int32_t slot,
                          struct reach *reach) {
    if (slot < 0) {
        const uint64_t index = caller->constants[-1 - slot] - FUNCTION_WINDOW;
        return index >= program->function_count || visit(program, index, reach);
    }
    for (size_t i = 0; i < program->function_count; i++)
        if (!program->functions[i].is_kernel && program->functions[i].code && !visit(program, i, reach))
            return false;
    return true;
}

static bool visit(const struct program *program, size_t index, struct reach *reach) {
    const struct function *function = &program->functions[index];
    if (reach->functions[index])
        return true;
    reach->functions[index] = true;
    if (!function->code) {
        report("PTX: undefined function: %s", function->name);
        return false;
    }
    for (size_t i = 0; i < function->code_count; i++) {
        const struct instruction *instruction = &function->code[i];
        if (instruction->opcode == OP_SHARED_ADDRESS)
            reach->variables[instruction->offset] = true;
        if (instruction->opcode == OP_CALL && !visit_callees(program, function, instruction->operands[1], reach))
            return false;
    }
    return true;
}

static bool lay_out_shared(const struct program *program, struct function *kernel, const bool *reached) {
    kernel->shared_addresses = allocate_zeroed(program->shared_count, sizeof *kernel->shared_addresses);
    uint64_t size = 0;
    uint32_t dynamic_alignment = 1;
    for (size_t i = 0; i < program->shared_count; i++) {
        const struct shared_variable variable = program->shared[i];
        if (reached[i] && !variable.dynamic) {
            size = round_up(size, variable.alignment);
            kernel->shared_addresses[i] = SHARED_START + size;
            size += variable.size;
        } else if (reached[i] && variable.alignment > dynamic_alignment) {
            dynamic_alignment = variable.alignment;
        }
    }
    size = round_up(size, dynamic_alignment);
    if (size > SHARED_DEFAULT_LIMIT) {
        report("PTX: more than 48 KiB of static shared memory: %s", kernel->name);
        return false;
    }
    kernel->shared_size = size;
    for (size_t i = 0; i < program->shared_count; i++)
        if (program->shared[i].dynamic)
            kernel->shared_addresses[i] = SHARED_START + size;
    return true;
}

static void add_accumulator(struct function *function, bool *is_added, int32_t slot) {
    if (is_added[slot])
        return;
    is_added[slot] = true;
    function->accumulators = array_grow(function->accumulators, function->accumulator_count, sizeof slot);
    function->accumulators[function->accumulator_count++] = slot;
}

void find_accumulators(struct function *function) {
    bool *is_added = allocate_zeroed(function->register_count, sizeof(bool));
    for (size_t before = SIZE_MAX; before != function->accumulator_count;) {
        before = function->accumulator_count;
        for (const struct instruction *at = function->code; at < function->code + function->code_count; at++) {
            const bool is_product = at->opcode == OP_COLLECTIVE && at->operation == WARPGROUP_MULTIPLY;
            for (int i = 0; is_product && i < 4 * at->count; i++)
                add_accumulator(function, is_added, function->listed[at->offset + i]);
            if (at->opcode == OP_MOVE && at->operands[1] >= 0 && is_added[at->operands[1]])
                add_accumulator(function, is_added, at->operands[0]);
        }
    }
    free(is_added);
}

bool link_kernel(const struct program *program, struct function *kernel) {
    struct reach reach = {.functions = allocate_zeroed(program->function_count, sizeof(bool)),
                          .variables = allocate_zeroed(program->shared_count, sizeof(bool))};
    const bool is_linked =
        visit(program, kernel - program->functions, &reach) && lay_out_shared(program, kernel, reach.variables);
    free(reach.functions);
    free(reach.variables);
    return is_linked;
}
