// Graphs of several kernels, and split reductions, before the real judge.
#include "programs.h"

static const struct {
    Recipe recipe;
    int stages;
    int shared; // of those, the products that a CPU runs with another
} graphs[] = {
    {{"x: bf16[m, k]; w: bf16[n, k]; b: bf16[n]", "y: bf16[m, n]", "y = layer_norm(gelu(linear(x, w, b)), n, b)"},
     2,
     0},
    {{"x: f32[m, k]; g: f32[n, k]; u: f32[n, k]; d: f32[k, n]", "x: f32[m, k]",
      "h = rms_norm(x, k); x = x + linear(silu(linear(h, g)) * linear(h, u), d)"},
     4,
     1},
    {{"x: f32[m, n]; t: i64[m]", "loss: f32[]", "loss = cross_entropy(x, t)"}, 2, 0},
    {{"x: f32[m, n]; i: i32[m, n]", "y: f32[m, n]; total: i32[n]; z: f32[m]",
      "y = cat([zeros(m, 1), cumsum(softmax(x, -1)[:, :-1], -1)], -1); total = sum(i, 0); z = amax(x - mean(x, 0), 1)"},
     0,
     0},
    {{"q: f16[2, m, k]; v: f16[2, n, k]", "y: f16[2, m, k]", "y = log_softmax(q @ v.mT / 8, -1) @ v"}, 3, 0},
};

static const struct {
    Recipe recipe;
    int64_t m, n;
    int stages;
} long_ones[] = {
    {{"x: f32[m, n]", "y: f32[m, n]", "y = softmax(x.masked_fill(arange(n) < 9000, -inf), -1)"}, 2, 24576, 3},
    {{"x: f16[m, n]; w: f32[n]", "y: f32[m, n]; at: i64[m]", "y = layer_norm(x.float(), n, w); at = argmax(x, -1)"},
     1,
     20011,
     0},
    {{"x: bf16[m, n]; y: bf16[m, n]", "loss: bf16[]", "loss = mse_loss(x, y)"}, 64, 512, 2},
    {{"x: f32[m, n]", "lse: f32[n]; at: i64[n]", "lse = logsumexp(x, 0); at = argmin(x, 0)"}, 2003, 20, 0},
    {{"x: f32[m, 3, n]", "y: f32[m, 3, n]",
      "y = (x - mean(x, (0, 2), True)) * rsqrt(var(x, (0, 2), keepdim=True) + 1e-5)"},
     5,
     100,
     3},
};

static int count_stages(const Sweep *sweep, const Recipe *recipe, int64_t m, int64_t n, int64_t k) {
    Arena *arena = sweep->toolkit->arena;
    Task *task = test_task(recipe_sized(arena, recipe, m, n, k));
    const char *source = sweep->generator->generate(arena, task->workloads, &sweep->toolkit->device.limits);
    const char *calls = source ? strstr(source, " calls of ") : NULL;
    while (calls && is_digit(calls[-1]))
        calls--;
    const int count = calls ? (int)strtol(calls, NULL, 10) : 0;
    task_free(task);
    return count;
}

static void graphs_are_cut_sparingly_and_rightly(void **state) {
    (void)state;
    static const Generator *const policies[] = {&stages_generator, &late_stages_generator, &early_stages_generator};
    static const int64_t sides[] = {9, 16, 40, 67};
    Sweep sweep = sweep_start(NULL, 16);
    for (int i = 0; i < COUNT_OF(graphs) * seed_count(); i++) {
        const Recipe *recipe = &graphs[i % COUNT_OF(graphs)].recipe;
        const int64_t m = PICK(&sweep.random, sides), n = PICK(&sweep.random, sides) + 8, k = 32;
        sweep.generator = &stages_generator;
        const int shared =
            sweep.toolkit->device.limits.language == LANGUAGE_C ? graphs[i % COUNT_OF(graphs)].shared : 0;
        if (graphs[i % COUNT_OF(graphs)].stages)
            assert_int_equal(count_stages(&sweep, recipe, m, n, k), graphs[i % COUNT_OF(graphs)].stages - shared);
        sweep.generator = PICK(&sweep.random, policies);
        if (!count_stages(&sweep, recipe, m, n, k))
            sweep.generator = &stages_generator;
        sweep_check(&sweep, recipe, m, n, k);
    }
    sweep_end(&sweep);
}

static void split_reductions_read_their_data_once_and_are_correct(void **state) {
    (void)state;
    Sweep sweep = sweep_start(&split_generator, 17);
    for (int i = 0; i < COUNT_OF(long_ones); i++) {
        if (long_ones[i].stages)
            assert_int_equal(count_stages(&sweep, &long_ones[i].recipe, long_ones[i].m, long_ones[i].n, 0),
                             long_ones[i].stages);
        sweep_check(&sweep, &long_ones[i].recipe, long_ones[i].m, long_ones[i].n, 0);
    }
    sweep_end(&sweep);
}

// A pipeline could do the whole reduction again for each element that uses it.
static void no_generator_repeats_a_reduction_for_each_element(void **state) {
    (void)state;
    static const Recipe recipe = {"x: f32[m, 7]; w: f32[n]", "y: f32[m, 7]", "y = x * sum(w)"};
    Sweep sweep = sweep_start(&stages_generator, 19);
    Task *task = test_task(recipe_text(sweep.toolkit->arena, &recipe, 1000, 999));
    for (const Generator *const *generator = fused_generators; *generator; generator++)
        assert_null((*generator)->generate(sweep.toolkit->arena, task->workloads, &sweep.toolkit->device.limits));
    assert_int_equal(count_stages(&sweep, &recipe, 1000, 999, 0), 2);
    task_free(task);
    sweep_end(&sweep);
}

// Links along either axis, with products between them. None makes a NaN from finite values.
static Recipe random_graph(Arena *arena, Random *random) {
    static const char *const links[] = {"tanh(a @ w) + b",
                                        "a - mean(b, 0)",
                                        "softmax(a, 0)",
                                        "a * amax(tanh(b), 1, True)",
                                        "cumsum(tanh(a), 1)",
                                        "flip(cumsum(flip(tanh(a), 0), 0), 0)",
                                        "a + mean(b)",
                                        "cat([b[:, 3:], -a[:, :3]], 1)",
                                        "sigmoid(a @ b.T) @ tanh(x)",
                                        "maximum(a, b)",
                                        "cat([a[1:], b[:1]], 0)",
                                        "log_softmax(tanh(a), 1)"};
    Text compute = text_start(arena);
    text_add(&compute, "v0 = x; a = x;");
    for (int i = 1; i < 4; i++)
        text_format(&compute, "b = v%d; a = %s; v%d = a;", (int)random_below(random, i), PICK(random, links), i);
    text_format(&compute, "each = sum(v%d, 0); y = v%d; x = a", (int)random_below(random, 4),
                (int)random_below(random, 4));
    return (Recipe){"x: f32[m, n]; w: f32[n, n]", "x: f32[m, n]; y: f32[m, n]; each: f32[n]", compute.data};
}

static void random_graphs_are_correct(void **state) {
    (void)state;
    Sweep sweep = sweep_start(&stages_generator, 18);
    for (int i = 0; i < seed_count(); i++) {
        const Recipe recipe = random_graph(sweep.toolkit->arena, &sweep.random);
        const int64_t m = 2 + random_below(&sweep.random, 30), n = 4 + random_below(&sweep.random, 40);
        if (count_stages(&sweep, &recipe, m, n, 0))
            sweep_check(&sweep, &recipe, m, n, 0);
    }
    sweep_end(&sweep);
}

TEST_MAIN(TEST(graphs_are_cut_sparingly_and_rightly), TEST(split_reductions_read_their_data_once_and_are_correct),
          TEST(no_generator_repeats_a_reduction_for_each_element), TEST(random_graphs_are_correct))
