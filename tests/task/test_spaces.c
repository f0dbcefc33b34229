// Parameter spaces are searched without being listed.
#include "task/fixture.h"

// Thirteen parameters, A to M, with 8.25e11 points. `more` starts at line 24.
static const char *huge(Arena *arena, const char *more) {
    Text text = text_start(arena);
    text_add(&text, KERNEL "  grid: 1\n  params:\n");
    for (int i = 0; i < 13; i++)
        text_format(&text, "    %c: range(1, %d)\n", 'A' + i, i ? 9 : 13);
    put(arena, "k.cu", "");
    return arena_format(arena, "%s%s", text.data, more);
}

static void the_start_is_the_baseline_or_the_first_valid_point(void **state) {
    static const struct {
        const char *keys, *start;
    } cases[] = {
        {"  block: 1\n", "A=1 B=1 C=1 D=1 E=1 F=1 G=1 H=1 I=1 J=1 K=1 L=1 M=1"},
        {"  block: 1\n  constraints: [A + M == 20, B > C]\n", "A=12 B=2 C=1 D=1 E=1 F=1 G=1 H=1 I=1 J=1 K=1 L=1 M=8"},
        {"  block: 4096 // A\n", "A=4 B=1 C=1 D=1 E=1 F=1 G=1 H=1 I=1 J=1 K=1 L=1 M=1"},
        {"  block: 1\n  constraints: 6 % (B - 1) == 2\n", "A=1 B=5 C=1 D=1 E=1 F=1 G=1 H=1 I=1 J=1 K=1 L=1 M=1"},
        {"  block: 1\n  constraints: A > M\n  baseline: {M: 2 * 3}\n",
         "A=7 B=1 C=1 D=1 E=1 F=1 G=1 H=1 I=1 J=1 K=1 L=1 M=6"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Task *task = test_task(huge(*state, cases[i].keys));
        Error error;
        Space *space = space_for(task->kernel, task, &error);
        REQUIRE(space, "%s", error.message);
        assert_string_equal(candidate_spell(*state, &(Candidate){space, space->start}), cases[i].start);
        assert_false(space->start_given);
        for (uint64_t seed = 0; seed < 20; seed++) {
            Point point;
            assert_true(space_find(space, &(Random){seed}, NULL, NULL, &point) && space_allows(space, &point));
        }
        space_free(space);
        task_free(task);
    }
}

static void a_space_without_a_valid_point_says_why(void **state) {
    static const char *const cases[][3] = {
        {"  block: 1\n  constraints: A + M > 20\n", "task.yaml:25", "`A + M > 20` does not hold\n    so no conf"},
        {"  block: 1\n  constraints: n < 0\n", "task.yaml:25", "no configuration is valid"},
        {"  block: 2048 * M\n", "task.yaml:24", "more than the device's 1024\n    so no configuration"},
        {"  block: 1\n  constraints: A > 1\n  baseline: {A: 1}\n", "task.yaml:25", "`baseline` is not a valid"},
        {"  block: 1\n  baseline: {A: 13}\n", "task.yaml:25", "13 is not among the values of `A`"},
        {"  block: 1\n  baseline: {a: 1}\n", "task.yaml:25", "did you mean `A`"},
        {"  block: 1\n  constraints: len(range(9999)) < A + B + C + D + E + F + G + H + I + J + K + L + M\n",
         "task.yaml:25", "give one as `baseline`"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        require_refused(huge(*state, cases[i][0]), cases[i][1], cases[i][2]);
}

static bool count_point(void *context, const Point *point) {
    (void)point;
    ++*(int *)context;
    return false;
}

static void the_walk_meets_every_valid_point_once(void **state) {
    put(*state, "k.cu", "");
    Random random = {3};
    for (int round = 0; round < 40; round++) {
        Text text = text_start(*state);
        text_add(&text, KERNEL "  grid: 1\n  block: 1 + 400 * C\n  params:\n");
        for (int i = 0; i < 4; i++)
            text_format(&text, "    %c: [0, 1, 2, 1, 3]\n", 'A' + i);
        text_add(&text, "  constraints:\n");
        for (int i = 0; i < 3; i++) {
            const int a = 'A' + (int)random_below(&random, 4), b = 'A' + (int)random_below(&random, 4);
            text_format(&text, "    - (%c + 2 * %c) %% 5 < %d\n", a, b, 1 + (int)random_below(&random, 4));
        }
        Task *task = test_task(text.data);
        Error error;
        Space *space = space_for(task->kernel, task, &error);
        REQUIRE(space, "%s", error.message);
        int valid = 0, met = 0;
        for (int i = 0; i < 256; i++)
            valid += space_allows(space, &(Point){{i & 3, i >> 2 & 3, i >> 4 & 3, i >> 6}});
        Point point;
        assert_false(space_find(space, &random, count_point, &met, &point));
        assert_int_equal(met, valid);
        space_free(space);
        task_free(task);
    }
}

static void a_point_reads_back_from_its_spelling(void **state) {
    put(*state, "k.cu", "");
    Task *task = test_task(LAUNCHED "  params:\n    T: [float, \"'long long'\", \"'n'\", \"'if'\", -0.5, true]\n"
                                    "    B: [1, 2]\n  constraints: B < 2\n");
    Error error;
    Space *space = space_for(task->kernel, task, &error);
    REQUIRE(space, "%s", error.message);
    Candidate read = {space, space->start};
    for (int i = 5; i >= 0; i--) {
        REQUIRE(candidate_read(&read, candidate_spell(*state, &(Candidate){space, {{i}}}), &error), "%s",
                error.message);
        assert_int_equal(read.point.index[0], i);
    }
    assert_true(candidate_read(&read, "T=\"long long\" B=1", &error) && read.point.index[0] == 1);
    assert_false(candidate_read(&read, "B=3", &error));
    require_error(&error, "--param", "not among the values");
    assert_false(candidate_read(&read, "B=2", &error));
    require_error(&error, "task.yaml:14", "does not hold");
    space_free(space);
    task_free(task);
}

TEST_MAIN(IN_FOLDER(the_start_is_the_baseline_or_the_first_valid_point),
          IN_FOLDER(a_space_without_a_valid_point_says_why), IN_FOLDER(the_walk_meets_every_valid_point_once),
          IN_FOLDER(a_point_reads_back_from_its_spelling))
