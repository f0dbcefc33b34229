// Attention, and the scatters that fill its caches, before the real judge.
#include "programs.h"

static void check_recipes(const Generator *generator, const Recipe *recipes, const char *dynamic) {
    static const int64_t rows[] = {1, 5, 21}, columns[] = {23, 40, 77}, features[] = {8, 24, 64};
    Sweep sweep = sweep_start(generator, 20);
    for (int round = 0; round < seed_count(); round++)
        for (const Recipe *recipe = recipes; recipe->compute; recipe++) {
            sweep.dynamic = round % 2 ? dynamic : NULL;
            sweep_check(&sweep, recipe, PICK(&sweep.random, rows), PICK(&sweep.random, columns),
                        PICK(&sweep.random, features));
        }
    sweep_end(&sweep);
}

static void attention_is_correct(void **state) {
    (void)state;
    check_recipes(&attention_generator, attention_recipes, "m: range(1, 23); n: range(23, 140)");
}

static void scatters_are_correct(void **state) {
    (void)state;
    check_recipes(&scatter_generator, scatter_recipes, "m: range(0, 23); n: range(1, 140)");
}

TEST_MAIN(TEST(attention_is_correct), TEST(scatters_are_correct))
