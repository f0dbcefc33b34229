// The launch argument tensor_map(...).
#include "task/fixture.h"

// Lines 1 to 13, and then the arguments.
#define MAPPED                                                                                           \
    "inputs:\n  a: bf16[100, 72]\n  odd: f32[5, 7]\n  alpha: f32\noutputs:\n  y: f32[4, 8, 64]\n"        \
    "kernel:\n  file: k.cu\n  entry: f\n  grid: 1\n  block: 32\n  params: {ROWS: [512, 64, 300, 128]}\n" \
    "  scratch: {pad: 'f32[ROWS, 8]'}\n  args: "

typedef struct {
    MappedTensor last;
    Digest digest;
} Planned;

static Planned plan_of(Arena *arena, const char *args) {
    Error error;
    put(arena, "k.cu", "");
    Task *task = task_parse(arena_format(arena, MAPPED "%s\n", args), "task.yaml", NULL, &error);
    Space *space = task ? space_for(task->kernel, task, &error) : NULL;
    REQUIRE(space, "%s", error.message);
    const Plan *plan = plan_create(arena, &(Candidate){space, space->start}, &error);
    const Argument last = plan->launches->arguments[plan->launches->argument_count - 1];
    assert_int_equal(last.kind, ARGUMENT_MAP);
    Digester digester = digester_start();
    plan_digest(plan, &digester);
    const Planned planned = {plan->maps[last.value], digester_finish(&digester)};
    space_free(space);
    task_free(task);
    return planned;
}

static void a_map_is_described_as_the_driver_wants_it(void **state) {
    static const struct {
        const char *args;
        MappedTensor expected;
    } cases[] = {
        {"tensor_map(a, box=(128, 64), swizzle=128)",
         {{ARGUMENT_TENSOR, TYPE_BF16, .value = 0}, {0, {72, 100}, {144}, {64, 128}, 2, MAP_BF16, MAP_SWIZZLE_128}}},
        {"tensor_map(a, box=(1, 8)), y, tensor_map(y, box=(1, 2, 16), swizzle=64, tf32=True)",
         {{ARGUMENT_TENSOR, TYPE_F32, .value = 3},
          {0, {64, 8, 4}, {256, 2048}, {16, 2, 1}, 3, MAP_TF32, MAP_SWIZZLE_64}}},
        {"tensor_map(y, box=(2, 8), shape=(31, 60), strides=(64, 1), offset=68, swizzle=32)",
         {{ARGUMENT_TENSOR, TYPE_F32, .value = 3}, {272, {60, 31}, {256}, {8, 2}, 2, MAP_F32, MAP_SWIZZLE_32}}},
        {"tensor_map(odd, box=4, shape=35)",
         {{ARGUMENT_TENSOR, TYPE_F32, .value = 1}, {0, {35}, {0}, {4}, 1, MAP_F32, 0}}},
        // The first value of ROWS is too large for a box, and so not in the space.
        {"tensor_map(pad, box=(ROWS, 8))",
         {{ARGUMENT_SCRATCH, TYPE_F32, .value = 0}, {0, {8, 64}, {32}, {8, 64}, 2, MAP_F32, 0}}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Planned planned = plan_of(*state, cases[i].args);
        assert_memory_equal(&planned.last, &cases[i].expected, sizeof planned.last);
    }
}

static void the_digest_tells_maps_apart(void **state) {
    const Digest first = plan_of(*state, "tensor_map(a, box=(8, 64))").digest,
                 again = plan_of(*state, "tensor_map(a, swizzle=0, box=[8, 64])").digest,
                 other = plan_of(*state, "tensor_map(a, box=(8, 64), swizzle=128)").digest;
    assert_memory_equal(&first, &again, sizeof first);
    assert_memory_not_equal(&first, &other, sizeof first);
}

static void what_the_driver_would_refuse_is_an_input_error(void **state) {
    static const char *const cases[][2] = {
        {"", "first takes the name"},
        {"alpha, box=4", "first takes the name"},
        {"a", "needs a box"},
        {"a, (8, 8)", "keywords"},
        {"a, box=(8, 8), swizle=32", "did you mean `swizzle`"},
        {"a, box=(8, 8), box=(8, 8)", "twice"},
        {"a, box=(8, RWOS)", "did you mean `ROWS`"},
        {"a, box=(0, 8)", "positive integers"},
        {"a, box=(1, 1, 1, 1, 1, 8)", "from 1 to 5"},
        {"a, box=8", "the box has 1 axes and the tensor 2"},
        {"a, box=(257, 8)", "at most 256"},
        {"a, box=(8, 4)", "8 bytes, which is no multiple of 16"},
        {"a, box=(8, 8), swizzle=16", "0, 32, 64 or 128"},
        {"a, box=(8, 64), swizzle=64", "more than the swizzle's 64"},
        {"odd, box=(1, 4)", "stride of 28 bytes"},
        {"a, box=(8, 8), strides=(72, 2)", "the last is 1"},
        {"a, box=(8, 8), strides=(1,)", "one number for each axis"},
        {"a, box=(8, 8), shape=(1, 8), strides=(2**39, 1)", "2**40 bytes"},
        {"a, box=8, shape=2**32 + 1", "2**32 elements"},
        {"a, box=(8, 8), shape=(101, 72)", "reaches element 7271 of `a`, which has 7200"},
        {"a, box=(8, 8), offset=8", "reaches element 7207"},
        {"a, box=(8, 8), offset=2**62", "reaches element"},
        {"a, box=8, shape=64, offset=4", "`offset` comes to 8 bytes"},
        {"a, box=(8, 8), tf32=True", "`a` is bf16"},
    };
    put(*state, "k.cu", "");
    for (int i = 0; i < COUNT_OF(cases); i++)
        require_refused(arena_format(*state, MAPPED "tensor_map(%s)\n", cases[i][0]), "task.yaml:14", cases[i][1]);
    require_refused(MAPPED "tensor_map(a, box=(8, 8))\n  language: opencl\n", "task.yaml:14", "only CUDA");
}

static void a_gpu_before_hopper_has_no_maps(void **state) {
    Error error;
    put(*state, "k.cu", "");
    Task *task = task_parse(MAPPED "tensor_map(a, box=(8, 8))\n", "task.yaml", NULL, &error);
    const DeviceLimits ampere = {.language = LANGUAGE_CUDA, .most_threads = 1024, .capability = 80};
    assert_null(space_create(task->kernel, task->workloads, &ampere, &error));
    require_error(&error, "task.yaml:14", "needs sm_90 or later, and this GPU is sm_80");
    task_free(task);
}

TEST_MAIN(IN_FOLDER(a_map_is_described_as_the_driver_wants_it), IN_FOLDER(the_digest_tells_maps_apart),
          IN_FOLDER(what_the_driver_would_refuse_is_an_input_error), IN_FOLDER(a_gpu_before_hopper_has_no_maps))
