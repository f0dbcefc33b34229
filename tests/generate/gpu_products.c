#include "gpu_products.h"

// `@` stands for the factor's own size. Each view is [@, k].
static const struct {
    const char *shape, *view;
} layouts[LAYOUT_COUNT] = {
    [K_LAST] = {"@, k", ""},
    [K_FIRST] = {"k, @", ".transpose(-1, -2)"},
    [PADDED] = {"@ + 1, k // 8 * 8 + 16", "[..., 1:, 8:8 + k]"},
    [PADDED_K_FIRST] = {"k, @ // 8 * 8 + 8", "[..., :@].transpose(-1, -2)"},
    [SHIFTED] = {"@, k + 2", "[..., 2:]"},
    [STEPPED] = {"2 * k, 3 * @", "[..., 1::2, ::3].transpose(-1, -2)"},
    [FLIPPED] = {"@, k", ".flip(-2)"},
    [REPEATED] = {"@, 1", "[..., :1].expand(#@, k)"},
};

// Here `@` stands for the factors' type, and `p` is the product.
static const Recipe epilogues[EPILOGUE_COUNT] = {
    [BARE] = {"", "y: @[#m, n]", "y = p"},
    [BIAS_GELU] = {"bias: @[n]", "y: @[#m, n]", "y = gelu(p + bias, approximate='tanh')"},
    [RESIDUAL] = {"y: @[#m, n]; alpha: f32; scale: f32[m, 1]", "y: @[#m, n]", "y = y + alpha * p * scale"},
    [MASKED] = {"keep: bool[#m, n]", "y: f32[#m, n]",
                "y = where(keep | (arange(n) < arange(m)[:, None]), p.float(), -1)"},
    [SEVERAL] = {"bias: f16[n + 1]; r: bf16[#m, n]", "z: f16[#m, n]; y: f32[#m, n]; q: i8[#m, n]; on: bool[#m, n]",
                 "z = p / 1024 + bias[1:]; y = silu(z.float()) * r; q = p.clamp(-99, 99).to(i8); on = p > r"},
    [GATHERED] = {"table: f32[5, n]; t: i64[m]; d: f32[n, m]", "y: bf16[#m, n]", "y = p + table[t] + d.T"},
    [WIDENED] = {"bias: f32[m, 1]", "y: f32[#m, n]", "y = relu(p.float() + bias)"},
};

// `#` stands for the batch's axis, if there is one.
static const char *fill(Arena *arena, const char *pattern, const char *word, const char *batch) {
    Text text = text_start(arena);
    for (const char *at = pattern; *at; at++)
        if (*at == '@' || *at == '#')
            text_add(&text, *at == '@' ? word : batch);
        else
            text_add_part(&text, at, 1);
    return text.data;
}

const char *product_text(Arena *arena, const ProductCase *it) {
    const bool tf32 = same(it->type, "tf32");
    const char *type = tf32 ? "f32" : it->type, *batch = it->batches ? arena_format(arena, "%d, ", it->batches) : "",
               *batch_of_a = it->shares_a ? "" : batch;
    const Recipe *epilogue = &epilogues[it->epilogue];
    const Recipe recipe = {
        arena_format(arena, "a: %s[%s%s]; b: %s[%s%s];%s", type, batch_of_a, fill(arena, layouts[it->a].shape, "m", ""),
                     type, batch, fill(arena, layouts[it->b].shape, "n", ""),
                     fill(arena, epilogue->inputs, type, batch)),
        fill(arena, epilogue->outputs, type, batch),
        arena_format(arena, "p = a%s @ b%s.transpose(-1, -2); %s", fill(arena, layouts[it->a].view, "m", batch_of_a),
                     fill(arena, layouts[it->b].view, "n", batch), epilogue->compute)};
    return arena_format(arena, "%s%s", recipe_sized(arena, &recipe, it->m, it->n, it->k),
                        tf32 ? "precision: tf32\n" : "");
}

static int64_t random_size(Random *random, int64_t most, bool round) {
    if (round && most >= 8)
        return 8 * (1 + (int64_t)random_below(random, most / 8));
    return 1 + (int64_t)random_below(random, random_below(random, 6) ? most : MIN(most, 3));
}

static Layout random_layout(Random *random) {
    return (Layout)random_below(random, random_below(random, 2) ? LAYOUT_COUNT : PADDED_K_FIRST + 1);
}

ProductCase product_random(Random *random, const ProductCase *most) {
    const bool round = random_below(random, 2);
    ProductCase it = {.type = most->type};
    it.m = random_size(random, most->m, round && most->m > 16);
    it.n = random_size(random, most->n, round && most->n > 16);
    it.k = random_size(random, most->k, round);
    it.a = random_layout(random);
    it.b = random_layout(random);
    it.epilogue = (Epilogue)random_below(random, EPILOGUE_COUNT);
    it.batches = random_below(random, 3) ? 0 : 2 + (int)random_below(random, 2);
    it.shares_a = random_below(random, 3) == 0;
    return it;
}
