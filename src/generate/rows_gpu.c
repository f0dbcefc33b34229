// Fills the GPU's template for a row pipeline.
#include "generate/rows_gpu.h"

typedef struct {
    const Pipeline *pipeline;
    Arena *arena;
    Speller speller;
    int lanes;
    Text functions, slots;
    Strings function_names;
} Writer;

static int element_bytes(const Step *load) {
    return type_info(load->declared)->bytes;
}

// As many as make 16 bytes of the narrowest tensor that streams, unless the widest would then take over 32.
static int choose_lanes(const Pipeline *pipeline) {
    int least = 4, most = 1;
    for (int i = 0; i < pipeline->workload->tensor_count; i++) {
        const Tensor *tensor = &pipeline->workload->tensors[i];
        if (shape_count(&tensor->shape) >= pipeline->rows * pipeline->columns) {
            least = MIN(least, type_info(tensor->type)->bytes);
            most = MAX(most, type_info(tensor->type)->bytes);
        }
    }
    return MIN(16 / least, 32 / most);
}

// Whether a load's vectors are aligned as those of the outputs are. Others are read an element at a time.
static bool is_packed(const Writer *writer, const Step *step) {
    if (!step->live || !step_is_contiguous(step) || step->access.offset % writer->lanes)
        return false;
    const Pipeline *pipeline = writer->pipeline;
    bool follows_rows = pipeline->rows == 1 || pipeline->columns % writer->lanes == 0;
    for (const Term *term = step->access.terms; term < step->access.terms + step->access.count; term++) {
        const bool dense = term->variable == STEP_ROW && term->extent == pipeline->rows &&
                           (term->stride - pipeline->columns) % writer->lanes == 0;
        follows_rows |= dense;
        if (term->variable != STEP_COLUMN && !dense && term->stride % writer->lanes)
            return false;
    }
    return follows_rows;
}

static bool is_held(const Writer *writer, const Step *step) {
    return is_packed(writer, step) && pipeline_streams(writer->pipeline, step) &&
           (__builtin_popcount(step->passes) > 1 || !writer->pipeline->reduces) && !step->ready;
}

static void add_fetch(const Writer *writer, Text *code, const Step *step, const char *words) {
    Arena *arena = writer->arena;
    text_format(code, "fetch(%s, %s + %s, first, %d);\n", words,
                tensor_variable(arena, &writer->pipeline->workload->tensors[step->tensor]),
                step_name(arena, step->from[0]), element_bytes(step));
}

static const char *unpack(Arena *arena, Type type, const char *words) {
    const char *bits = arena_format(arena, "lane_bits(%s, lane, %d)", words, type_info(type)->bytes);
    if (type == TYPE_BF16)
        return arena_format(arena, "f32_of_bits(half_of_word(%s[lane / 2], lane %% 2))", words);
    if (type == TYPE_F16)
        return arena_format(arena, "f16_of_word(%s[lane / 2], lane %% 2)", words);
    if (type_is_float(type))
        return arena_format(arena, type == TYPE_F32 ? "f32_of_bits((u32)%s)" : "f64_of_bits(%s)", bits);
    return type == TYPE_BOOL ? arena_format(arena, "%s != 0", bits)
                             : arena_format(arena, "(%s)%s", type_name(type), bits);
}

static void add_varying(const Writer *writer, Text *fetches, Text *body, const Step *step) {
    Arena *arena = writer->arena;
    const char *name = step_name(arena, step), *value;
    if (is_packed(writer, step)) {
        const char *words = arena_format(arena, is_held(writer, step) ? "%s_held[HOLD ? item : 0]" : "%s_words", name);
        if (is_held(writer, step))
            text_add(fetches, "if (!HOLD)\n    ");
        else
            text_format(fetches, "u32 %s[WORDS(%d)];\n", words, element_bytes(step));
        add_fetch(writer, fetches, step, words);
        value = unpack(arena, step->declared, words);
    } else if (step->kind == STEP_COLUMN) {
        value = "first + lane";
    } else {
        value = step_spell(writer->pipeline, &writer->speller, step, "", step_name);
        value = step->kind == STEP_LOAD ? arena_format(arena, "inside ? %s : 0", value) : value;
    }
    text_format(body, "const %s %s = %s;\n", working_name(step->type), name, value);
}

// `value`, folded over the row's threads.
static const char *across(Writer *writer, Fold fold, Type type, const char *value) {
    Arena *arena = writer->arena;
    const char *function = arena_format(arena, "%s_across_%s", fold_name(fold), working_name(type));
    const bool is_cuda = writer->speller.language == LANGUAGE_CUDA, wide = type_info(type)->bytes == 8;
    if (!strings_have(&writer->function_names, function))
        TEMPLATE_ADD(&writer->functions, "rows_gpu.cu", is_cuda ? "across_cuda" : "across_opencl",
                     {"function", function}, {"name", fold_name(fold)}, {"type", working_name(type)},
                     {"fold", spell_fold(&writer->speller, fold, type, "a", "b")},
                     {"ptx_type", type_is_float(type) ? type_name(type)
                                  : wide              ? "b64"
                                                      : "b32"},
                     {"register", type_is_float(type) ? (wide ? "d" : "f") : (wide ? "l" : "r")});
    const int number = writer->function_names.count;
    strings_add(arena, &writer->function_names, function);
    text_format(&writer->slots, "SHARED %s slots%d[%s];\n", working_name(type), number,
                is_cuda ? "32 + CLUSTER" : "THREADS * BLOCK_ROWS");
    return arena_format(arena, "%s(%s, slots%d)", function, value, number);
}

typedef struct {
    Text totals, fetches, body, deposits, after;
} PassText;

static void add_reduction(Writer *writer, PassText *text, const Step *step) {
    Arena *arena = writer->arena;
    const Type type = step_total_type(step);
    const char *name = step_name(arena, step), *own = arena_format(arena, "%s_own", name),
               *value = step_name(arena, step->from[0]);
    text_format(&text->totals, "%s %s = %s;\n", working_name(type), own, spell_identity(arena, step->fold, type));
    if (!fold_finds_position(step->fold)) {
        text_format(&text->body, "if (inside)\n    %s = %s;\n", own,
                    spell_fold(&writer->speller, step->fold, type, own, value));
        text_format(&text->after, "const %s %s = %s;\n", working_name(type), name,
                    across(writer, step->fold, type, own));
        return;
    }
    // A thread that is never beaten keeps position 0, which is right if every value is the neutral one.
    const char *best = arena_format(arena, "%s_best", name), *positions = working_name(step->type);
    text_format(&text->totals, "%s %s_at = 0;\n", positions, name);
    text_format(&text->body, "if (inside && %s)\n    %s = %s, %s_at = first + lane;\n",
                spell_beats(arena, step->fold, type, value, own), own, value, name);
    text_format(&text->after, "const %s %s = %s;\n", working_name(type), best,
                across(writer, step->fold == FOLD_ARGMAX ? FOLD_MAX : FOLD_MIN, type, own));
    value = arena_format(arena, "%s ? (%s)COLUMNS : %s_at", spell_beats(arena, step->fold, type, best, own), positions,
                         name);
    text_format(&text->after, "const %s %s = %s;\n", positions, name, across(writer, FOLD_MIN, step->type, value));
}

static void add_store(const Writer *writer, PassText *text, const Store *store) {
    Arena *arena = writer->arena;
    const Tensor *tensor = &writer->pipeline->workload->tensors[store->tensor];
    const char *variable = tensor_variable(arena, tensor), *value = step_name(arena, store->value);
    const int bytes = type_info(tensor->type)->bytes;
    text_format(&text->fetches, "u32 %s_words[WORDS(%d)];\n", variable, bytes);
    if (type_is_half(tensor->type)) {
        text_format(&text->fetches, "f32 %s_even = 0;\n", variable);
        text_format(&text->body, "if (lane %% 2)\n    %s_words[lane / 2] = pair_%s(%s_even, %s);\n%s_even = %s;\n",
                    variable, type_name(tensor->type), variable, value, variable, value);
    } else {
        value = type_is_float(tensor->type) ? arena_format(arena, "bits_of_%s(%s)", type_name(tensor->type), value)
                                            : arena_format(arena, "(u64)(i64)%s", value);
        text_format(&text->body, "set_lane_bits(%s_words, lane, %d, %s);\n", variable, bytes, value);
    }
    text_format(&text->deposits, "if (writes)\n    deposit(%s + row_0 * COLUMNS, first, %d, %s_words);\n", variable,
                bytes, variable);
}

static void add_row_steps(const Writer *writer, Text *code, int ready) {
    const Pipeline *pipeline = writer->pipeline;
    for (int id = 0; id < pipeline->step_count; id++) {
        const Step *step = pipeline->steps[id];
        if (step->live && !step->varies && step->ready == ready &&
            (step->kind == STEP_LOAD || step->kind == STEP_APPLY))
            text_format(code, "const %s %s = %s;\n", working_name(step->type), step_name(writer->arena, step),
                        step_spell(pipeline, &writer->speller, step, "", step_name));
    }
}

static void add_pass(Writer *writer, Text *code, int pass) {
    const Pipeline *pipeline = writer->pipeline;
    Arena *arena = writer->arena;
    PassText text = {text_start(arena), text_start(arena), text_start(arena), text_start(arena), text_start(arena)};
    if (pass == 0 && pipeline->reduces && writer->speller.language == LANGUAGE_CUDA)
        text_add(&text.after, "#if CLUSTER > 1\nasm volatile(\"barrier.cluster.wait;\");\n#endif\n");
    for (int id = 0; id < pipeline->step_count; id++) {
        const Step *step = pipeline->steps[id];
        if (step->live && step->varies && step->passes >> pass & 1)
            add_varying(writer, &text.fetches, &text.body, step);
        if (step->live && step->kind == STEP_REDUCE && step_pass(step) == pass)
            add_reduction(writer, &text, step);
    }
    for (int i = 0; i < pipeline->store_count && pass == pipeline->store_pass; i++)
        if (pipeline->stores[i].whole)
            add_store(writer, &text, &pipeline->stores[i]);
    add_row_steps(writer, &text.after, pass + 1);
    TEMPLATE_ADD(code, "rows_gpu.cu", "pass", {"totals", text.totals.data}, {"fetches", text.fetches.data},
                 {"body", text.body.data}, {"deposits", text.deposits.data}, {"after", text.after.data});
}

// Returns the words that a thread holds for each item.
static int add_held(const Writer *writer, Text *code) {
    Text fetches = text_start(writer->arena);
    int words = 0;
    for (int id = 0; id < writer->pipeline->step_count; id++) {
        const Step *step = writer->pipeline->steps[id];
        if (!is_held(writer, step))
            continue;
        const char *name = step_name(writer->arena, step);
        text_format(code, "u32 %s_held[HOLD ? ITEMS : 1][WORDS(%d)];\n", name, element_bytes(step));
        add_fetch(writer, &fetches, step, arena_format(writer->arena, "%s_held[item]", name));
        words += writer->lanes * element_bytes(step) / 4;
    }
    if (words)
        TEMPLATE_ADD(code, "rows_gpu.cu", "hold", {"fetches", fetches.data});
    return words;
}

const char *rows_for_gpu(const Pipeline *pipeline, const DeviceLimits *limits) {
    Arena *arena = pipeline->arena;
    Writer writer = {pipeline,
                     arena,
                     {arena, limits->language, true},
                     choose_lanes(pipeline),
                     text_start(arena),
                     .slots = text_start(arena)};
    Text body = text_start(arena);
    add_row_steps(&writer, &body, 0);
    const int held_words = add_held(&writer, &body);
    for (int pass = 0; pass < pipeline->pass_count; pass++)
        add_pass(&writer, &body, pass);
    for (const Store *store = pipeline->stores; store < pipeline->stores + pipeline->store_count; store++) {
        const Tensor *tensor = &pipeline->workload->tensors[store->tensor];
        if (!store->whole)
            text_format(&body, "if (writes && part == 0 && thread == 0)\n    %s[row_0] = %s;\n",
                        tensor_variable(arena, tensor),
                        spell_store(arena, tensor->type, step_name(arena, store->value)));
    }
    TEMPLATE_ADD(&writer.functions, "rows_gpu.cu", "kernel",
                 {"parameters", pipeline_parameters(pipeline, limits->language)}, {"slots", writer.slots.data},
                 {"body", body.data});
    return arena_format(arena, "%s%s%s", rows_gpu_header(pipeline, limits, writer.lanes, held_words),
                        template_library(arena, limits->language, writer.functions.data), writer.functions.data);
}
