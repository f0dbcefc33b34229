#include "generate/rows.h"

const char *rows_parameters(const Pipeline *pipeline, Language language) {
    Text text = text_start(pipeline->arena);
    for (int i = 0; i < pipeline->workload->tensor_count; i++) {
        text_separate(&text, ", ");
        text_add(&text, tensor_parameter(pipeline->arena, language, &pipeline->workload->tensors[i]));
    }
    return text.data;
}

const char *rows_arguments(const Pipeline *pipeline) {
    Text text = text_start(pipeline->arena);
    for (int i = 0; i < pipeline->workload->tensor_count; i++) {
        text_separate(&text, ", ");
        text_add(&text, pipeline->workload->tensors[i].name);
    }
    return text.data;
}

bool rows_streams(const Pipeline *pipeline, const Step *load) {
    return step_is_contiguous(load) && (pipeline->rows == 1 || load->from[0]->kind != STEP_CONSTANT);
}

static const char *generate(Arena *arena, const Workload *workload, const DeviceLimits *limits) {
    const Pipeline *pipeline = pipeline_from_graph(arena, workload);
    if (!pipeline)
        return NULL;
    return limits->language == LANGUAGE_C ? rows_for_cpu(pipeline, limits) : rows_for_gpu(pipeline, limits);
}

const Generator rows_generator = {"rows", generate};
