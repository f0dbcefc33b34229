// Fuzzes the expression language: parsing, evaluation, and every generator on the graph that results.
#include "target.h"

#include "generate/generator.h"
#include "task/work.h"

static const char inputs[] = "sizes: {m: 6, n: 40}\n"
                             "inputs:\n"
                             "  x: f32[m, n]\n  h: bf16[m, n]\n  w: f16[n]\n  v: f32[n, m]\n  c: f64[2, m, n]\n"
                             "  k: i32[m, n]\n  t: i64[m]\n  b: bool[n]\n  s: f32\n";

static Task *parse(Arena *arena, const char *output, const char *compute, Error *error) {
    return task_parse(arena_format(arena, "%soutputs:\n  y: %s\ncompute: %s\n", inputs, output, compute), "task.yaml",
                      NULL, error);
}

// The declaration that fits what the statements assign to `y`, or null.
static const char *declare_output(Arena *arena, const char *text, Error *error) {
    Task *task = parse(arena, "f32[]", "y = s", error);
    FUZZ_REQUIRE(task, "the inputs are wrong", error->message);
    Evaluator evaluator = {.arena = arena, .names = task->workloads->sizes, .error = error};
    Graph *graph = evaluator.graph = graph_create(arena);
    for (int i = 0; task->workloads->tensors[i].is_input; i++) {
        const Tensor *tensor = &task->workloads->tensors[i];
        const Node *node = graph_input(graph, i, tensor->type, &tensor->shape, tensor->by_value);
        evaluator.names = binding_add(arena, evaluator.names, tensor->name, value_tensor(&evaluator, node));
    }
    Script script;
    const char *output = NULL;
    if (syntax_parse_script(arena, text, (Place){"compute", 1}, &script, error) &&
        evaluate_script(&evaluator, &script)) {
        const Value *y = binding_find(evaluator.names, "y");
        output = y && y->kind == VALUE_TENSOR
                     ? arena_format(arena, "%s%s", type_name(y->node->type), shape_spell(arena, &y->node->shape))
                     : "f32[]";
    }
    task_free(task);
    return output;
}

static void generate(Arena *arena, const Generator *generator, const Workload *workload, Language language) {
    Error error = {0};
    const DeviceLimits limits = fuzz_limits(language);
    const Kernel *kernel;
    FUZZ_REQUIRE(generator_run(arena, generator, workload, &limits, &kernel, &error), generator->name, error.message);
    FUZZ_REQUIRE(kernel || generator != &plain_generator, generator->name, "it must take any graph");
    if (!kernel)
        return;
    Space *space = space_create(kernel, workload, &limits, &error);
    FUZZ_REQUIRE(space, generator->name, error.message);
    fuzz_require_round_trip(arena, &(Candidate){space, space->start});
    space_free(space);
}

// Work is counted and code is generated only for what a device can hold.
static bool fits(const Graph *graph) {
    for (int id = 0; id < graph->count; id++)
        if (node_count(graph->nodes[id]) > 1 << 20)
            return false;
    return true;
}

bool fuzz_expression(const char *text) {
    Arena *arena = arena_create();
    Error error = {0};
    const char *output = declare_output(arena, text, &error);
    Task *task = output ? parse(arena, output, yaml_quote(arena, text), &error) : NULL;
    if (!task)
        fuzz_require_clean(&error);
    if (task && fits(task->workloads->graph)) {
        const Work work = work_count(task->workloads);
        FUZZ_REQUIRE(work.bytes > 0 && work.bytes <= (double)workload_bytes(task->workloads), "wrong bytes", text);
        for (const Generator *const *generator = generators; *generator; generator++)
            generate(arena, *generator, task->workloads, strlen(text) % LANGUAGE_COUNT);
    }
    const bool accepted = task;
    task_free(task);
    arena_free(arena);
    return accepted;
}
