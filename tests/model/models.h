// What the tests of models share: a pool from spellings, and one call from start to answer.
#ifndef HONE_TESTS_MODEL_MODELS_H
#define HONE_TESTS_MODEL_MODELS_H

#include "model/pool.h"
#include "task/fixture.h"

#define KEY "sk-test-0123456789abcdef"
#define HELLO ((Prompt){"Be brief.", "Say hello."})

// `models` are separated by semicolons.
static inline ModelPool *pool_with(Arena *arena, const char *models, PoolOptions options) {
    Error error;
    options.models = strings_split(arena, models, ";");
    ModelPool *pool = pool_create(&options, &error);
    REQUIRE(pool, "%s", error.message);
    return pool;
}

static inline ModelPool *pool_of(Arena *arena, const char *models) {
    return pool_with(arena, models, (PoolOptions){0});
}

static inline const char *refusal_of(Arena *arena, const char *model, PoolOptions options) {
    Error error;
    options.models = (Strings){&model, 1};
    REQUIRE(!pool_create(&options, &error) && error.status == STATUS_INPUT, "%s was accepted", model);
    return arena_copy(arena, error.message);
}

static inline ModelAnswer next_answer(Arena *arena, ModelPool *pool) {
    ModelAnswer answer;
    REQUIRE(pool_poll(pool, 300, arena, &answer), "no answer came");
    return answer;
}

static inline ModelAnswer ask(Arena *arena, ModelPool *pool, Prompt prompt) {
    REQUIRE(pool_start(pool, 0, prompt, NULL), "the call did not start: %s", pool_choose(pool).why);
    return next_answer(arena, pool);
}

static inline ModelAnswer ask_once(Arena *arena, const char *model) {
    ModelPool *pool = pool_of(arena, model);
    const ModelAnswer answer = ask(arena, pool, HELLO);
    pool_free(pool);
    return answer;
}

// `part` is the whole of a reply, or a part of anything else's detail.
static inline void require_answer(ModelAnswer answer, AnswerKind kind, const char *part) {
    const bool found = kind == ANSWER_REPLY ? same(answer.text, part) : strstr(answer.detail, part) != NULL;
    REQUIRE(answer.kind == kind && found, "expected %s with \"%s\", not %s with \"%.300s\" and \"%s\"",
            answer_kind_name(kind), part, answer_kind_name(answer.kind), answer.text, answer.detail);
}

// Waits for a file that a child writes, and returns its text.
static inline const char *await_file(Arena *arena, const char *path) {
    char text[4096];
    for (int i = 0; i < 30000 && !(file_peek(path, text, sizeof text) && ends_with(text, "\n")); i++)
        usleep(10000);
    REQUIRE(*text, "%s was not written", path);
    return arena_copy(arena, text);
}

#endif
