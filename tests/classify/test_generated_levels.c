// Generated kernels land in the cells that their schedules deserve, and their parameters move them.
#include "classify/classify.h"
#include "generate/generator.h"
#include "support/support.h"

static const DeviceLimits cpu = {LANGUAGE_C,
                                 .units = 8,
                                 .most_threads = 1,
                                 .most_cluster = 1,
                                 .vector_bytes = 32,
                                 .shared_bytes = 1 << 20,
                                 .cache_bytes = 32 << 20,
                                 .is_host = true,
                                 .has_f64 = true};
static const DeviceLimits cuda = {
    LANGUAGE_CUDA,    .units = 132,       .most_threads = 1024,      .most_cluster = 16,
    .capability = 90, .vector_bytes = 16, .shared_bytes = 227 << 10, .cache_bytes = 50 << 20,
    .has_f64 = true};
static const DeviceLimits opencl = {LANGUAGE_OPENCL,        .units = 64,        .most_threads = 256,
                                    .most_cluster = 1,      .vector_bytes = 16, .shared_bytes = 64 << 10,
                                    .cache_bytes = 8 << 20, .has_f64 = true};

static const char add[] = "x + w", activation[] = "tanh(x + w)", softmax[] = "softmax(x, -1)", scan[] = "cumsum(x, -1)",
                  product[] = "x @ w";

// `?` stands for any level.
static const struct {
    const Generator *generator;
    const DeviceLimits *limits;
    const char *type, *formula, *params, *levels;
} cases[] = {
    {&plain_generator, &cpu, "f32", add, "", "0000"},
    {&plain_generator, &cuda, "f32", softmax, "", "0000"},
    {&plain_generator, &opencl, "f32", activation, "", "0000"},
    {&rows_generator, &cpu, "f32", add, "STREAM=0 PREFETCH=0", "1001"},
    {&rows_generator, &cpu, "f32", activation, "STREAM=1", "1102"},
    {&rows_generator, &cpu, "f32", softmax, "STREAM=0 PREFETCH=0", "1021"},
    {&rows_generator, &cuda, "bf16", add, "", "1000"},
    {&rows_generator, &cuda, "bf16", activation, "", "1100"},
    {&rows_generator, &cuda, "f32", softmax, "HOLD=0 THREADS=32", "1220"},
    {&rows_generator, &cuda, "f32", softmax, "HOLD=1 THREADS=256", "3230"},
    {&rows_generator, &opencl, "f32", softmax, "HOLD=1 THREADS=256", "3210"},
    {&scan_generator, &cpu, "f32", scan, "", "122?"},
    {&scan_generator, &cuda, "f32", scan, "", "?23?"},
    {&matmul_generator, &cpu, "f32", product, "", "330?"},
    {&matmul_generator, &cuda, "f32", product, "", "3310"},
    {&matmul_generator, &opencl, "f32", product, "", "3310"},
    {&wgmma_generator, &cuda, "bf16", product, "", "3333"},
};

static void generated_kernels_have_their_levels(void **state) {
    (void)state;
    Arena *arena = arena_create();
    Text wrong = text_start(arena);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *type = cases[i].type;
        Task *task = test_task(arena_format(
            arena,
            "sizes: {n: 4096}\ninputs:\n  x: %s[n, n]\n  w: %s[n, n]\noutputs:\n  y: %s[n, n]\ncompute: y = %s\n", type,
            type, type, cases[i].formula));
        Error error = {0};
        const Kernel *kernel;
        REQUIRE(generator_run(arena, cases[i].generator, task->workloads, cases[i].limits, &kernel, &error) && kernel,
                "case %d: %s", i, error.message);
        Space *space = space_create(kernel, task->workloads, cases[i].limits, &error);
        REQUIRE(space, "%s", error.message);
        Candidate candidate = {space, space->start};
        Classification result;
        REQUIRE(candidate_read(&candidate, cases[i].params, &error) &&
                    classify_candidate(arena, &candidate, &result, &error),
                "case %d: %s", i, error.message);
        bool right = !result.doubts.count;
        for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
            right &= cases[i].levels[dimension] == '?' || cases[i].levels[dimension] == '0' + result.level[dimension];
        if (!right)
            text_format(&wrong, "\ncase %d, %s at %s, should be %s. %s %s", i, cases[i].formula,
                        candidate_spell(arena, &candidate), cases[i].levels, result.explanation,
                        result.doubts.count ? result.doubts.items[0] : "");
        space_free(space);
        task_free(task);
    }
    REQUIRE(!wrong.length, "%s", wrong.data);
    arena_free(arena);
}

TEST_MAIN(TEST(generated_kernels_have_their_levels))
