// All that hone writes for CUDA goes through the real NVRTC, down to machine code, for an A100 and an H100.
// With HONE_TEST_KEEP set to a folder, the sources of the large pipelines are left there to be read.
#include "generate/support.h"
#include "programs.h"

#include <stdlib.h>
#include <unistd.h>

static const DeviceInfo devices[] = {
    {{LANGUAGE_CUDA, 108, 1024, 1, 16, 163 << 10, 40 << 20, false, true}, .architecture = "sm_80"},
    {{LANGUAGE_CUDA, 132, 1024, 16, 16, 227 << 10, 50 << 20, false, true}, .architecture = "sm_90a"},
};

static Bytes compile(Arena *arena, const DeviceInfo *device, Job job, const char *what) {
    Error error;
    Bytes binary;
    const DeviceStatus status = cuda_backend.compile(device, &job.build, arena, &binary, &error);
    if (status == DEVICE_LACKING)
        _exit(TEST_SKIPPED);
    REQUIRE(status == DEVICE_OK, "%s for %s: %s", what, device->architecture, error.message);
    return binary;
}

static Bytes compile_candidate(Arena *arena, const DeviceInfo *device, const Candidate *candidate, const char *text) {
    Error error;
    const Plan *plan = plan_create(arena, candidate, &error);
    REQUIRE(plan, "%s%s", text, error.message);
    return compile(arena, device, job_for_plan(arena, device, plan, candidate->space->workload),
                   arena_format(arena, "%s%s", text, candidate_spell(arena, candidate)));
}

static void the_judges_kernels_compile(void **state) {
    (void)state;
    Arena *arena = arena_create();
    bool types[TYPE_COUNT];
    memset(types, true, sizeof types);
    for (const DeviceInfo *device = devices; device < devices + COUNT_OF(devices); device++) {
        const DeviceLimits *limits = &device->limits;
        const char *sources[] = {support_basics(arena, limits), support_comparisons(arena, limits, types),
                                 support_peaks(arena, limits)};
        for (int i = 0; i < COUNT_OF(sources); i++)
            compile(arena, device, job_for_source(arena, device, sources[i], ""), "a kernel of the judge's");
    }
    arena_free(arena);
}

static void plain_kernels_draws_and_references_compile(void **state) {
    (void)state;
    const Recipe recipe = {"x: bf16[m, n]; w: f16[n, 8]; t: i64[m, 2]", "y: f32[m, 10]; at: i32[m]",
                           "y = cat([erf(x @ w), gather(cumsum(x, 1), 1, t)], 1); at = argmax(x, 1)"};
    Arena *arena = arena_create();
    const char *text = recipe_text(arena, &recipe, 70000, 40000);
    Task *task = test_task(text);
    for (const DeviceInfo *device = devices; device < devices + COUNT_OF(devices); device++) {
        Space *space = generated_space(arena, &plain_generator, task->workloads, &device->limits);
        compile_candidate(arena, device, &(Candidate){space, space->start}, text);
        space_free(space);
        Error error;
        Routine routines[2];
        REQUIRE(reference_draws(arena, task->workloads, &device->limits, true, &routines[0], &error) &&
                    reference_answers(arena, task->workloads, &device->limits, (int64_t)1 << 32, &routines[1], &error),
                "%s", error.message);
        for (int i = 0; i < 2; i++)
            compile(arena, device, job_for_plan(arena, device, routines[i].plan, &routines[i].workload), text);
    }
    task_free(task);
    arena_free(arena);
}

static void pipelines_compile_at_random_schedules(void **state) {
    (void)state;
    static const int64_t lengths[] = {1, 3, 100, 1024, 4099};
    Random random = {1};
    int turn = 0;
    for (int seed = 0; seed < seed_count(); seed++)
        for (const Recipe *recipe = row_recipes; recipe->compute; recipe++, turn++) {
            Arena *arena = arena_create();
            const DeviceInfo *device = &devices[turn % COUNT_OF(devices)];
            const char *text = recipe_text(arena, recipe, 1000, lengths[turn % COUNT_OF(lengths)]);
            Task *task = test_task(text);
            Space *space = generated_space(arena, &rows_generator, task->workloads, &device->limits);
            compile_candidate(arena, device, &(Candidate){space, random_point(space, &random)}, text);
            space_free(space);
            task_free(task);
            arena_free(arena);
        }
}

static void large_pipelines_compile_at_their_guesses(void **state) {
    (void)state;
    static const Recipe softmax = {"x: f32[m, n]", "y: f32[m, n]", "y = softmax(x, -1)"},
                        half_softmax = {"x: bf16[m, n]", "y: bf16[m, n]", "y = softmax(x, -1)"},
                        rms = {"x: bf16[m, n]; w: bf16[n]", "y: bf16[m, n]", "y = rms_norm(x, n, w)"},
                        layer = {"x: f32[m, n]; w: f32[n]; b: f32[n]", "y: f32[m, n]", "y = layer_norm(x, n, w, b)"},
                        add_rms = {"x: bf16[m, n]; r: bf16[m, n]; w: bf16[n]", "s: bf16[m, n]; y: bf16[m, n]",
                                   "s = x + r; y = rms_norm(s, n, w)"},
                        logsumexp = {"x: bf16[m, n]", "y: bf16[m]", "y = logsumexp(x, -1)"},
                        gate = {"a: bf16[m, n]; b: bf16[m, n]", "y: bf16[m, n]", "y = silu(a) * b"};
    static const struct {
        const Recipe *recipe;
        int64_t m, n;
    } cases[] = {{&softmax, 8192, 32768},  {&half_softmax, 4096, 128256}, {&softmax, 4096, 4096},
                 {&softmax, 2048, 131072}, {&half_softmax, 16384, 16384}, {&softmax, 1024, 393216},
                 {&softmax, 1048576, 128}, {&rms, 16384, 8192},           {&layer, 16384, 4096},
                 {&add_rms, 16384, 8192},  {&logsumexp, 8192, 128256},    {&gate, 8192, 14336}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int hopper = i >= 2; hopper < 2; hopper++) {
            Arena *arena = arena_create();
            const char *text = recipe_text(arena, cases[i].recipe, cases[i].m, cases[i].n);
            Task *task = test_task(text);
            Space *space = generated_space(arena, &rows_generator, task->workloads, &devices[hopper].limits);
            const Candidate guess = {space, space->start};
            compile_candidate(arena, &devices[hopper], &guess, text);
            const char *folder = getenv("HONE_TEST_KEEP");
            Error error;
            if (folder)
                assert_true(
                    file_write_text(arena_format(arena, "%s/%02d_%s.cu", folder, i, devices[hopper].architecture),
                                    candidate_file(arena, &guess, &error), &error));
            space_free(space);
            task_free(task);
            arena_free(arena);
        }
}

static bool holds(Bytes ptx, const char *text) {
    return memmem(ptx.data, ptx.size, text, strlen(text));
}

static void short_rows_share_a_block_and_move_16_bytes_at_once(void **state) {
    (void)state;
    const DeviceInfo device = {devices[1].limits, .architecture = "compute_90"};
    Arena *arena = arena_create();
    const char *text =
        recipe_text(arena, &(Recipe){"x: f32[m, n]", "y: f32[m, n]", "y = softmax(x, -1)"}, 1 << 20, 128);
    Task *task = test_task(text);
    Space *space = generated_space(arena, &rows_generator, task->workloads, &device.limits);
    const Bytes ptx = compile_candidate(arena, &device, &(Candidate){space, space->start}, text);
    assert_true(holds(ptx, "ld.global.nc.v4") && holds(ptx, "st.global.v4") && holds(ptx, ".maxntid 128"));
    assert_false(holds(ptx, ".local"));
    space_free(space);
    task_free(task);
    arena_free(arena);
}

TEST_MAIN(TEST(short_rows_share_a_block_and_move_16_bytes_at_once), TEST(the_judges_kernels_compile),
          TEST(plain_kernels_draws_and_references_compile), TEST(pipelines_compile_at_random_schedules),
          TEST(large_pipelines_compile_at_their_guesses))
