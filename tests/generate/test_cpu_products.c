// The CPU's matrix products before the real judge, at random sizes, layouts, types and epilogues.
#include "quantized_products.h"

static Recipe random_product(Arena *arena, Random *random) {
    static const char *const types[] = {"f32", "f32", "f32", "bf16", "f16", "f64"};
    static const struct {
        const char *declared, *used;
    } lefts[] = {{"m, k", "a"},
                 {"m, k", "a"},
                 {"k, m", "a.T"},
                 {"3, m, k + 3", "a[:, :, 1:-2]"},
                 {"m, 2 * k", "flip(a, 0)[:, ::2]"}},
      rights[] = {{"n, k", "b.T"}, {"k, n", "b"}, {"3, n, k", "b.transpose(1, 2)"}, {"3, k, n + 1", "b[:, :, 1:]"}};
    static const char *const epilogues[] = {"c = p", "c = gelu(p + bias, approximate='tanh')",
                                            "c = where(arange(m)[:, None] < arange(n), p * 0.5, c - bias)"};
    const int left = (int)random_below(random, COUNT_OF(lefts)), right = (int)random_below(random, COUNT_OF(rights));
    const int epilogue = (int)random_below(random, COUNT_OF(epilogues));
    const char *type = PICK(random, types);
    const char *output = arena_format(arena, "c: %s[%sm, n]", type, left == 3 || right >= 2 ? "3, " : "");
    return (Recipe){arena_format(arena, "a: %s[%s]; b: {type: '%s[%s]', constant: %s}; bias: f32[n]; %s", type,
                                 lefts[left].declared, type, rights[right].declared,
                                 random_below(random, 3) ? "false" : "true", epilogue == 2 ? output : ""),
                    output,
                    arena_format(arena, "p = %s @ %s; %s", lefts[left].used, rights[right].used, epilogues[epilogue])};
}

static void tiled_products_are_correct(void **state) {
    (void)state;
    static const int64_t sides[] = {1, 5, 16, 24, 47, 64, 131, 200}, depths[] = {1, 9, 64, 100, 259, 1100};
    Sweep sweep = sweep_start(&matmul_generator, 14);
    for (int i = 0; i < 6 * seed_count(); i++) {
        const Recipe recipe = random_product(sweep.toolkit->arena, &sweep.random);
        sweep_check(&sweep, &recipe, PICK(&sweep.random, sides), PICK(&sweep.random, sides),
                    PICK(&sweep.random, depths));
    }
    sweep_end(&sweep);
}

static void thin_products_are_correct(void **state) {
    (void)state;
    static const int64_t thin[] = {1, 1, 2, 3, 6}, thick[] = {7, 64, 131, 1500}, depths[] = {32, 100, 1027, 4200};
    static const Recipe recipes[] = {
        {"a: f32[m, k]; b: f32[n, k]; bias: f32[n]", "c: f32[m, n]", "c = relu(linear(a, b, bias))"},
        {"a: bf16[2, m, k]; b: bf16[2, k, n]", "c: bf16[2, m, n]", "c = a @ b"},
        {"a: f32[k, m]; b: f32[k, n]", "c: f32[m, n]", "c = a.T @ b"},
        {"a: f64[m, k]; b: f64[k, n]", "c: f64[m, n]", "c = a @ b"},
    };
    Sweep sweep = sweep_start(NULL, 15);
    for (int i = 0; i < COUNT_OF(recipes) * seed_count(); i++) {
        const int64_t few = PICK(&sweep.random, thin), many = PICK(&sweep.random, thick);
        const bool wide = (i + i / COUNT_OF(recipes) / 2) % 4 < 2;
        sweep.generator = wide ? &matmul_generator : &matvec_generator;
        sweep_check(&sweep, &recipes[i % COUNT_OF(recipes)], wide ? few : many, wide ? many : few,
                    PICK(&sweep.random, depths));
    }
    sweep_end(&sweep);
}

// The number of rows chooses the path when the kernel runs.
static void products_serve_any_number_of_rows(void **state) {
    (void)state;
    static const int64_t columns[] = {40, 200, 333}, depths[] = {48, 200, 1100};
    Sweep sweep = sweep_start(&matmul_generator, 16);
    sweep.dynamic = "m: range(1, 600)";
    for (int i = 0; i < 3 * seed_count(); i++) {
        const Recipe recipe = random_product(sweep.toolkit->arena, &sweep.random);
        sweep_check(&sweep, &recipe, 20, PICK(&sweep.random, columns), PICK(&sweep.random, depths));
    }
    sweep_end(&sweep);
}

static void work_on_factors_and_permutations_fuse(void **state) {
    (void)state;
    static const Recipe recipes[] = {
        // Heads that are split off and merged again, with keys that two of them share.
        {"a: f32[2, m, 4, k]; b: f32[2, n, 2, 1, k]", "c: f32[2, m, 4, n]",
         "keys = b.expand(2, n, 2, 2, k).permute(0, 2, 3, 4, 1).reshape(2, 4, k, n);"
         "c = relu(a.transpose(1, 2) @ keys).transpose(1, 2)"},
        {"a: bf16[m, k]; b: i8[n, k]; scale: f32[n, 1]", "c: f32[m, n]", "c = a.float() @ ((b - 3) * scale).T"},
        {"a: f32[m, k]; b: u8[k, n]; scale: f16[n]", "c: f32[m, n]", "c = (a * 0.5) @ ((b.float() - 128) * scale)"},
        {"a: f32[9, k]; i: i32[m]; w: f32[k, n]", "c: f32[m, n]", "c = embedding(i, a) @ w"},
        {"a: f32[m, 96]; b: i8[n, 3, 32]; scale: f32[n, 3, 1]", "c: f32[m, n]", "c = a @ (b * scale).reshape(n, 96).T"},
        {"a: f32[3, m + 1, k]; b: f32[k, n]", "c: f32[3, m, n]", "c = a[:, 1:] @ b"},
        // Nibbles of neighbours, and of elements that lie half a block apart.
        {"a: f32[m, 96]; b: u8[n, 48]; scale: f32[n, 1]", "c: f32[m, n]",
         "c = a @ ((stack([b >> 4, b & 15], -1).flatten(1).float() - 8) * scale).T"},
        {"a: f32[m, 96]; b: u8[n, 3, 16]; scale: f16[n, 3, 1]", "c: f32[m, n]",
         "c = a @ ((cat([b & 15, b >> 4], -1).float() - 8) * scale).flatten(1).T"},
    };
    static const int64_t rows[] = {2, 7, 50}, columns[] = {19, 64, 131}, depths[] = {24, 64, 203};
    Sweep sweep = sweep_start(&matmul_generator, 18);
    for (int i = 0; i < COUNT_OF(recipes) * seed_count(); i++)
        sweep_check(&sweep, &recipes[(i + i / COUNT_OF(recipes)) % COUNT_OF(recipes)], PICK(&sweep.random, rows),
                    PICK(&sweep.random, columns), PICK(&sweep.random, depths));
    sweep_end(&sweep);
}

static void products_of_integers_are_exact(void **state) {
    (void)state;
    static const int64_t rows[] = {1, 7, 50}, columns[] = {19, 64, 131}, depths[] = {64, 203, 1100};
    Sweep sweep = sweep_start(&matmul_generator, 19);
    Random *random = &sweep.random;
    for (int i = 0; i < 8 * seed_count(); i++) {
        const Recipe recipe = random_integer_product(sweep.toolkit->arena, random);
        sweep_check(&sweep, &recipe, PICK(random, rows), PICK(random, columns), PICK(random, depths));
    }
    sweep_end(&sweep);
}

static void quantized_products_are_correct(void **state) {
    (void)state;
    static const int64_t rows[] = {1, 1, 7, 50}, columns[] = {19, 40, 131}, depths[] = {64, 192, 2112};
    Sweep sweep = sweep_start(&matmul_generator, 20);
    Random *random = &sweep.random;
    for (int i = 0; i < 12 * seed_count(); i++) {
        const Recipe recipe = random_quantized_product(sweep.toolkit->arena, random);
        sweep.dynamic = i % 5 == 4 ? "m: range(1, 60)" : NULL;
        sweep_check(&sweep, &recipe, PICK(random, rows), PICK(random, columns), PICK(random, depths));
    }
    sweep_end(&sweep);
}

static void products_that_share_a_factor_run_as_one(void **state) {
    (void)state;
    static const Recipe recipes[] = {
        {"x: f32[m, k]; gate: f32[n, k]; up: f32[n, k]", "y: f32[m, n]", "y = silu(x @ gate.T) * (x @ up.T)"},
        {"x: bf16[m, k]; a: {type: 'bf16[k, n]', constant: true}; b: {type: 'bf16[k, n]', constant: true};"
         "c: {type: 'bf16[k, n]', constant: true}; bias: f32[n]",
         "q: f32[m, n]; u: bf16[m, n]; v: bf16[m, n]", "q = x @ a + bias; u = x @ b; v = x @ c"},
        {"x: f32[2, m, k]; a: f32[k, n]; b: f32[k, n]", "y: f32[2, m, n]; z: f32[m, 2, n]",
         "y = x @ a; z = (x @ b).transpose(0, 1)"},
        {"x: i8[m, k]; s: f32[m, 1]; a: {type: 'i8[n, k]', constant: true}; b: {type: 'i8[n, k]', constant: true};"
         "sa: {type: 'f16[n, 1]', constant: true}; sb: {type: 'f16[n, 1]', constant: true}",
         "y: f32[m, n]", "t = x * s; y = t @ (a.float() * sa).T - t @ (b.float() * sb).T"},
        {"x: i8[m, k]; a: i8[n, k]; b: i8[n, k]", "y: i32[m, n]",
         "t = x.int(); y = t @ a.int().T - 2 * (t @ b.int().T)"},
    };
    static const int64_t rows[] = {2, 7, 210}, columns[] = {19, 64, 300}, depths[] = {64, 203, 1088};
    Sweep sweep = sweep_start(&matmul_generator, 21);
    for (int i = 0; i < COUNT_OF(recipes) * seed_count(); i++)
        sweep_check(&sweep, &recipes[i % COUNT_OF(recipes)], PICK(&sweep.random, rows), PICK(&sweep.random, columns),
                    PICK(&sweep.random, depths));
    sweep_end(&sweep);
}

// A tile's rows begin anywhere in a vector, and one kind of byte has its top bit flipped.
static void transposed_left_factors_are_read_across_their_rows(void **state) {
    (void)state;
    static const Recipe recipes[] = {
        {"a: f32[7, k, m]; b: f32[k, n]", "c: f32[7 * m, n]", "c = a.transpose(1, 2).reshape(7 * m, k) @ b"},
        {"a: i8[k, m]; b: i8[n, k]", "c: i32[m, n]", "c = a.T.int() @ b.T.int()"},
        {"a: u8[k, m]; b: u8[k, n]", "c: i32[m, n]", "c = a.T.int() @ b.int()"},
    };
    Sweep sweep = sweep_start(&matmul_generator, 23);
    for (int i = 0; i < COUNT_OF(recipes); i++)
        sweep_check(&sweep, &recipes[i], 160, 16, 40);
    sweep_end(&sweep);
}

static void constant_weights_are_read_only_ahead(void **state) {
    (void)state;
    static const Recipe linear = {"a: f32[m, k]; b: {type: 'f32[n, k]', constant: true}", "c: f32[m, n]",
                                  "c = a @ b.T"};
    Sweep sweep = sweep_start(&matmul_generator, 17);
    Arena *arena = sweep.toolkit->arena;
    Task *task = test_task(recipe_sized(arena, &linear, 9, 100, 150));
    Space *space = generated_space(arena, sweep.generator, task->workloads, &sweep.toolkit->device.limits);
    assert_int_equal(space->kernel->prepare_count, 1);
    assert_string_equal(space->kernel->launches[0].args->source, "a, _panels, c, _blocks, _partials");
    space_free(space);
    task_free(task);
    sweep_check(&sweep, &linear, 9, 100, 150);
    sweep_end(&sweep);
}

TEST_MAIN(TEST(tiled_products_are_correct), TEST(products_serve_any_number_of_rows),
          TEST(work_on_factors_and_permutations_fuse), TEST(products_of_integers_are_exact),
          TEST(quantized_products_are_correct), TEST(products_that_share_a_factor_run_as_one),
          TEST(transposed_left_factors_are_read_across_their_rows), TEST(constant_weights_are_read_only_ahead),
          TEST(thin_products_are_correct))
