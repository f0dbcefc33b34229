#include "generate/gpu/scalar_function.h"

ScalarFunction scalar_function_start(const Pipeline *pipeline, const char *row, const char *level, const char *column) {
    return (ScalarFunction){
        pipeline, {[STEP_ROW] = row, [STEP_COLUMN] = column, [STEP_LEVEL] = level}, .end = text_start(pipeline->arena)};
}

void scalar_function_need(ScalarFunction *function, const Step *step) {
    if (!step || function->needed[step->id])
        return;
    function->needed[step->id] = true;
    for (int i = 0; i < COUNT_OF(step->from); i++)
        scalar_function_need(function, step->from[i]);
}

void scalar_function_return(ScalarFunction *function, const Step *step) {
    scalar_function_need(function, step);
    text_format(&function->end, "return %s;\n", step_name(function->end.arena, step));
}

void scalar_function_store(ScalarFunction *function) {
    const Pipeline *pipeline = function->pipeline;
    Arena *arena = pipeline->arena;
    scalar_function_need(function, pipeline->steps[STEP_COLUMN]);
    for (const Store *store = pipeline->stores; store < pipeline->stores + pipeline->store_count; store++) {
        const Tensor *tensor = &pipeline->workload->tensors[store->tensor];
        scalar_function_need(function, store->start);
        scalar_function_need(function, store->value);
        text_format(&function->end, "%s[(i64)%s + %s] = %s;\n", tensor_variable(arena, tensor),
                    step_name(arena, store->start), step_name(arena, pipeline->steps[STEP_COLUMN]),
                    spell_store(arena, tensor->type, step_name(arena, store->value)));
    }
}

void scalar_function_add(Text *code, const ScalarFunction *function, Language language, const char *type,
                         const char *name, const char *parameters) {
    Arena *arena = code->arena;
    const Pipeline *pipeline = function->pipeline;
    Text steps = text_start(arena);
    for (int id = 0; id < pipeline->step_count; id++) {
        const Step *step = pipeline->steps[id];
        if (function->needed[id] && !step_is_literal(step))
            text_format(&steps, "const %s %s = %s;\n", working_name(step->type), step_name(arena, step),
                        function->given[id]
                            ? function->given[id]
                            : step_spell(pipeline, &(Speller){arena, language, .fast = true}, step, "", step_name));
    }
    text_add(&steps, function->end.data);
    TEMPLATE_ADD(code, "scalar_function.cu", "function", {"type", type}, {"name", name}, {"parameters", parameters},
                 {"steps", steps.data});
}

static bool is_loaded(const Pipeline *const *pipelines, int tensor) {
    for (; *pipelines; pipelines++)
        for (int id = 0; id < (*pipelines)->step_count; id++)
            if ((*pipelines)->steps[id]->kind == STEP_LOAD && (*pipelines)->steps[id]->tensor == tensor)
                return true;
    return false;
}

const char *scalar_function_add_tensors(Text *code, const Pipeline *const *pipelines, Language language) {
    Arena *arena = code->arena;
    const Workload *workload = pipelines[0]->workload;
    Text arguments = text_start(arena), variables = text_start(arena), parameters = text_start(arena);
    for (int i = 0; i < workload->tensor_count; i++) {
        const Tensor *tensor = &workload->tensors[i];
        if (!tensor->is_output && !is_loaded(pipelines, i))
            continue;
        const char *comma = arguments.length ? ", " : "";
        text_format(&arguments, "%s%s", comma, tensor->name);
        text_format(&variables, "%s%s", comma, tensor_variable(arena, tensor));
        text_format(&parameters, "%s%s", comma, tensor_parameter(arena, language, tensor));
    }
    TEMPLATE_ADD(code, "scalar_function.cu", "tensors", {"tensors", variables.data}, {"parameters", parameters.data});
    return arena_format(arena, "$size_arguments, %s", arguments.data);
}
