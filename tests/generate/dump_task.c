// Hands a task's numbers to the Python tests: dump_task TASK [FOLDER]
//
// Prints the count of FLOPs and bytes. With a folder it also runs the plain kernel and the reference on each pattern
// of input, and writes the raw elements to files named PATTERN.TENSOR.{input,output,answer,tolerance}.
#include "generate/generator.h"
#include "generate/reference/masked_work.h"
#include "judge/inside.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>

static void save(const Runner *runner, const Spot *spot, const Tensor *tensor, Type type, const char *stem,
                 const char *kind) {
    Arena *arena = arena_create();
    const int64_t bytes = shape_count(&tensor->shape) * type_info(type)->bytes;
    char *data = arena_take(arena, (size_t)bytes);
    for (int64_t at = 0; at < bytes; at += BAND_BYTES)
        remote_read(runner->tools.worker, spot->region, spot->offset + at, data + at, MIN(bytes - at, BAND_BYTES));
    REQUIRE(!runner->tools.worker->trouble, "%s", runner->tools.worker->detail);
    const char *path = arena_format(arena, "%s.%s.%s", stem, tensor->name, kind);
    FILE *file = fopen(path, "wbe");
    REQUIRE(file && fwrite(data, (size_t)bytes, 1, file) == 1 && fclose(file) == 0, "cannot write %s", path);
    arena_free(arena);
}

static void dump_pattern(Referee *referee, Runner *runner, Pattern pattern, const char *stem) {
    const Workload *workload = runner->setting->workload;
    const Draw draw = {.seed = 1 + pattern, .pattern = pattern};
    Error error;
    REQUIRE(referee_solve(referee, draw, NULL, &error) && runner_draw(runner, 0, draw, PLACE_AT_END, &error), "%s",
            error.message);
    runner_poison(runner, 0, POISON_NAN, false);
    runner_call(runner, 1, PACE_QUEUED, TRUSTED);
    for (int i = 0; i < workload->tensor_count; i++) {
        const Tensor *tensor = &workload->tensors[i];
        if (tensor->is_input)
            save(referee->runner, &referee->runner->sets[0].tensors[i], tensor, tensor->type, stem, "input");
        if (!tensor->is_output)
            continue;
        save(runner, &runner->sets[0].tensors[i], tensor, tensor->type, stem, "output");
        save(referee->runner, &referee->answer[i], tensor, answer_type(tensor->type), stem, "answer");
        save(referee->runner, &referee->tolerance[i], tensor, tolerance_type(tensor->type), stem, "tolerance");
    }
}

static void dump(const Workload *workload, const char *folder) {
    Toolkit *toolkit = test_toolkit_create(NULL);
    Arena *arena = toolkit->arena;
    Error error;
    const Kernel *kernel;
    REQUIRE(generator_run(arena, &plain_generator, workload, &toolkit->device.limits, &kernel, &error), "%s",
            error.message);
    Space *space = space_create(kernel, workload, &toolkit->device.limits, &error);
    REQUIRE(space, "%s", error.message);
    // The referee is used without a judge, which refuses a task whose answers hold NaN.
    Setting setting = {toolkit, workload, arena, .memory_bytes = workload_bytes(workload)};
    Referee *referee = ARENA_NEW(arena, Referee, 1);
    BuiltCandidate built = {arena, {space, space->start}, .untrusted = false};
    REQUIRE(built.plan = plan_create(arena, &built.candidate, &error), "%s", error.message);
    built.job = job_for_plan(arena, &toolkit->device, built.plan, workload);
    REQUIRE(builder_build(toolkit->builder, &built.job, &error) && referee_plan(referee, &setting, INT64_MAX, &error) &&
                referee_start(referee, &error),
            "%s", error.message);
    Runner *runner = runner_create(&setting, NULL, 256 << 20, NULL, &error);
    REQUIRE(runner, "%s", error.message);
    runner_load(runner, &built, TRUSTED);
    for (Pattern pattern = 0; pattern <= PATTERN_TIES; pattern++)
        dump_pattern(referee, runner, pattern, path_join(arena, folder, pattern_name(pattern)));
    runner_free(runner);
    referee_stop(referee);
    space_free(space);
    test_toolkit_free(toolkit);
}

int main(int argc, char **argv) {
    if (keeper_is_wanted(argc, argv))
        keeper_main(argc, argv);
    Error error;
    REQUIRE(argc > 1, "usage: dump_task TASK [FOLDER]");
    Task *task = task_load(argv[1], NULL, &error);
    REQUIRE(task, "%s", error.message);
    const Work work = work_count_unmasked(task->workloads);
    printf("%.0f %.0f\n", work.flops, work.bytes);
    if (argc > 2)
        dump(task->workloads, argv[2]);
    task_free(task);
    return 0;
}
