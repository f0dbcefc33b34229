// The row generator before the real judge: at its guessed schedule on every pattern, and at random schedules.
#include "programs.h"

// Around the widths of vectors, of unrolled steps, of warps and of blocks.
static const int64_t lengths[] = {97, 1, 33, 256, 3, 1031, 15, 2, 129, 64, 7, 4100, 16, 127, 520, 31, 17, 8, 1024};
static const int64_t heights[] = {5, 9, 1, 37, 2, 16, 3};

static void known_pipelines_are_correct(void **state) {
    (void)state;
    Sweep sweep = sweep_start(&rows_generator, 1);
    // Each kind of device starts elsewhere in the lists, so that together they cover more.
    int turn = 9 * (int)sweep.toolkit->device.limits.language;
    for (int seed = 0; seed < seed_count(); seed++)
        for (int i = 0; row_recipes[i].compute; i++, turn++)
            sweep_check(&sweep, &row_recipes[i], heights[turn % COUNT_OF(heights)], lengths[turn % COUNT_OF(lengths)],
                        0);
    sweep_end(&sweep);
}

static void random_chains_are_correct(void **state) {
    (void)state;
    Sweep sweep = sweep_start(&rows_generator, 2);
    for (int i = sweep_is_slow(&sweep); i < seed_count(); i++) {
        const Recipe recipe = recipe_random(sweep.toolkit->arena, &sweep.random);
        const int64_t m = PICK(&sweep.random, heights);
        sweep_check(&sweep, &recipe, m, PICK(&sweep.random, lengths), 0);
    }
    sweep_end(&sweep);
}

static void long_rows_are_correct(void **state) {
    (void)state;
    const Recipe recipe = {"x: f32[m, n]", "y: f32[m, n]; at: i64[m]", "y = softmax(x, -1); at = argmax(x, -1)"};
    Sweep sweep = sweep_start(&rows_generator, 3);
    for (int i = sweep_is_slow(&sweep); i < MIN(seed_count(), 3); i++)
        sweep_check(&sweep, &recipe, 3, 20011 + 12757 * i, 0);
    sweep_end(&sweep);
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
        // Halves that change places, and a concatenation within a row.
        {{"x: f32[m, 2 * n]; c: f32[2 * n]", "y: f32[m, 2 * n]", "y = x * c + cat([-x[:, n:], x[:, :n]], -1)"}, 5, 24},
        {{"x: f32[m, n]; h: f16[m, 3]", "y: f32[m, n + 3]", "y = softmax(cat([h, x], -1), -1)"}, 4, 18},
        // Loads that are uniform or contiguous only for a stretch of the row.
        {{"x: f32[m, 3, n]; w: f32[3, 1]; h: bf16[3, 1]; b: f16[n]", "y: f32[m, 3, n]",
          "y = layer_norm(x * w + b, (3, n)) + h"},
         5,
         48},
        // No axes at all, and wrapping in the middle of a chain.
        {{"v: u32[]; s: f64", "y: u32[]; z: f64[]", "y = (v * 2654435761).to(u32) >> 7; z = exp(s)"}, 1, 1},
    };
    Sweep sweep = sweep_start(&rows_generator, 4);
    for (int i = 0; i < COUNT_OF(cases) && !sweep_is_slow(&sweep); i++)
        sweep_check(&sweep, &cases[i].recipe, cases[i].m, cases[i].n, 0);
    sweep_end(&sweep);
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
