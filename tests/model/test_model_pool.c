// The pool, with scripts and commands as its models.
#include "base/random.h"
#include "model/models.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>

static void put_script(Arena *arena, const char *folder, int count, const char *reply) {
    for (int i = 1; i <= count; i++)
        put(arena, arena_format(arena, "%s/%d.txt", folder, i), reply ? reply : arena_format(arena, "reply %d", i));
}

static void a_script_replies_in_order_and_resumes_where_it_stopped(void **state) {
    put_script(*state, "a,b", 11, NULL);
    put(*state, "a,b/.hidden", "no reply");
    ModelPool *pool = pool_of(*state, "script:a,b,price=1/1");
    assert_true(pool_status(pool, 0).scripted);
    int tags[2];
    assert_true(pool_start(pool, 0, HELLO, &tags[0]) && pool_start(pool, 0, HELLO, &tags[1]));
    assert_int_equal(pool_choose(pool).state, POOL_BUSY);
    for (int i = 0; i < 2; i++) {
        const ModelAnswer answer = next_answer(*state, pool);
        require_answer(answer, ANSWER_REPLY, i ? "reply 2" : "reply 1");
        assert_ptr_equal(answer.tag, &tags[i]);
    }
    pool_restore(pool, "script:a,b", &(ModelAccount){.calls = 8});
    require_answer(ask(*state, pool, HELLO), ANSWER_REPLY, "reply 11");
    assert_int_equal(pool_choose(pool).state, POOL_SPENT);
    REQUIRE_TEXT(pool_choose(pool).why, "no more replies");
    assert_false(pool_start(pool, 0, HELLO, NULL));
    pool_free(pool);
}

static void bad_spellings_are_refused_without_repeating_a_key(void **state) {
    static const char *const cases[][2] = {
        {"gpt", "a model is openai:NAME"},
        {"comand:cat", "did you mean `command`"},
        {"script:", "needs a name"},
        {"script:absent", "cannot read the folder"},
        {"script:.", "has no replies"},
        {"command:./absent", "no such program"},
        {"command:cat,price=3", "price=3/15"},
        {"command:cat,price=nan/1", "price=3/15"},
        {"command:cat,price=-1/1", "price=3/15"},
        {"command:cat,timeout=0", "a time"},
        {"command:cat,reply=1.5", "a count"},
        {"command:cat,reply=1,reply=2", "twice"},
        {"command:cat,reply=9,context=9", "more than `reply`"},
        {"command:cat,key=" KEY, "not the key itself"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *message = refusal_of(*state, cases[i][0], (PoolOptions){0});
        REQUIRE_TEXT(message, cases[i][1]);
        assert_null(strstr(message, KEY));
    }
    REQUIRE_TEXT(refusal_of(*state, "command:cat", (PoolOptions){.most_money = 1}), "command:cat,price=3/15");
}

static void a_command_reads_the_prompt_and_writes_the_reply(void **state) {
    const ModelAnswer answer = ask_once(*state, "command:tr a-z, A-Z,,price=1000/2000");
    require_answer(answer, ANSWER_REPLY, "BE BRIEF.\nSAY HELLO.");
    assert_true(answer.estimated && answer.input_tokens == 7 && answer.output_tokens == 7);
    assert_true(fabs(answer.money - 0.021) < 1e-12);
    require_answer(ask_once(*state, "command:printf 'a\\0b\\033\\r\\n'"), ANSWER_REPLY, "a?b?\n");
    put(*state, "my model", "#!/bin/sh\necho spaced\n");
    assert_int_equal(system("chmod +x 'my model'"), 0);
    require_answer(ask_once(*state, "command:./my model"), ANSWER_REPLY, "spaced\n");

    const Prompt large = {"", repeated(*state, "0123456789", 30000)};
    ModelPool *pool = pool_of(*state, "command:cat,reply=200000");
    require_answer(ask(*state, pool, large), ANSWER_REPLY, large.user);
    pool_free(pool);
    pool = pool_of(*state, "command:echo unread");
    require_answer(ask(*state, pool, large), ANSWER_REPLY, "unread\n");
    pool_free(pool);
}

static void a_command_that_fails_floods_or_hangs_is_told_apart(void **state) {
    const ModelAnswer failure = ask_once(*state, "command:seq 99999 >&2 && exit 3");
    require_answer(failure, ANSWER_OUTAGE, "status 3");
    assert_true(ends_with(failure.errors, "99998 99999") && !strstr(failure.detail, "9999"));
    require_answer(ask_once(*state, "command:kill -9 $$"), ANSWER_OUTAGE, "signal 9");
    require_answer(ask_once(*state, "command:./absent --flag"), ANSWER_REFUSED, "could not be run");
    require_answer(ask_once(*state, "command:sleep 1000,timeout=0.05"), ANSWER_OUTAGE, "did not end within");
    require_answer(ask_once(*state, "command:sleep 1000 & echo left"), ANSWER_REPLY, "left\n");
    const ModelAnswer flood = ask_once(*state, "command:yes,reply=2");
    require_answer(flood, ANSWER_REPLY, "y\ny\ny\n");
    assert_true(flood.cut_off);
}

static void a_key_on_a_commands_line_is_in_neither_its_name_nor_its_reply(void **state) {
    static const char *const lines[] = {"echo " KEY,
                                        "API_KEY=nodigitsinthiskey printenv API_KEY",
                                        "env A='" KEY "' printenv A",
                                        "printf %.0s%s\\\\n --token=x nodigitsinthis7key123",
                                        "printenv SOME_TOKEN",
                                        "echo noDigitsInThisMixedCaseWord",
                                        "echo -u bob:plainpassword | cut -d: -f2",
                                        "echo X-Auth:plainpassword | cut -d: -f2",
                                        "basename https://bob:plainpassword@host/v1/0a1b2c3d4e5f6a7b8c"};
    setenv("SOME_TOKEN", "nodigitsinthistoken", 1);
    for (int i = 0; i < COUNT_OF(lines); i++) {
        ModelPool *pool = pool_of(*state, arena_format(*state, "command:%s", lines[i]));
        const char *name = pool_status(pool, 0).name;
        REQUIRE(!strchr(name, ' ') && strstr(lines[i], strings_split(*state, name, ":@").items[1]), "%s", name);
        require_answer(ask(*state, pool, HELLO), ANSWER_REPLY, "[key]\n");
        pool_free(pool);
    }
    unsetenv("SOME_TOKEN");
}

static void a_command_inherits_no_key_descriptor_or_blocked_signal(void **state) {
    setenv("OTHER_SECRET", KEY, 1);
    const int open_here = fcntl(STDERR_FILENO, F_DUPFD, 10);
    ModelPool *pool = pool_of(*state, "command:env;command:printenv OTHER_SECRET,key=OTHER_SECRET");
    const ModelAnswer answer = ask(*state, pool, HELLO);
    REQUIRE_TEXT(answer.text, "PATH=");
    assert_true(!strstr(answer.text, "OTHER_SECRET") && !pool_status(pool, 0).scripted);
    assert_true(pool_start(pool, 1, HELLO, NULL));
    require_answer(next_answer(*state, pool), ANSWER_REPLY, "[key]\n");
    pool_free(pool);
    // 3 is the pipe that kills it when hone dies, and 4 is the folder that ls reads.
    require_answer(ask_once(*state, "command:exec ls /proc/self/fd"), ANSWER_REPLY, "0\n1\n2\n3\n4\n");
    REQUIRE_TEXT(ask_once(*state, "command:exec readlink /proc/self/fd/3").text, "pipe:");
    require_answer(ask_once(*state, "command:exec grep SigBlk /proc/self/status"), ANSWER_REPLY,
                   "SigBlk:\t0000000000000000\n");
    close(open_here);
}

static bool is_alive(Arena *arena, long process) {
    char text[512];
    return file_peek(arena_format(arena, "/proc/%ld/stat", process), text, sizeof text) && !strstr(text, ") Z ");
}

static void cancelling_ends_a_command_and_what_it_started(void **state) {
    ModelPool *pool = pool_of(*state, "command:sleep 1000 & echo $! >pid && wait");
    assert_true(pool_start(pool, 0, HELLO, NULL));
    const long process = strtol(await_file(*state, "pid"), NULL, 10);
    ModelAnswer answer;
    assert_false(pool_poll(pool, 0.01, *state, &answer));
    assert_true(is_alive(*state, process));
    pool_cancel(pool);
    assert_true(pool_poll(pool, 0, *state, &answer));
    require_answer(answer, ANSWER_CANCELLED, "cancelled");
    assert_true(answer.input_tokens > 0 && pool_choose(pool).state == POOL_READY);
    for (int i = 0; i < 10000 && is_alive(*state, process); i++)
        usleep(10000);
    assert_false(is_alive(*state, process));
    assert_true(pool_start(pool, 0, HELLO, NULL));
    pool_free(pool);
}

static void an_outage_pauses_only_its_own_model(void **state) {
    put_script(*state, "s", 1, NULL);
    ModelPool *pool = pool_of(*state, "command:exit 1;script:s");
    assert_true(pool_start(pool, 0, HELLO, NULL) && pool_start(pool, 0, HELLO, NULL));
    assert_true(next_answer(*state, pool).pause_seconds >= 5);
    require_answer(next_answer(*state, pool), ANSWER_OUTAGE, ": it exited with status 1");
    assert_false(pool_start(pool, 0, HELLO, NULL));
    assert_int_equal(pool_choose(pool).model, 1);
    assert_true(pool_start(pool, 1, HELLO, NULL));
    next_answer(*state, pool);
    const PoolChoice choice = pool_choose(pool);
    assert_true(choice.state == POOL_PAUSED && choice.wait_seconds > 0 && choice.wait_seconds <= 10);
    pool_free(pool);
}

// Starts all that it may before it takes an answer, as a loop does. Returns why it ended.
static const char *spend(Arena *arena, ModelPool *pool, int *most_at_once) {
    PoolChoice choice;
    while ((choice = pool_choose(pool)).state != POOL_SPENT) {
        if (choice.state == POOL_READY)
            pool_start(pool, choice.model, HELLO, NULL);
        else
            next_answer(arena, pool);
        *most_at_once = MAX(*most_at_once, pool_in_flight(pool));
    }
    return choice.why;
}

static void caps_count_calls_in_flight_and_earlier_spending(void **state) {
    put_script(*state, "s", 30, repeated(*state, "abc", 1000));
    int most_at_once = 0;
    ModelPool *pool =
        pool_with(*state, "script:s,reply=1000", (PoolOptions){.most_tokens = 6000, .most_in_flight = 20});
    pool_restore(pool, "openai:gone", &(ModelAccount){.input_tokens = 2500});
    REQUIRE_TEXT(spend(*state, pool, &most_at_once), "cap on tokens");
    assert_int_equal(most_at_once, 3);
    assert_int_equal(pool_total(pool).input_tokens + pool_total(pool).output_tokens, 2500 + 3 * 1007);
    pool_free(pool);

    pool = pool_with(*state, "script:s,reply=1000,price=0/1000;script:s,price=0/0",
                     (PoolOptions){.most_money = 2.5, .most_in_flight = 20});
    spend(*state, pool, &most_at_once);
    assert_true(pool_total(pool).money == 2);
    assert_string_equal(pool_status(pool, 1).name, "script:s#2");
    assert_int_equal(pool_status(pool, 1).account.replies, 30);
    pool_free(pool);

    pool = pool_with(*state, "command:yes", (PoolOptions){.most_tokens = 2000});
    spend(*state, pool, &most_at_once);
    assert_in_range(pool_total(pool).input_tokens + pool_total(pool).output_tokens, 1900, 2000);
    pool_free(pool);
}

// How many of 300 calls go to the first of two models, whose replies pay off with these chances.
static int64_t first_share(Arena *arena, const char *models, double first, double second) {
    ModelPool *pool = pool_of(arena, models);
    Random random = {1};
    for (int i = 0; i < 300; i++) {
        const int model = pool_choose(pool).model;
        assert_true(pool_start(pool, model, HELLO, NULL));
        next_answer(arena, pool);
        pool_reward(pool, model, random_unit(&random) < (model ? second : first));
    }
    const int64_t share = pool_status(pool, 0).account.calls;
    pool_free(pool);
    return share;
}

static void models_are_chosen_by_results_and_cost(void **state) {
    put_script(*state, "s", 300, "same");
    assert_in_range(first_share(*state, "script:s;script:s", 0.1, 0.5), 2, 60);
    assert_in_range(first_share(*state, "script:s,price=10/10;script:s,price=1/1", 0.3, 0.3), 1, 30);
    assert_in_range(first_share(*state, "script:s,price=10/10;script:s,price=0/0", 0.6, 0), 150, 299);
    assert_int_equal(first_share(*state, "script:s;script:s", 0, 0), 150);
}

TEST_MAIN(IN_FOLDER(a_script_replies_in_order_and_resumes_where_it_stopped),
          IN_FOLDER(bad_spellings_are_refused_without_repeating_a_key),
          IN_FOLDER(a_command_reads_the_prompt_and_writes_the_reply),
          IN_FOLDER(a_command_that_fails_floods_or_hangs_is_told_apart),
          IN_FOLDER(a_key_on_a_commands_line_is_in_neither_its_name_nor_its_reply),
          IN_FOLDER(a_command_inherits_no_key_descriptor_or_blocked_signal),
          IN_FOLDER(cancelling_ends_a_command_and_what_it_started), IN_FOLDER(an_outage_pauses_only_its_own_model),
          IN_FOLDER(caps_count_calls_in_flight_and_earlier_spending), IN_FOLDER(models_are_chosen_by_results_and_cost))
