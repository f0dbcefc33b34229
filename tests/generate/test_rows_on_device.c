// The row generator before the real judge: at its guessed schedule on every pattern, and at random schedules.
#include "programs.h"

// Around the widths of vectors, of unrolled steps, of warps and of blocks.
static const int64_t lengths[] = {97, 1, 33, 256, 3, 1031, 15, 2, 129, 64, 7, 4100, 16, 127, 520, 31, 17, 8, 1024};
static const int64_t heights[] = {5, 9, 1, 37, 2, 16, 3};

static void check(Toolkit *toolkit, const Recipe *recipe, int64_t m, int64_t n, Random *random) {
    Arena *arena = arena_create();
    Error error;
    const char *text = recipe_text(arena, recipe, m, n);
    Task *task = test_task(text);
    Space *space = generated_space(arena, &rows_generator, task->workloads, &toolkit->device.limits);
    Judge *judge = judge_create(toolkit, task->workloads, &(JudgeOptions){.timeout_seconds = 120}, &error);
    REQUIRE(judge, "%s%s", text, error.message);
    // The stand-in for a GPU takes too long over many calls on long rows.
    require_correct(judge, &(Candidate){space, space->start}, m * n < 10000, text);
    for (int i = 0; i < MIN(seed_count(), 2); i++)
        require_correct(judge, &(Candidate){space, random_point(space, random)}, false, text);
    judge_free(judge);
    space_free(space);
    task_free(task);
    arena_free(arena);
}

// PoCL takes seconds for each kernel, and the template is the one that CUDA tests.
static bool is_slow(const Toolkit *toolkit) {
    return toolkit->device.limits.language == LANGUAGE_OPENCL;
}

static void known_pipelines_are_correct(void **state) {
    (void)state;
    Toolkit *toolkit = test_toolkit_create(NULL);
    Random random = {1};
    // Each kind of device starts elsewhere in the lists, so that together they cover more.
    int turn = 9 * (int)toolkit->device.limits.language;
    for (int seed = 0; seed < seed_count(); seed++)
        for (int i = 0; row_recipes[i].compute; i++, turn++)
            if (!is_slow(toolkit) || i == (2 + seed) % 9)
                check(toolkit, &row_recipes[i], heights[turn % COUNT_OF(heights)], lengths[turn % COUNT_OF(lengths)],
                      &random);
    test_toolkit_free(toolkit);
}

static void random_chains_are_correct(void **state) {
    (void)state;
    Toolkit *toolkit = test_toolkit_create(NULL);
    Random random = {2 + (uint64_t)toolkit->device.limits.language};
    for (int i = is_slow(toolkit); i < seed_count(); i++) {
        const Recipe recipe = recipe_random(toolkit->arena, &random);
        const int64_t m = heights[random_below(&random, COUNT_OF(heights))];
        check(toolkit, &recipe, m, lengths[random_below(&random, COUNT_OF(lengths))], &random);
    }
    test_toolkit_free(toolkit);
}

static void long_rows_are_correct(void **state) {
    (void)state;
    const Recipe recipe = {"x: f32[m, n]", "y: f32[m, n]; at: i64[m]", "y = softmax(x, -1); at = argmax(x, -1)"};
    Toolkit *toolkit = test_toolkit_create(NULL);
    Random random = {3};
    for (int i = is_slow(toolkit); i < MIN(seed_count(), 3); i++)
        check(toolkit, &recipe, 3, 20011 + 12757 * i, &random);
    test_toolkit_free(toolkit);
}

// It compiles nothing, so it can try every size.
static void the_generator_applies_at_every_size(void **state) {
    (void)state;
    Toolkit *toolkit = test_toolkit_create(NULL);
    for (const Recipe *recipe = row_recipes; recipe->compute; recipe++)
        for (int i = 0; i < 2 * COUNT_OF(lengths); i++) {
            Arena *arena = arena_create();
            const int64_t n = lengths[i / 2];
            Task *task = test_task(recipe_text(arena, recipe, i % 2 ? n : heights[i % COUNT_OF(heights)], n));
            space_free(generated_space(arena, &rows_generator, task->workloads, &toolkit->device.limits));
            task_free(task);
            arena_free(arena);
        }
    test_toolkit_free(toolkit);
}

TEST_MAIN(TEST(the_generator_applies_at_every_size), TEST(known_pipelines_are_correct), TEST(random_chains_are_correct),
          TEST(long_rows_are_correct))
