// Writes a candidate as one file that can be read, edited and judged again.
#include "base/output.h"
#include "task/kernel/c_tokens.h"
#include "task/kernel/plan.h"
#include "task/kernel/python_keys.h"
#include "task/kernel/source.h"

static void add_key(Text *text, const char *indent, const char *key, const Expr *expr) {
    if (expr)
        text_format(text, "%s%s: %s\n", indent, key, yaml_quote(text->arena, expr->source));
}

static void add_launch(Text *text, const LaunchSpec *launch, const char *first, const char *indent) {
    text_format(text, "%sentry: %s\n", first, yaml_quote(text->arena, launch->entry));
    add_key(text, indent, "args", launch->args);
    add_key(text, indent, "grid", launch->grid);
    add_key(text, indent, "block", launch->block);
    add_key(text, indent, "cluster", launch->cluster);
    add_key(text, indent, "shared", launch->shared);
    add_key(text, indent, "team", launch->team);
    add_key(text, indent, "returns", launch->returns);
}

// Starts a key. An empty key is written only if it must keep the task's own from being inherited.
static bool open_key(Text *text, const Kernel *of_task, const char *key, int count, const char *empty) {
    if (count || (of_task && yaml_get(of_task->keys, key)))
        text_format(text, "%s:%s\n", key, count ? "" : empty);
    return count;
}

static void add_named(Text *text, const Kernel *of_task, const char *key, const NamedExprs *named) {
    open_key(text, of_task, key, named->count, " {}");
    for (int i = 0; i < named->count; i++) {
        const NamedExpr *item = &named->items[i];
        if (item->zeroed)
            text_format(text, "  %s:\n    zeroed: true\n", item->name);
        add_key(text, item->zeroed ? "    " : "  ", item->zeroed ? "type" : item->name, item->expr);
    }
}

// Writes all of the header except the space.
static void open_header(Text *text, const Kernel *kernel, const Kernel *of_task) {
    const bool listed = kernel->launch_count > 1 || (of_task && kernel != of_task);
    text_add(text, listed ? "/* hone\nlaunches:\n" : "/* hone\n");
    for (int i = 0; i < kernel->launch_count; i++)
        add_launch(text, &kernel->launches[i], listed ? "  - " : "", listed ? "    " : "");
    if (kernel->is_python)
        python_write_keys(kernel, text);
    open_key(text, of_task, "prepare", kernel->prepare_count, " []");
    for (int i = 0; i < kernel->prepare_count; i++)
        add_launch(text, &kernel->prepares[i], "  - ", "    ");
    add_named(text, of_task, "prepared", &kernel->prepared);
    if (kernel->alignment)
        text_format(text, "alignment: %d\n", kernel->alignment);
    else
        open_key(text, of_task, "alignment", 0, " default");
    add_named(text, of_task, "scratch", &kernel->scratch);
    add_named(text, of_task, "symbols", &kernel->symbols);
    add_named(text, of_task, "defines", &kernel->defines);
    if (!kernel->flags_from_task)
        open_key(text, of_task, "flags", kernel->flags.count, " []");
    for (int i = 0; !kernel->flags_from_task && i < kernel->flags.count; i++)
        text_format(text, "  - %s\n", kernel->flags.items[i]);
    open_key(text, of_task, "params", kernel->parameter_count, " {}");
}

void kernel_write_header(const Kernel *kernel, Text *text) {
    open_header(text, kernel, NULL);
    for (int i = 0; i < kernel->parameter_count; i++)
        add_key(text, "  ", kernel->parameters[i].name, kernel->parameters[i].values);
    open_key(text, NULL, "constraints", kernel->constraint_count, "");
    for (int i = 0; i < kernel->constraint_count; i++)
        text_format(text, "  - %s\n", yaml_quote(text->arena, kernel->constraints[i]->source));
    add_named(text, NULL, "baseline", &kernel->baseline);
    text_add(text, "*/\n");
}

// Whether the written file's code will name a parameter. That code includes the macros' definitions.
static bool will_be_in_code(const Plan *plan, const char *name) {
    bool found = parameter_is_in_code(plan->kernel, name);
    for (int i = 0; !plan->kernel->is_python && i < plan->macro_values.count; i++)
        found = found || source_uses(plan->macro_values.items[i], name);
    return found;
}

static void add_header(Text *text, const Candidate *candidate, const Plan *plan) {
    const Kernel *kernel = plan->kernel;
    const Kernel *of_task = candidate->space->workload->task->kernel;
    Arena *arena = text->arena;
    of_task = kernel->is_python || (of_task && of_task->is_python) ? NULL : of_task;
    open_header(text, kernel, of_task);
    for (int i = 0; i < kernel->parameter_count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        const Value value = candidate_value(candidate, i);
        const char *spelled =
            arena_format(arena, value.kind == VALUE_STRING ? "[\"%s\"]" : "[%s]", value_spell(arena, value));
        if (parameter->macro == will_be_in_code(plan, parameter->name))
            text_format(text, "  %s: %s\n", parameter->name, spelled);
        else
            text_format(text, "  %s: {values: %s, macro: %s}\n", parameter->name, spelled,
                        parameter->macro ? "true" : "false");
    }
    open_key(text, of_task, "constraints", 0, " []");
    text_add(text, "*/\n");
}

// Whether the line is a #line mark, and no comment or backslash joins the next line to it.
static bool is_line_mark(const char *line) {
    const char *end = line;
    while (starts_with(line, "#line ") && *end && *end != '\n')
        end = c_piece_end(end);
    return end > line && end == line + strcspn(line, "\n");
}

// Copies source without its #line marks and stamps. Those describe the original files, and would be wrong for this one.
static void add_source(Text *text, const char *at, const char *end) {
    while (at < end) {
        const size_t length = MIN(strcspn(at, "\n") + 1, (size_t)(end - at));
        if (!is_line_mark(at) && !output_is_stamp(at, STAMP_C) && !output_is_stamp(at, STAMP_PYTHON))
            text_add_part(text, at, length);
        at += length;
    }
}

static const char *write_file(Arena *arena, const Candidate *candidate, const Plan *plan) {
    if (!plan)
        return NULL;
    Text text = text_start(arena);
    const char *source = plan->kernel->source, *end = source + strlen(source);
    SourceHeader header = {.start = end, .end = end};
    source_find_header(arena, source, &header);
    // In Python the header is inside a string, so it stays where it is. If there is none, it gets a new string at the
    // end.
    if (plan->kernel->is_python) {
        add_source(&text, source, header.start);
        text_add(&text, header.text ? "" : "\nr\"\"\"\n");
        add_header(&text, candidate, plan);
        text_add(&text, header.text ? "" : "\"\"\"\n");
        add_source(&text, header.end + (*header.end == '\n'), end);
        return text.data;
    }
    add_header(&text, candidate, plan);
    Text defaults = text_start(arena), rest = text_start(arena);
    for (int i = 0; i < plan->macro_names.count; i++)
        text_format(&defaults, "#ifndef %s\n#define %s %s\n#endif\n", plan->macro_names.items[i],
                    plan->macro_names.items[i], plan->macro_values.items[i]);
    add_source(&rest, source, header.start);
    add_source(&rest, header.end + strspn(header.end, "\n"), end);
    // A source that is itself a candidate's file already has these definitions.
    if (!defaults.length || !starts_with(rest.data, defaults.data))
        text_format(&text, "%s\n", defaults.data);
    text_add(&text, rest.data);
    return text.data;
}

const char *candidate_file(Arena *arena, const Candidate *candidate, Error *error) {
    return write_file(arena, candidate, plan_specialize(arena, plan_create(arena, candidate, error)));
}

const char *candidate_general_file(Arena *arena, const Candidate *candidate, Error *error) {
    return write_file(arena, candidate, plan_create(arena, candidate, error));
}
