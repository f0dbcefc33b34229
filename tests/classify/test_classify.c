// The classifier on the samples, whose labels a language model gave, and on what is made of them.
#include "base/file.h"
#include "classify/vocabulary.h"
#include "support/support.h"

#include <stdlib.h>

static const char *const files[] = {"kernels.c", "kernels.cu", "kernels.cl", "kernels.cpp", "kernels.triton"};

typedef struct {
    ClassifyInput input;
    const char *levels, *label;
} Example;

// One for each line that reads `expect ENTRY,ENTRY 0123 NAME=VALUE...`.
static int read_examples(Arena *arena, Example **examples) {
    int count = 0;
    for (Dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        Error error;
        const char *text, *path = test_source_path(arena, path_join(arena, "tests/classify/samples", files[dialect]));
        REQUIRE(file_read_text(arena, path, 1 << 20, &text, &error), "%s", error.message);
        for (const char *at = text; (at = strstr(at, " expect ")); at++) {
            const char *label = arena_copy_part(arena, at, strcspn(at, "\n"));
            const Strings words = strings_split(arena, label, " ");
            Example *example = ARENA_PUSH(arena, *examples, count);
            *example = (Example){{text, files[dialect], dialect, .entries = strings_split(arena, words.items[1], ",")},
                                 words.items[2],
                                 label};
            for (int i = 3; i < words.count; i++)
                classify_define(arena, &example->input, words.items[i]);
        }
    }
    assert_true(count > DIALECT_COUNT);
    return count;
}

static const char *spell_levels(Arena *arena, const Classification *result) {
    return arena_format(arena, "%d%d%d%d", result->level[0], result->level[1], result->level[2], result->level[3]);
}

static void samples_have_their_levels(void **state) {
    (void)state;
    Arena *arena = arena_create();
    Example *examples = NULL;
    Text wrong = text_start(arena);
    for (int i = 0, count = read_examples(arena, &examples); i < count; i++) {
        const Classification result = classify_source(arena, &examples[i].input);
        if (!same(spell_levels(arena, &result), examples[i].levels) || result.doubts.count)
            text_format(&wrong, "\n%s:%s, but got %s %s", examples[i].input.name, examples[i].label,
                        spell_levels(arena, &result), result.doubts.count ? result.doubts.items[0] : "");
    }
    REQUIRE(!wrong.length, "%s", wrong.data);
    arena_free(arena);
}

TEST_MAIN(TEST(samples_have_their_levels))
