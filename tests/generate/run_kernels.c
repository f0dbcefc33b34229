// Runs generated kernels and the reference on data from the Python tests. runner.py is the other end.
//
// A request is a line of words, separated by tabs, whose last is a count of bytes that follow:
//     task                                  the task's text; it replaces the last task and its kernels
//     tensors  SIZES                        replies with a line for each tensor: name, type, roles, shape
//     generate GENERATOR SEED FLAGS         nothing, or its earlier source; replies with its number, schedule, source
//     run      KERNEL SIZES PLACE           the inputs' elements; replies with the outputs'
//     solve    SIZES                        the same; replies with each output's answer and then its tolerance
//     join     KERNEL                       adds a C kernel to those that are compiled together, across tasks
//     build                                 compiles those; `run` uses the result until the next `join`
// A reply is a line "ok BYTES" or "failed BYTES", and those bytes. Empty SIZES are the task's own. PLACE is
// `start`, `end` or `misaligned`: where tensors lie between their fences, at the least alignment that the kernel takes.
#include "generate/generator.h"
#include "generate/joint_job.h"
#include "judge/runner.h"
#include "support/support.h"
#include "task/dynamic.h"

#include <stdio.h>
#include <stdlib.h>

enum { MEMORY_BYTES = 1 << 30, POISON = 0xff };

typedef struct {
    Toolkit *toolkit;
    Setting setting;
    Runner *runner;
    Spot tensors[MOST_SCRATCH]; // the reference's
    Digest loaded;              // the key of the runner's program
    Arena *joint_arena;
    JointJob joint;
    // These last as long as the task.
    Arena *arena;
    Task *task;
    Candidate *kernels;
    int kernel_count;
} Server;

typedef struct {
    Arena *arena;
    const char *words[5];
    Bytes data;
    Text reply;
    Error error;
} Query;

static void forget_task(Server *server) {
    for (int i = 0; i < server->kernel_count; i++)
        space_free((Space *)server->kernels[i].space);
    server->kernels = NULL;
    server->kernel_count = 0;
    task_free(server->task);
    arena_reset(server->arena);
}

static const Workload *sized(const Server *server, Query *query, const char *sizes) {
    const Workload *timed = server->task->workloads;
    const Strings parts = strings_split(query->arena, sizes, " =");
    if (!parts.count)
        return timed;
    Sizing sizing = workload_sizing(timed);
    for (int i = 0; i + 1 < parts.count; i += 2) {
        const int at = dynamic_find(server->task, parts.items[i]);
        REQUIRE(at >= 0, "`%s` is not dynamic", parts.items[i]);
        sizing.of[at] = strtoll(parts.items[i + 1], NULL, 10);
    }
    return workload_resized(query->arena, timed, &sizing, &query->error);
}

static bool list_tensors(const Server *server, Query *query) {
    const Workload *workload = sized(server, query, query->words[1]);
    for (int i = 0; workload && i < workload->tensor_count; i++) {
        const Tensor *tensor = &workload->tensors[i];
        text_format(&query->reply, "%s\t%s\t%s%s\t%s\n", tensor->name, type_name(tensor->type),
                    tensor->is_input ? "i" : "", tensor->is_output ? "o" : "",
                    shape_spell(query->arena, &tensor->shape));
    }
    return workload;
}

static bool any_point(void *context, const Point *point) {
    (void)context, (void)point;
    return true;
}

// The reply is empty where the generator does not apply. Seed 0 is the generator's own schedule.
static bool generate(Server *server, Query *query) {
    const Generator *const *generator = generators;
    while (*generator && !same((*generator)->name, query->words[1]))
        generator++;
    REQUIRE(*generator, "there is no generator `%s`", query->words[1]);
    const DeviceLimits *limits = &server->toolkit->device.limits;
    const Kernel *generated;
    if (query->data.size
            ? !(generated = kernel_from_text(server->arena, (*generator)->name, limits->language,
                                             arena_copy(server->arena, query->data.data), &query->error))
            : !generator_run(server->arena, *generator, server->task->workloads, limits, &generated, &query->error))
        return false;
    if (!generated)
        return true;
    Kernel *kernel = ARENA_NEW(server->arena, Kernel, 1);
    *kernel = *generated;
    kernel->flags = strings_split(server->arena, query->words[3], " ");
    for (int i = 0; i < generated->flags.count; i++)
        strings_add(server->arena, &kernel->flags, generated->flags.items[i]);
    const Space *space = space_create(kernel, server->task->workloads, limits, &query->error);
    if (!space)
        return false;
    Candidate *candidate = ARENA_PUSH(server->arena, server->kernels, server->kernel_count);
    *candidate = (Candidate){space, space->start};
    const uint64_t seed = strtoull(query->words[2], NULL, 10);
    Random random = {seed};
    REQUIRE(!seed || space_find(space, &random, any_point, NULL, &candidate->point), "the space is empty");
    text_format(&query->reply, "%d\n%s\n%s", server->kernel_count - 1, candidate_spell(query->arena, candidate),
                kernel->source);
    return true;
}

// Compiles and loads the plan. Returns it as the loaded program needs it.
static const Plan *load(Server *server, Query *query, const Plan *plan, const Workload *workload) {
    server->setting.workload = workload;
    if (!server->runner && !(server->runner = runner_create(&server->setting, NULL, MEMORY_BYTES, NULL, &query->error)))
        return NULL;
    Runner *runner = server->runner;
    Job own = job_for_plan(query->arena, &server->toolkit->device, plan, workload);
    const Plan *joined =
        server->joint.job.binary.size ? joint_job_find(&server->joint, query->arena, &own, plan) : NULL;
    Job *job = joined ? &server->joint.job : &own;
    if (!same(job->key.hex, server->loaded.hex)) {
        if (!joined && !builder_build(server->toolkit->builder, job, &query->error))
            return NULL;
        remote_unload(runner->tools.worker, runner->program, TRUSTED);
        runner->program = remote_load(runner->tools.worker, job->binary, TRUSTED);
        server->loaded = job->key;
    }
    runner_place_scratch(runner, plan, runner->scratch);
    return joined ? joined : plan;
}

static void transfer(const Server *server, RequestKind kind, const Spot *spot, int64_t bytes) {
    const Request request = {.kind = kind, .handle = spot->region.handle, .a = spot->offset, .b = bytes};
    if (bytes)
        worker_call(server->runner->tools.worker, request, (Bytes){0}, TRUSTED);
}

// Takes the tensor's elements off the front of the request. With no `spot` they are dropped.
static void put(const Server *server, Query *query, const Tensor *tensor, Spot *spot) {
    const size_t bytes = (size_t)tensor_bytes(tensor);
    REQUIRE(bytes <= query->data.size && bytes <= EXCHANGE_BYTES, "`%s` needs %zu bytes", tensor->name, bytes);
    if (spot) {
        spot->bits = 0;
        memcpy(tensor->by_value ? (void *)&spot->bits : server->toolkit->crew->exchange, query->data.data, bytes);
        transfer(server, REQUEST_WRITE, spot, tensor->by_value ? 0 : (int64_t)bytes);
    }
    query->data = (Bytes){(const char *)query->data.data + bytes, query->data.size - bytes};
}

static void get(const Server *server, Query *query, const Tensor *tensor, const Spot *spot) {
    REQUIRE(tensor_bytes(tensor) <= EXCHANGE_BYTES, "`%s` is too large", tensor->name);
    transfer(server, REQUEST_READ, spot, tensor_bytes(tensor));
    text_add_part(&query->reply, server->toolkit->crew->exchange, (size_t)tensor_bytes(tensor));
}

static void call(const Server *server, Query *query, const Plan *plan, const Workload *workload, const Spot *tensors) {
    Runner *runner = server->runner;
    Spot *prepared = ARENA_NEW(query->arena, Spot, plan->prepared_count);
    for (int i = 0; i < plan->prepared_count; i++) {
        prepared[i].region = remote_allocate(runner->tools.worker, tensor_bytes(&plan->prepared[i]));
        remote_fill(runner->tools.worker, prepared[i].region, 0, tensor_bytes(&plan->prepared[i]), POISON);
    }
    Plan ahead = *plan;
    ahead.launches = plan->prepares;
    ahead.launch_count = plan->prepare_count;
    Batch batch = batch_start(query->arena);
    if (plan->prepare_count)
        batch_add_plan(&batch, runner->program, &ahead, workload, tensors, runner->scratch, prepared, false);
    batch_add_plan(&batch, runner->program, plan, workload, tensors, runner->scratch, prepared, false);
    remote_run(runner->tools.worker, &batch, (Patience){.seconds = 120});
    for (int i = 0; i < plan->prepared_count; i++)
        remote_release(runner->tools.worker, &prepared[i].region);
}

// A worker in trouble is dropped, and the next request starts another.
static bool survived(Server *server, Query *query) {
    if (!server->runner->tools.worker->trouble)
        return true;
    error_set(&query->error, STATUS_NO, "%s", server->runner->tools.worker->detail);
    runner_free(server->runner);
    server->runner = NULL;
    server->loaded = (Digest){0};
    memset(server->tensors, 0, sizeof server->tensors);
    return false;
}

static const Plan *plan_for(const Server *server, Query *query, const Workload *workload) {
    const long number = strtol(query->words[1], NULL, 10);
    REQUIRE(number >= 0 && number < server->kernel_count, "there is no kernel %ld", number);
    const Candidate candidate = candidate_resized(query->arena, &server->kernels[number], workload);
    return plan_create(query->arena, &candidate, &query->error);
}

// Poisons the outputs, the scratch and the bands around all. At `end` an element past a tensor faults, if the kernel
// takes any alignment.
static void place(Server *server, const BuiltCandidate *built, const char *where) {
    Runner *runner = server->runner;
    const bool at_end = same(where, "end");
    runner->built = built;
    runner->alignment = placement_alignment(&server->toolkit->device, server->task, built->plan->kernel);
    runner->alignment.full = at_end ? runner->alignment.least : runner->alignment.full;
    runner_place(runner, 0, at_end ? PLACE_AT_END : same(where, "start") ? PLACE_AT_START : PLACE_MISALIGNED);
    runner_poison(runner, 0, POISON, true);
}

static bool run(Server *server, Query *query) {
    const Workload *workload = sized(server, query, query->words[2]);
    const Plan *plan = workload ? plan_for(server, query, workload) : NULL;
    if (!plan || !(plan = load(server, query, plan, workload)))
        return false;
    const BuiltCandidate built = {.plan = plan};
    place(server, &built, query->words[3]);
    Spot *tensors = server->runner->sets[0].tensors;
    for (int i = 0; i < workload->tensor_count; i++)
        if (workload->tensors[i].is_input)
            put(server, query, &workload->tensors[i], &tensors[i]);
    call(server, query, plan, workload, tensors);
    for (int i = 0; i < workload->tensor_count; i++)
        if (workload->tensors[i].is_output)
            get(server, query, &workload->tensors[i], &tensors[i]);
    const char *stray = server->runner->tools.worker->trouble
                            ? runner_explain_fault(server->runner, query->arena)
                            : runner_check_bands(server->runner, query->arena, 0, POISON);
    server->runner->built = NULL;
    const bool is_alive = survived(server, query);
    return stray ? FAIL(&query->error, STATUS_NO, "%s", stray) : is_alive;
}

static bool join(Server *server, Query *query) {
    const Plan *plan = plan_for(server, query, server->task->workloads);
    if (!plan)
        return false;
    if (!server->joint.job.arena || server->joint.job.build.source) {
        arena_reset(server->joint_arena);
        server->joint = joint_job_start(server->joint_arena);
    }
    const Job job = job_for_plan(query->arena, &server->toolkit->device, plan, server->task->workloads);
    joint_job_add(&server->joint, &job);
    return true;
}

static bool build(Server *server, Query *query) {
    if (!server->joint.job.arena || server->joint.job.build.source)
        return true;
    joint_job_finish(&server->joint);
    return builder_build(server->toolkit->builder, &server->joint.job, &query->error);
}

// The place among the routine's tensors, or -1.
static int find_purpose(const Routine *routine, Role role, int tensor) {
    for (int i = 0; i < routine->workload.tensor_count; i++)
        if (routine->purposes[i].role == role && routine->purposes[i].tensor == tensor)
            return i;
    return -1;
}

static bool solve(Server *server, Query *query) {
    const Workload *workload = sized(server, query, query->words[1]);
    Routine routine;
    if (!workload ||
        !reference_answers(query->arena, workload, &server->toolkit->device.limits, INT64_MAX, &routine,
                           &query->error) ||
        !load(server, query, routine.plan, &routine.workload))
        return false;
    runner_place_scratch(server->runner,
                         &(Plan){.scratch = routine.workload.tensors, .scratch_count = routine.workload.tensor_count},
                         server->tensors);
    for (int i = 0; i < routine.workload.tensor_count; i++)
        server->tensors[i].bits = 0;
    for (int i = 0; i < workload->tensor_count; i++) {
        const int at = find_purpose(&routine, ROLE_TENSOR, i);
        if (workload->tensors[i].is_input)
            put(server, query, at < 0 ? &workload->tensors[i] : &routine.workload.tensors[at],
                at < 0 ? NULL : &server->tensors[at]);
    }
    call(server, query, routine.plan, &routine.workload, server->tensors);
    for (int i = 0; i < 2 * workload->tensor_count; i++) {
        const int at = find_purpose(&routine, i % 2 ? ROLE_TOLERANCE : ROLE_ANSWER, i / 2);
        if (at >= 0)
            get(server, query, &routine.workload.tensors[at], &server->tensors[at]);
    }
    return survived(server, query);
}

static bool answer(Server *server, Query *query) {
    const char *verb = query->words[0];
    if (same(verb, "task")) {
        forget_task(server);
        server->task = task_parse(query->data.data, "task.yaml", NULL, &query->error);
        server->setting.workload = server->task ? server->task->workloads : NULL;
        return server->task;
    }
    if (same(verb, "build"))
        return build(server, query);
    REQUIRE(server->task && is_one_of(verb, "tensors generate run join solve"), "`%s` is no request on a task", verb);
    return same(verb, "tensors")    ? list_tensors(server, query)
           : same(verb, "generate") ? generate(server, query)
           : same(verb, "join")     ? join(server, query)
           : same(verb, "run")      ? run(server, query)
                                    : solve(server, query);
}

static void read_query(Query *query, char *line) {
    int count = 0;
    while (line && count < COUNT_OF(query->words))
        query->words[count++] = strsep(&line, "\t");
    const size_t size = strtoull(query->words[count - 1], NULL, 10);
    char *data = arena_take(query->arena, size + 1);
    REQUIRE(fread(data, 1, size, stdin) == size, "the request is cut short");
    query->data = (Bytes){data, size};
}

int main(int argc, char **argv) {
    if (keeper_is_wanted(argc, argv))
        keeper_main(argc, argv);
    Server server = {test_toolkit_create(NULL), .joint_arena = arena_create(), .arena = arena_create()};
    server.setting.toolkit = server.toolkit;
    for (const Generator *const *generator = generators; *generator; generator++)
        printf("%s%c", (*generator)->name, generator[1] ? ' ' : '\n');
    for (char line[1024]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        Query query = {.arena = arena_create()};
        query.reply = text_start(query.arena);
        read_query(&query, line);
        const bool done = answer(&server, &query);
        const size_t size = done ? query.reply.length : strlen(query.error.message);
        printf("%s %zu\n", done ? "ok" : "failed", size);
        fwrite(done ? query.reply.data : query.error.message, 1, size, stdout);
        arena_free(query.arena);
    }
    forget_task(&server);
    arena_free(server.arena);
    arena_free(server.joint_arena);
    runner_free(server.runner);
    test_toolkit_free(server.toolkit);
    return 0;
}
