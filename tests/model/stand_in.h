// Starts stand_in_service.py for a test, tells it what to answer, and reads what it was asked.
#ifndef HONE_TESTS_MODEL_STAND_IN_H
#define HONE_TESTS_MODEL_STAND_IN_H

#include "model/models.h"

#include <stdio.h>

#define HEAD(status, headers) "HTTP/1.1 " #status " X\r\nConnection: close\r\n" headers "\r\n"
// In answers, ' stands for " and ` for '.
#define EVENT(json) "data: " json "\n\n"
#define FAULT(status, error) HEAD(status, "Retry-After: 0\r\n") "{'error':{" error "}}"

typedef struct {
    Arena *arena;
    FILE *lifeline;
    const char *url;
    int answers;
} StandIn;

// `identity` is a file with a key and a certificate, or empty.
static inline void stand_in_start(StandIn *server, const char *identity) {
    const char *script = shell_quote(server->arena, test_source_path(server->arena, "tests/model/stand_in_service.py"));
    server->lifeline = popen(arena_format(server->arena, "exec python3 -S %s %s", script, identity), "we");
    REQUIRE(server->lifeline, "python3 did not start");
    server->url = arena_format(server->arena, "http%s://127.0.0.1:%ld", *identity ? "s" : "",
                               strtol(await_file(server->arena, "port"), NULL, 10));
}

static inline int stand_in_prepare(void **state) {
    if (enter_folder(state))
        return 1;
    StandIn *server = ARENA_NEW(*state, StandIn, 1);
    server->arena = *state;
    *state = server;
    return setenv("OPENAI_API_KEY", KEY, 1) || setenv("ANTHROPIC_API_KEY", KEY "\n", 1);
}

static inline int stand_in_stop(void **state) {
    StandIn *server = *state;
    if (server->lifeline)
        pclose(server->lifeline);
    *state = server->arena;
    return leave_folder(state);
}

#define SERVED(name) cmocka_unit_test_setup_teardown(name, stand_in_prepare, stand_in_stop)

static inline char *requoted(Arena *arena, const char *text) {
    char *copy = arena_copy(arena, text);
    for (char *at = copy; *at; at++)
        *at = *at == '\'' ? '"' : *at == '`' ? '\'' : *at;
    return copy;
}

static inline void will_answer(StandIn *server, const char *answer) {
    put(server->arena, arena_format(server->arena, "answer-%d", ++server->answers), requoted(server->arena, answer));
}

static inline ModelPool *served_pool(StandIn *server, const char *model) {
    if (!server->lifeline)
        stand_in_start(server, "");
    return pool_with(server->arena, model,
                     (PoolOptions){.base_url = arena_format(server->arena, "%s/v1/", server->url)});
}

// Requires that every answer was asked for, and no more.
static inline ModelAnswer served_call(StandIn *server, ModelPool *pool) {
    const ModelAnswer answer = ask(server->arena, pool, HELLO);
    REQUIRE(file_exists(arena_format(server->arena, "request-%d", server->answers)) &&
                !file_exists(arena_format(server->arena, "request-%d", server->answers + 1)),
            "not %d requests: %s", server->answers, answer.detail);
    REQUIRE(!strstr(answer.text, KEY) && !strstr(answer.thinking, KEY) && !strstr(answer.detail, "sk-"),
            "a key got out");
    return answer;
}

static inline ModelAnswer served_once(StandIn *server, const char *model, const char *last_answer) {
    will_answer(server, last_answer);
    ModelPool *pool = served_pool(server, model);
    const ModelAnswer answer = served_call(server, pool);
    pool_free(pool);
    return answer;
}

static inline const char *last_request(StandIn *server) {
    Bytes bytes;
    Error error;
    REQUIRE(
        file_read(server->arena, arena_format(server->arena, "request-%d", server->answers), 1 << 20, &bytes, &error),
        "%s", error.message);
    return bytes.data;
}

static inline void require_body(StandIn *server, const char *body) {
    assert_string_equal(strstr(last_request(server), "\r\n\r\n") + 4,
                        requoted(server->arena, arena_format(server->arena, "%s\n", body)));
}

typedef struct {
    const char *answer;
    AnswerKind kind;
    const char *part;
} Exchange;

static inline void require_exchanges(StandIn *server, const char *model, const Exchange *exchanges, int count) {
    for (int i = 0; i < count; i++)
        require_answer(served_once(server, model, exchanges[i].answer), exchanges[i].kind, exchanges[i].part);
}

#endif
