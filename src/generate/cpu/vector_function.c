#include "generate/cpu/vector_function.h"

void vector_function_add_types(Text *code, const Pipeline *pipeline, Type real, int per_lane) {
    const Type operand = per_lane > 1 ? TYPE_I32 : real;
    TEMPLATE_ADD(code, "vector_function.c", "types", {"per_lane", spell_integer(code->arena, per_lane)},
                 {"real", working_name(real)}, {"vector", vector_type(real)}, {"operand", working_name(operand)},
                 {"operands", vector_type(operand)}, {"types", vector_types(pipeline, "")});
}

void vector_function_need(VectorFunction *function, const Step *step) {
    if (!step || function->needed[step->id])
        return;
    function->needed[step->id] = true;
    for (int i = 0; i < COUNT_OF(step->from) && !function->given[step->id]; i++)
        if (i != 1 || !step_is_contiguous(step))
            vector_function_need(function, step->from[i]);
}

void vector_function_store(VectorFunction *function) {
    const Pipeline *pipeline = function->pipeline;
    Arena *arena = pipeline->arena;
    text_add(&function->end, "const int stream = 0;\n");
    for (const Store *store = pipeline->stores; store < pipeline->stores + pipeline->store_count; store++) {
        vector_function_need(function, store->value);
        vector_function_need(function, store->start);
        const Tensor *tensor = &pipeline->workload->tensors[store->tensor];
        const char *start = vector_row_value(arena, store->start);
        if (store->whole)
            vector_add_store(pipeline, &function->end, store, arena_format(arena, "%s + column", start));
        else
            text_format(&function->end, "if (column == 0)\nt->%s[%s] = %s;\n", tensor_variable(arena, tensor), start,
                        spell_store(arena, tensor->type, vector_row_value(arena, store->value)));
    }
}

void vector_function_add(Text *code, const VectorFunction *function, const char *type, const char *name,
                         const char *parameters) {
    Arena *arena = code->arena;
    const Pipeline *pipeline = function->pipeline;
    Text steps = text_start(arena), fields = text_start(arena), row = text_start(arena);
    for (int id = 0; id < pipeline->step_count; id++) {
        const Step *step = pipeline->steps[id];
        const char *own = step_name(arena, step), *given = function->given[id];
        if (step->kind == STEP_ROW || step->kind == STEP_LEVEL ||
            (function->needed[id] && !step->varies && !step_is_literal(step)))
            text_format(&fields, "%s %s;\n", working_name(step->type), own);
        if (!function->needed[id])
            continue;
        if (given && step->varies)
            text_format(&steps, "const %s %s = %s;\n", vector_type(step->type), own, given);
        else if (given)
            text_format(&steps, "row->%s = %s;\n", own, given);
        else if (step->kind == STEP_COLUMN)
            text_format(&steps, "const %s %s = %s;\n", vector_type(step->type), own, vector_spell(pipeline, step));
        else if (step->varies)
            vector_add_step(pipeline, &steps, step);
        else if (step->kind > STEP_CONSTANT)
            vector_add_row_step(pipeline, &steps, step);
    }
    text_add(&steps, function->end.data);
    if (strstr(steps.data, "row->"))
        TEMPLATE_ADD(&row, "vector_function.c", "row", {"fields", fields.data}, {"row", function->row},
                     {"level", function->level});
    TEMPLATE_ADD(code, "vector_function.c", "function", {"type", type}, {"name", name}, {"parameters", parameters},
                 {"row", row.data}, {"column", function->column}, {"steps", steps.data});
}
