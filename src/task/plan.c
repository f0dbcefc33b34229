#include "task/plan.h"

#include "task/map_argument.h"

#include <inttypes.h>

static bool read_dimensions(Evaluator *evaluator, const Expr *expr, const char *what, int64_t sizes[3]) {
    sizes[0] = sizes[1] = sizes[2] = 1;
    const int count = !expr ? 0 : expr->kind == EXPR_LIST ? expr->count : 1;
    if (expr && (count < 1 || count > 3))
        return FAIL_AT(evaluator->error, expr->place, "%s has from one to three sizes", what);
    for (int i = 0; i < count; i++) {
        if (!evaluate_count(evaluator, expr->kind == EXPR_LIST ? expr->parts[i] : expr, what, 1, &sizes[i]))
            return false;
        if (sizes[i] > INT32_MAX)
            return FAIL_AT(evaluator->error, expr->place, "%s is %" PRId64 ", more than a device takes", what,
                           sizes[i]);
    }
    return true;
}

static double volume(const int64_t sizes[3]) {
    return (double)sizes[0] * (double)sizes[1] * (double)sizes[2];
}

static bool read_geometry(Evaluator *evaluator, const LaunchSpec *spec, const DeviceLimits *limits,
                          Geometry *geometry) {
    geometry->shared = 0;
    if (!read_dimensions(evaluator, spec->grid, "`grid`", geometry->grid) ||
        !read_dimensions(evaluator, spec->block, "`block`", geometry->block) ||
        !read_dimensions(evaluator, spec->cluster, "`cluster`", geometry->cluster) ||
        (spec->shared && !evaluate_count(evaluator, spec->shared, "`shared`", 0, &geometry->shared)))
        return false;
    if (spec->block && volume(geometry->block) > limits->most_threads)
        return FAIL_AT(evaluator->error, spec->block->place, "a block of %.0f threads is more than the device's %d",
                       volume(geometry->block), limits->most_threads);
    if (spec->cluster && volume(geometry->cluster) > limits->most_cluster)
        return FAIL_AT(evaluator->error, spec->cluster->place, "a cluster of %.0f blocks is more than the device's %d",
                       volume(geometry->cluster), limits->most_cluster);
    if (spec->shared && geometry->shared > limits->shared_bytes)
        return FAIL_AT(evaluator->error, spec->shared->place,
                       "%" PRId64 " bytes of shared memory are more than the device's %" PRId64, geometry->shared,
                       limits->shared_bytes);
    return true;
}

static const Tensor *find_tensor(const Workload *workload, const Plan *plan, const Expr *expr, Argument *argument) {
    const int tensor = expr->kind == EXPR_NAME ? workload_find(workload, expr->text) : -1;
    if (tensor >= 0) {
        *argument = (Argument){ARGUMENT_TENSOR, workload->tensors[tensor].type, tensor};
        return &workload->tensors[tensor];
    }
    for (int i = 0; expr->kind == EXPR_NAME && i < plan->scratch_count; i++)
        if (same(plan->scratch[i].name, expr->text)) {
            *argument = (Argument){ARGUMENT_SCRATCH, plan->scratch[i].type, i};
            return &plan->scratch[i];
        }
    return NULL;
}

static bool read_map(Evaluator *evaluator, const Space *space, Plan *plan, const Expr *call, Argument *argument) {
    if (plan->kernel->language != LANGUAGE_CUDA)
        return FAIL_AT(evaluator->error, call->place, "only CUDA has `tensor_map`; pass the tensor itself");
    if (space->limits.capability < 90)
        return FAIL_AT(evaluator->error, call->place, "`tensor_map` needs sm_90 or later, and this GPU is sm_%d",
                       space->limits.capability);
    MappedTensor *mapped = ARENA_PUSH(evaluator->arena, plan->maps, plan->map_count);
    const Tensor *tensor = call->count > 1 ? find_tensor(space->workload, plan, call->parts[1], &mapped->target) : NULL;
    if (!tensor || tensor->by_value)
        return FAIL_AT(evaluator->error, call->place, "`tensor_map` first takes the name of a tensor or of scratch");
    *argument = (Argument){ARGUMENT_MAP, tensor->type, plan->map_count - 1};
    return map_argument_read(evaluator, call, tensor, &mapped->map);
}

static bool read_argument(Evaluator *evaluator, const Space *space, Plan *plan, const Expr *expr, Argument *argument) {
    const Workload *workload = space->workload;
    if (find_tensor(workload, plan, expr, argument))
        return true;
    if (is_map_argument(expr))
        return read_map(evaluator, space, plan, expr, argument);
    // Bound so, tensors are offered for a mistyped name, and refused within arithmetic.
    Evaluator inner = *evaluator;
    for (int i = 0; i < workload->tensor_count; i++)
        inner.names = binding_add(inner.arena, inner.names, workload->tensors[i].name, (Value){.kind = VALUE_NONE});
    for (int i = 0; i < plan->scratch_count; i++)
        inner.names = binding_add(inner.arena, inner.names, plan->scratch[i].name, (Value){.kind = VALUE_NONE});
    if (!evaluate_check_names(&inner, expr))
        return false;
    const Value value = evaluate(evaluator, expr);
    if (!value_is_number(value))
        return FAIL_AT(evaluator->error, expr->place,
                       "an argument is a tensor's name, or a number made of sizes and parameters%s%s",
                       value.kind ? "" : "\n    ", value.kind ? "" : evaluator->error->message);
    // C converts to what the function takes, so it is given all the digits.
    const Type real = plan->kernel->language == LANGUAGE_C ? TYPE_F64 : TYPE_F32;
    const Type type = value.typed ? value.type : value.kind == VALUE_REAL ? real : TYPE_I64;
    *argument = (Argument){ARGUMENT_NUMBER, type, (int64_t)type_encode(type, value.real, value.integer)};
    return true;
}

static bool read_launch(Evaluator *evaluator, const Space *space, Plan *plan, const LaunchSpec *spec, Launch *launch) {
    const Workload *workload = space->workload;
    const Expr *args = spec->args;
    launch->entry = spec->entry;
    launch->argument_count = !args ? workload->tensor_count : args->kind == EXPR_LIST ? args->count : 1;
    if (launch->argument_count > MOST_ARGUMENTS)
        return FAIL_AT(evaluator->error, spec->place, "a launch has at most %d arguments", MOST_ARGUMENTS);
    launch->arguments = ARENA_NEW(evaluator->arena, Argument, launch->argument_count);
    for (int i = 0; i < launch->argument_count; i++)
        if (!args)
            launch->arguments[i] = (Argument){ARGUMENT_TENSOR, workload->tensors[i].type, i};
        else if (!read_argument(evaluator, space, plan, args->kind == EXPR_LIST ? args->parts[i] : args,
                                &launch->arguments[i]))
            return false;
    return read_geometry(evaluator, spec, &space->limits, &launch->geometry);
}

static bool read_macros(Evaluator *evaluator, const Candidate *candidate, Plan *plan) {
    const Kernel *kernel = plan->kernel;
    Arena *arena = evaluator->arena;
    for (int i = 0; i < kernel->parameter_count; i++)
        if (kernel->parameters[i].macro) {
            strings_add(arena, &plan->macro_names, kernel->parameters[i].name);
            strings_add(arena, &plan->macro_values, macro_spell(arena, candidate_value(candidate, i)));
        }
    for (int i = 0; i < kernel->defines.count; i++) {
        const NamedExpr *define = &kernel->defines.items[i];
        const Value value = evaluate(evaluator, define->expr);
        if (!value_is_number(value) && value.kind != VALUE_STRING)
            return value.kind &&
                   FAIL_AT(evaluator->error, define->expr->place, "`%s` must be a number or a string", define->name);
        if (strings_have(&plan->macro_names, define->name))
            return FAIL_AT(evaluator->error, define->expr->place, "`%s` is both a parameter and a define",
                           define->name);
        strings_add(arena, &plan->macro_names, define->name);
        strings_add(arena, &plan->macro_values, macro_spell(arena, value));
    }
    return true;
}

static bool read_scratch(Evaluator *evaluator, const Workload *workload, Plan *plan) {
    const NamedExprs *scratch = &plan->kernel->scratch;
    for (int i = 0; i < scratch->count; i++) {
        const Place place = scratch->items[i].expr->place;
        Tensor *tensor = ARENA_PUSH(evaluator->arena, plan->scratch, plan->scratch_count);
        *tensor = (Tensor){.name = scratch->items[i].name, .place = place, .zeroed = scratch->items[i].zeroed};
        if (i == MOST_SCRATCH)
            return FAIL_AT(evaluator->error, place, "a kernel has at most %d scratch tensors", MOST_SCRATCH);
        if (workload_find(workload, tensor->name) >= 0 || binding_find(evaluator->names, tensor->name))
            return FAIL_AT(evaluator->error, place, "the name `%s` is taken", tensor->name);
        if (!tensor_declare(evaluator, scratch->items[i].expr, tensor))
            return false;
        if (tensor->by_value)
            return FAIL_AT(evaluator->error, place, "scratch is a tensor; for one element write %s[]",
                           type_name(tensor->type));
    }
    return true;
}

static bool has_maps(const Expr *args) {
    for (int i = 0; args && args->kind == EXPR_LIST && i < args->count; i++)
        if (is_map_argument(args->parts[i]))
            return true;
    return args && is_map_argument(args);
}

bool plan_has_maps(const Kernel *kernel) {
    for (int i = 0; i < kernel->launch_count; i++)
        if (has_maps(kernel->launches[i].args))
            return true;
    return false;
}

bool plan_fits(Evaluator *evaluator, const Space *space) {
    const Kernel *kernel = space->kernel;
    const bool mapped = plan_has_maps(kernel);
    Plan plan = {.kernel = kernel};
    Launch launch;
    bool fits = !mapped || read_scratch(evaluator, space->workload, &plan);
    for (int i = 0; fits && i < kernel->launch_count; i++)
        fits = mapped ? read_launch(evaluator, space, &plan, &kernel->launches[i], &launch)
                      : read_geometry(evaluator, &kernel->launches[i], &space->limits, &launch.geometry);
    return fits;
}

const Plan *plan_create(Arena *arena, const Candidate *candidate, Error *error) {
    const Kernel *kernel = candidate->space->kernel;
    Evaluator evaluator = {.arena = arena, .names = candidate_names(arena, candidate), .error = error};
    Plan *plan = ARENA_NEW(arena, Plan, 1);
    *plan = (Plan){.kernel = kernel,
                   .launches = ARENA_NEW(arena, Launch, kernel->launch_count),
                   .launch_count = kernel->launch_count,
                   .names = evaluator.names};
    if (!read_macros(&evaluator, candidate, plan) || !read_scratch(&evaluator, candidate->space->workload, plan))
        return NULL;
    for (int i = 0; i < kernel->launch_count; i++)
        if (!read_launch(&evaluator, candidate->space, plan, &kernel->launches[i], &plan->launches[i]))
            return NULL;
    return plan;
}

void plan_digest(const Plan *plan, Digester *digester) {
    for (int i = 0; i < plan->launch_count; i++) {
        const Launch *launch = &plan->launches[i];
        digester_add_text(digester, launch->entry);
        digester_add(digester, &launch->geometry, sizeof launch->geometry);
        digester_add(digester, launch->arguments, (size_t)launch->argument_count * sizeof *launch->arguments);
    }
    for (int i = 0; i < plan->map_count; i++)
        digester_add(digester, &plan->maps[i], sizeof plan->maps[i]);
    for (int i = 0; i < plan->scratch_count; i++)
        digester_add_integer(digester, 2 * tensor_bytes(&plan->scratch[i]) + plan->scratch[i].zeroed);
}
