// Exports CUDA and OpenCL kernels: their code and launches as tables, for the host code in the templates to walk.
#include "export/target.h"

#include <inttypes.h>

#define TEMPLATES "export_gpu.c"

static bool is_cuda(const Export *export) {
    return export->device->limits.language == LANGUAGE_CUDA;
}

// As string literals, one for each line.
static void add_literal(Text *text, const char *at) {
    text_add(text, "\"");
    for (; *at; at++) {
        const unsigned char c = (unsigned char)*at;
        if (c == '\n')
            text_add(text, at[1] ? "\\n\"\n\"" : "\\n");
        else if (c == '"' || c == '\\' || (c == '?' && text->data[text->length - 1] == '?'))
            text_format(text, "\\%c", c);
        else
            text_format(text, c < ' ' || c > '~' ? "\\%03o" : "%c", c);
    }
    text_add(text, "\"");
}

// A CUDA binary begins with pairs of names, as the source and as the module have them. Returns the module's name for
// `entry`; or, with none, where the module starts.
static const char *look_up(Bytes binary, const char *entry) {
    const char *name = binary.data;
    while (*name) {
        const char *lowered = name + strlen(name) + 1;
        if (entry && same(name, entry))
            return lowered;
        name = lowered + strlen(lowered) + 1;
    }
    return entry ? entry : name + 1;
}

static const char *spell_code(const Export *export, const Variant *variant) {
    Text code = text_start(export->arena);
    if (is_cuda(export)) {
        const char *module = look_up(variant->binary, NULL);
        const size_t size = variant->binary.size - (size_t)(module - (const char *)variant->binary.data);
        for (size_t i = 0; i < size; i++)
            text_format(&code, "0x%02x,%s", (unsigned char)module[i], i % 20 == 19 ? "\n" : "");
        text_add(&code, "0");
        return code.data;
    }
    Text source = text_start(export->arena);
    for (int i = 0; i < variant->plan->macro_names.count; i++)
        text_format(&source, "#define %s %s\n", variant->plan->macro_names.items[i],
                    variant->plan->macro_values.items[i]);
    text_format(&source, "#line 1\n%s", variant->plan->kernel->source);
    add_literal(&code, source.data);
    return code.data;
}

static void add_buffer(Text *text, const Export *export, const Variant *variant, const Argument *argument) {
    const bool is_tensor = argument->kind == ARGUMENT_TENSOR;
    const int at = (int)argument->value;
    const Tensor *tensor = is_tensor ? &variant->workload->tensors[at] : &variant->plan->scratch[at];
    text_format(text, ".kind = %s, .value = %" PRId64 ", .bytes = %" PRId64,
                tensor->by_value ? "SCALAR"
                : is_tensor      ? "TENSOR"
                                 : "SCRATCH",
                is_tensor ? at : export_offset(export, variant->plan, at), tensor_bytes(tensor));
}

static void add_numbers(Text *text, const char *field, const uint64_t *wide, const uint32_t *narrow, uint32_t count) {
    text_format(text, ", .%s = {%s", field, count ? "" : "0");
    for (uint32_t i = 0; i < count; i++)
        text_format(text, "%s%" PRIu64, i ? ", " : "", wide ? wide[i] : narrow[i]);
    text_add(text, "}");
}

static void add_argument(Text *text, const Export *export, const Variant *variant, const Argument *argument) {
    text_add(text, "{");
    if (argument->kind == ARGUMENT_NUMBER) {
        text_format(text, ".kind = NUMBER, .value = 0x%" PRIx64 ", .bytes = %d", (uint64_t)argument->value,
                    type_info(argument->type)->bytes);
    } else if (argument->kind == ARGUMENT_MAP) {
        const MappedTensor *mapped = &variant->plan->maps[argument->value];
        const TensorMap *map = &mapped->map;
        add_buffer(text, export, variant, &mapped->target);
        text_format(text, ",\n .map = &(const Map){.offset = %" PRId64 ", .rank = %u, .type = %u, .swizzle = %u",
                    map->offset, map->rank, map->data_type, map->swizzle);
        add_numbers(text, "sizes", map->sizes, NULL, map->rank);
        add_numbers(text, "strides", map->strides, NULL, map->rank - 1);
        add_numbers(text, "box", NULL, map->box, map->rank);
        text_add(text, "}");
    } else {
        add_buffer(text, export, variant, argument);
    }
    text_add(text, "},\n");
}

// The tensors and then the scratch: all of them, or those that are zeroed.
static const char *list_buffers(const Export *export, const Variant *variant, bool zeroed) {
    const Workload *workload = variant->workload;
    Text list = text_start(export->arena);
    for (int i = 0; i < workload->tensor_count; i++)
        if (!zeroed || workload->tensors[i].zeroed)
            add_argument(&list, export, variant, &(Argument){.kind = ARGUMENT_TENSOR, .value = i});
    for (int i = 0; zeroed && i < variant->plan->scratch_count; i++)
        if (variant->plan->scratch[i].zeroed)
            add_argument(&list, export, variant, &(Argument){.kind = ARGUMENT_SCRATCH, .value = i});
    return list.data;
}

static const char *spell_triple(Arena *arena, const int64_t sizes[3]) {
    return arena_format(arena, "%" PRId64 ", %" PRId64 ", %" PRId64, sizes[0], sizes[1], sizes[2]);
}

static void write_variant(Text *text, const Export *export, int index) {
    Arena *arena = export->arena;
    const Variant *variant = &export->variants[index];
    const Plan *plan = variant->plan;
    Text launches = text_start(arena), flags = text_start(arena), options = text_start(arena);
    for (const Launch *launch = plan->launches; launch < plan->launches + plan->launch_count; launch++) {
        const Geometry *geometry = &launch->geometry;
        Text arguments = text_start(arena);
        for (int i = 0; i < launch->argument_count; i++)
            add_argument(&arguments, export, variant, &launch->arguments[i]);
        EXPORT_ADD(&launches, export, TEMPLATES, "launch",
                   {"entry", is_cuda(export) ? look_up(variant->binary, launch->entry) : launch->entry},
                   {"grid", spell_triple(arena, geometry->grid)}, {"block", spell_triple(arena, geometry->block)},
                   {"cluster", spell_triple(arena, geometry->cluster)},
                   {"shared", spell_integer(arena, geometry->shared)}, {"arguments", arguments.data});
    }
    for (int i = 0; i < plan->kernel->flags.count; i++)
        text_format(&flags, "%s ", plan->kernel->flags.items[i]);
    add_literal(&options, flags.data);
    EXPORT_ADD(text, export, TEMPLATES, "variant", {"title", export_title(arena, variant)},
               {"variant", arena_format(arena, "variant%d", index)}, {"array", arena_format(arena, "code%d", index)},
               {"code", spell_code(export, variant)}, {"options", options.data},
               {"tensors", list_buffers(export, variant, false)},
               {"bytes", spell_integer(arena, export_workspace(export, variant))},
               {"clears", list_buffers(export, variant, true)}, {"launches", launches.data},
               {"launch_count", spell_integer(arena, plan->launch_count)});
}

static void write_kernels(Text *text, Export *export) {
    Arena *arena = export->arena;
    int arguments = 1;
    for (const Variant *variant = export->variants; variant < export->variants + export->variant_count; variant++)
        for (int i = 0; i < variant->plan->launch_count; i++)
            arguments = MAX(arguments, variant->plan->launches[i].argument_count);
    EXPORT_ADD(text, export, TEMPLATES, "tables", {"most_arguments", spell_integer(arena, arguments)});
    EXPORT_ADD(text, export, is_cuda(export) ? "export_cuda.c" : "export_opencl.c", "host",
               {"capability", spell_integer(arena, export->device->limits.capability)},
               {"units", spell_integer(arena, export->device->limits.units)},
               {"interleave", spell_integer(arena, MAP_NO_INTERLEAVE)},
               {"promotion", spell_integer(arena, MAP_L2_PROMOTION)}, {"fill", spell_integer(arena, MAP_ZERO_FILL)});
    for (int i = 0; i < export->variant_count; i++)
        write_variant(text, export, i);
}

static void write_call(Text *text, const Export *export) {
    const Workload *workload = export->variants->workload;
    Text variants = text_start(export->arena), values = text_start(export->arena);
    for (int i = 0; i < export->variant_count; i++)
        text_format(&variants, "%s&variant%d", i ? ", " : "", i);
    for (int i = 0; i < workload->tensor_count; i++)
        text_format(&values, "%s%s%s_", i ? ", " : "", workload->tensors[i].by_value ? "&" : "",
                    workload->tensors[i].name);
    EXPORT_ADD(text, export, TEMPLATES, "call", {"variants", variants.data}, {"values", values.data},
               {"queue", is_cuda(export) ? "stream" : "queue"});
}

const Target cuda_target = {.options = "-O2 -pthread",
                            .libraries = "-lcuda",
                            .includes = "",
                            .queue = "void *stream",
                            .contract = "cuda",
                            .scratch_alignment = 256,
                            .write_kernels = write_kernels,
                            .write_call = write_call};

const Target opencl_target = {
    .options = "-O2 -pthread",
    .libraries = "-lOpenCL",
    .includes = "#ifndef CL_TARGET_OPENCL_VERSION\n#define CL_TARGET_OPENCL_VERSION 120\n#endif\n#include <CL/cl.h>",
    .buffer = "cl_mem",
    .queue = "cl_command_queue queue",
    .contract = "opencl",
    .scratch_alignment = 4096, // of a sub-buffer, on any device
    .write_kernels = write_kernels,
    .write_call = write_call};
