// Scans along rows before the real judge.
#include "programs.h"

static const Recipe recipes[] = {
    {"x: f32[m, n]", "y: f32[m, n]", "y = cumsum(x, -1)"},
    {"x: bf16[m, n]; keep: bool[m, n]; w: f32[n]; s: f32[m, 1]", "y: bf16[m, n]; z: f32[m, n]",
     "c = flip(cumsum(flip(x.float() * keep * w, -1), -1), -1); y = c * s; z = tanh(c) + x"},
    {"i: i32[m, n]", "i: i32[m, n]; odd: bool[m, n]", "i = cumsum(i, -1); odd = i % 2 == 1"},
    {"x: f16[m, n]", "y: f16[m, n]", "y = cumprod(1 + tanh(x.float()) / 512, -1)"},
    {"x: f64[m, n]", "y: f64[m, n]", "y = flip(cumsum(flip(x * x, -1), -1), -1)"},
    {"keep: bool[m, n]; u: u8[m, n]", "y: i64[m, n]", "y = where(keep, cumsum(keep, -1) - 1, u)"},
    {"u: u8[m, n]", "y: i64[m, n]", "y = flip(cumprod(flip(u | 1, -1), -1), -1)"},
};

static void short_rows_are_correct(void **state) {
    (void)state;
    static const int64_t lengths[] = {97, 2, 256, 33, 1031, 7, 64, 4100, 16}, heights[] = {5, 1, 37, 2, 16};
    Sweep sweep = sweep_start(&scan_generator, 11);
    for (int i = 0; i < COUNT_OF(recipes) * seed_count(); i++)
        sweep_check(&sweep, &recipes[i % COUNT_OF(recipes)], PICK(&sweep.random, heights), PICK(&sweep.random, lengths),
                    0);
    sweep_end(&sweep);
}

static void long_rows_are_correct(void **state) {
    (void)state;
    static const int64_t lengths[] = {16384, 40009, 33000, 65536};
    Sweep sweep = sweep_start(&scan_generator, 12);
    for (int i = 0; i < 2 * seed_count(); i++)
        sweep_check(&sweep, &recipes[i % COUNT_OF(recipes)], 1 + i % 3, PICK(&sweep.random, lengths), 0);
    sweep_end(&sweep);
}

TEST_MAIN(TEST(short_rows_are_correct), TEST(long_rows_are_correct))
