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

static void odd_pipelines_are_correct(void **state) {
    (void)state;
    static const struct {
        Recipe recipe;
        int64_t m, n;
    } cases[] = {
        // Rows of one element, updated in place.
        {{"x: f32[m, n]", "x: f32[m, n]; at: i64[m]", "at = argmax(x, -1); x = x + sum(x, -1, True)"}, 70, 1},
        // Down the columns of a square, and at places that a reduction has found.
        {{"x: f32[m, n]; unused: i8[3]", "y: f32[m]; z: f32[m]; same: i32[m]",
          "y = sum(x, 0) + mean(x, 1); z = gather(x, 1, argmax(x * x, 1, True))[:, 0]; same = full(m, 7)"},
         21,
         21},
        // Names that the templates use, indices from the end, and slices that start off a vector's boundary.
        {{"row: f32[m, n + 3]; first: i32[n]; kept: bool", "column: f32[m, n]",
          "lane = row[:, 3:] + row[:, first - 5]; t = lane - amax(lane[:1].expand(m, n), -1, True);"
          "column = where(kept, t, row[:, 1:-2])"},
         6,
         24},
        // No axes at all, and wrapping in the middle of a chain.
        {{"v: u32[]; s: f64", "y: u32[]; z: f64[]", "y = (v * 2654435761).to(u32) >> 7; z = exp(s)"}, 1, 1},
    };
    Toolkit *toolkit = test_toolkit_create(NULL);
    Random random = {4};
    for (int i = 0; i < COUNT_OF(cases) && (!is_slow(toolkit) || seed_count() > 1); i++)
        check(toolkit, &cases[i].recipe, cases[i].m, cases[i].n, &random);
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
          TEST(long_rows_are_correct), TEST(odd_pipelines_are_correct))
