// Pipelines down the columns before the real judge.
#include "programs.h"

static const Recipe recipes[] = {
    {"x: f32[m, n]", "total: f32[n]; top: i64[n]; spread: f32[n]",
     "total = sum(x, 0); top = argmax(x, 0); spread = var(x, 0)"},
    {"x: bf16[k, m, n]; w: f32[m, 1]; b: f32[n]", "y: bf16[k, m, n]; lse: f32[k, n]",
     "y = softmax(x * w + b, 1); lse = logsumexp(x.float(), 1)"},
    {"x: f32[k, m, n]; s: f32[k, 1, n]", "x: f32[k, m, n]; y: f16[k, m, n]",
     "y = flip(cumsum(flip(x * s, 1), 1), 1) + arange(m)[:, None]; x = x + 1"},
    {"i: i32[m, n]; keep: bool[m, n]", "y: i32[m, n]; count: i64[n]; low: i32[n]",
     "low = amin(i, 0); y = i - low; count = sum(keep, 0)"},
    {"x: f64[m, n]; w: f64[n]", "x: f64[m, n]", "x = (x - mean(x, 0)) * rsqrt(var(x, 0, correction=0) + 1e-5) * w"},
    {"x: bf16[k, n, m]; y: f32[m, n]", "z: f32[k, m, n]", "z = x.transpose(1, 2) * y"},
    {"x: f16[m, n]", "y: f32[m, n]", "y = cumprod(1 + tanh(x.float()) / 8, 0)"},
    {"x: f32[m, n]; y: f32[m, n]", "z: f32[n]", "z = gather(y, 0, argmin(x.T, -1)[None])[0] + sum(y.T * x.T, -1)"},
};

static void known_pipelines_are_correct(void **state) {
    (void)state;
    static const int64_t levels[] = {9, 2, 64, 37, 130}, widths[] = {97, 3, 256, 33, 520, 16, 132};
    Sweep sweep = sweep_start(&columns_generator, 13);
    for (int i = 0; i < COUNT_OF(recipes) * seed_count(); i++)
        sweep_check(&sweep, &recipes[i % COUNT_OF(recipes)], PICK(&sweep.random, levels), PICK(&sweep.random, widths),
                    1 + random_below(&sweep.random, 3));
    sweep_end(&sweep);
}

TEST_MAIN(TEST(known_pipelines_are_correct))
