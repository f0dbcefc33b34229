// Replies become files, or errors that say what to put right.
#include "base/random.h"
#include "model/regions.h"
#include "model/revision.h"
#include "task/fixture.h"

#define HEADER "/* hone\nparams: {N: [4]}\n*/\n"
#define OPEN "void f(float *y) {\n"
#define BODY "    y[0] = 1;\n\n    y[1] = 2;\n    y[2] = n2;\n"
#define PARENT HEADER OPEN BODY "}\n"
#define FASTER OPEN "    y[0] = 9;\n}\n"
#define EDIT(search, replacement) "<<<<<<< SEARCH\n" search "=======\n" replacement ">>>>>>> REPLACE\n"
#define FENCED(code) "```c\n" code "```\n"
#define REGION(code) "    // EVOLVE-BLOCK-START\n" code "    /* EVOLVE-BLOCK-END */\n"
#define PINNED "#ifndef N\n#define N 4\n#endif\n"
#define MARKED(first, second) OPEN REGION(first) "    fixed();\n" REGION(second) "}\n"

typedef struct {
    const char *reply;
    RevisionKind kind;
    const char *expected; // the whole source, or a part of the message
} Case;

static Revision read_reply(Arena *arena, const char *parent, const char *text) {
    return revision_read(arena, parent, &(ModelAnswer){.text = text});
}

static void check(Arena *arena, const char *parent, const Case *cases, int count) {
    for (const Case *one = cases; one < cases + count; one++) {
        const Revision revision = read_reply(arena, parent, one->reply);
        REQUIRE(revision.kind == one->kind, "expected %s, not %s (%s), for:\n%s", revision_kind_name(one->kind),
                revision_kind_name(revision.kind), revision.message, one->reply);
        if (one->kind == REVISION_OK)
            assert_string_equal(revision.source, one->expected);
        else
            REQUIRE(!revision.source && strstr(revision.message, one->expected), "%s", revision.message);
    }
}

static void edits_apply_in_order_or_not_at_all(void **state) {
    static const Case cases[] = {
        {"Why.\n" EDIT(BODY, "    y[0] = 9;\n"), REVISION_OK, HEADER FASTER},
        {FENCED(EDIT(BODY, "    a;\n") EDIT("    a;\n", "    y[0] = 9;\n")), REVISION_OK, HEADER FASTER},
        {EDIT("y[0] = 1;  \ny[1] = 2;\n\ty[2] = n2;\n", "    y[0] = 9;\n"), REVISION_OK, HEADER FASTER},
        {EDIT("[4]\n", "[4, 8]\n"), REVISION_OK, "/* hone\nparams: {N: [4, 8]}\n*/\n" OPEN BODY "}\n"},
        {EDIT(BODY, ""), REVISION_OK, HEADER OPEN "}\n"},
        {EDIT(BODY, "a;\n") EDIT("b;\n", "c;\n"), REVISION_NO_MATCH, "edit 2 matches nothing"},
        {EDIT("y[0] = 1;\ny[1] = 3;\n", ""), REVISION_NO_MATCH, "`y[1] = 3;` where the file has `y[1] = 2;`"},
        {EDIT("}\nmore\n", ""), REVISION_NO_MATCH, "where the file ends"},
        {EDIT("= n\n", "= m\n"), REVISION_NO_MATCH, "is not in the file"},
        {EDIT("y[\n", "z[\n"), REVISION_AMBIGUOUS, "edit 1 matches 3 places, at lines 5, 7, 8."},
        {EDIT(BODY, "a;\na;\n") EDIT("a;\n", "b;\n"), REVISION_AMBIGUOUS, "at lines 5, 6."},
        {EDIT("\n", "a;\n"), REVISION_MALFORMED, "is empty"},
        {"<<<<<<< SEARCH\n}\n>>>>>>> REPLACE\n", REVISION_MALFORMED, "one `=======`"},
        {"<<<<<<< SEARCH\n}\n=======\n" EDIT(BODY, ""), REVISION_MALFORMED, "no `>>>>>>> REPLACE`"},
        {EDIT(BODY, "") "}\n=======\n>>>>>>> REPLACE\n", REVISION_MALFORMED, "Edit 2 has no `<<<<<<< SEARCH`"},
    };
    check(*state, PARENT, cases, COUNT_OF(cases));
}

static void a_rewrite_is_found_among_quotes_and_snippets(void **state) {
    static const Case cases[] = {
        {FENCED(HEADER FASTER), REVISION_OK, HEADER FASTER},
        {FENCED("/* hone\nparams: {M: [2]}\n*/\n") FENCED(FASTER), REVISION_OK,
         "/* hone\nparams: {M: [2]}\n*/\n" FASTER},
        {"~~~\n" FASTER "~~~", REVISION_OK, HEADER FASTER},
        {"/* hone\nentry: g\n*/\n" FASTER "Lesson: none\n", REVISION_OK, "/* hone\nentry: g\n*/\n" FASTER},
        {FENCED(PARENT) "becomes\n" FENCED(FASTER) "from\n" FENCED(PARENT) FENCED("{ 9 }\n"), REVISION_OK,
         HEADER FASTER},
        {"````c\n" FASTER "/*\n```\n*/\n````\n", REVISION_OK, HEADER FASTER "/*\n```\n*/\n"},
        {"<think>\n" EDIT("x\n", "y\n") "</think>\n" FENCED(FASTER), REVISION_OK, HEADER FASTER},
        {"So ```\n```c\n</think>" FENCED(FASTER), REVISION_OK, HEADER FASTER},
    };
    check(*state, PARENT, cases, COUNT_OF(cases));
}

static void useless_replies_are_told_apart(void **state) {
    static const Case cases[] = {
        {"", REVISION_NO_CODE, "no code"},
        {"Use more threads {really}.\n" FENCED("make\n"), REVISION_NO_CODE, "no code"},
        {"```c\n" OPEN, REVISION_CUT_OFF, "cut off"},
        {EDIT(BODY, "") "<<<<<<< SEARCH\n}\n=======\n", REVISION_CUT_OFF, "cut off"},
        {" <think>\n" FENCED(FASTER), REVISION_ONLY_THINKING, "only thinking"},
        {"<think>Hm.</think>\n\n", REVISION_ONLY_THINKING, "only thinking"},
        {PARENT, REVISION_UNCHANGED, "the same"},
        {FENCED("// Faster.\nvoid f(float* y)\n{ y[0]=1; /* ! */ y[1]=2; y[2]=n2; }\n"), REVISION_UNCHANGED,
         "the same"},
        {EDIT(BODY, BODY), REVISION_UNCHANGED, "the same"},
    };
    check(*state, PARENT, cases, COUNT_OF(cases));
    assert_int_equal(revision_read(*state, PARENT, &(ModelAnswer){.text = EDIT(BODY, ""), .cut_off = true}).kind,
                     REVISION_CUT_OFF);
    assert_int_equal(revision_read(*state, PARENT, &(ModelAnswer){.text = "", .thinking = "Hm", .cut_off = true}).kind,
                     REVISION_ONLY_THINKING);
    assert_int_equal(read_reply(*state, "{ asm(\"a // b\"); }", FENCED("{ asm(\"a // c\"); }\n")).kind, REVISION_OK);
}

static void only_marked_regions_and_the_header_may_change(void **state) {
    static const Case cases[] = {
        {EDIT("a();\n", "c();\n"), REVISION_OK, HEADER PINNED MARKED("c();\n", "b();\n")},
        {FENCED(MARKED("#if N\n/* c */\n#endif\n", "")), REVISION_OK, HEADER MARKED("#if N\n/* c */\n#endif\n", "")},
        {EDIT("[4]\n", "[8]\n"), REVISION_OK, "/* hone\nparams: {N: [8]}\n*/\n" PINNED MARKED("a();\n", "b();\n")},
        {FENCED("\n" PINNED MARKED("", "")), REVISION_OK, HEADER "\n" PINNED MARKED("", "")},
        {EDIT("fixed();\n", "moved();\n"), REVISION_OUTSIDE_REGION, "`fixed();` where your version has `moved();`"},
        {FENCED(MARKED("c();\n", "") "int more;\n"), REVISION_OUTSIDE_REGION, "the end of the file where"},
        {FENCED(OPEN REGION("fixed();\n") "}\n"), REVISION_OUTSIDE_REGION, "`fixed();` where"},
        {FENCED(FASTER), REVISION_OUTSIDE_REGION, "EVOLVE-BLOCK-START` where"},
        {FENCED(MARKED("#if 0\n", "#endif\n")), REVISION_OUTSIDE_REGION, "crosses"},
        {FENCED(MARKED("/*\n", "")), REVISION_OUTSIDE_REGION, "crosses"},
    };
    check(*state, HEADER PINNED MARKED("a();\n", "b();\n"), cases, COUNT_OF(cases));
    Error error;
    assert_true(regions_check(MARKED("", ""), "k.c", &error));
    assert_false(regions_exist("// It has no EVOLVE-BLOCK-START comment.\n"));
    assert_false(regions_check("\n// EVOLVE-BLOCK-START\n", "k.c", &error));
    require_error(&error, "k.c:2", "no EVOLVE-BLOCK-END");
    assert_false(regions_check("// EVOLVE-BLOCK-END\n", "k.c", &error));
    require_error(&error, "k.c:1", "no EVOLVE-BLOCK-START");
    assert_false(regions_check(REGION(REGION("")), "k.c", &error));
    require_error(&error, "k.c:2", "that line 1 opened");
}

static void a_lesson_is_one_short_line_outside_the_code(void **state) {
    assert_string_equal(read_reply(*state, PARENT, FENCED(FASTER) "**Lesson:** Tiles pay.\nBye.").lesson, "Tiles pay.");
    assert_null(read_reply(*state, PARENT, FENCED(FASTER "lesson: a();\n") "Lessons abound: yes").lesson);
    const char *lesson =
        read_reply(*state, PARENT, arena_format(*state, "LESSON: a%s", repeated(*state, "é", 999))).lesson;
    assert_true(strlen(lesson) < 250 && ends_with(lesson, "é..."));
}

static void no_jumble_of_pieces_changes_fixed_code(void **state) {
    static const char *const pieces[] = {"<<<<<<< SEARCH\n",
                                         "=======\n",
                                         ">>>>>>> REPLACE\n",
                                         "```\n",
                                         "a();\n",
                                         "fixed();\n",
                                         "<think>",
                                         "</think>",
                                         "/*",
                                         "\"",
                                         "\\",
                                         "\n",
                                         "Lesson:",
                                         "// EVOLVE-BLOCK-END\n",
                                         (EDIT("a();\n", "c();\n")),
                                         (EDIT("    fixed();\n", "")),
                                         (MARKED("d();\n", "")),
                                         (HEADER)};
    (void)state;
    Random random = {5};
    int accepted = 0;
    for (int round = 0; round < 4000; round++) {
        Arena *arena = arena_create();
        Text reply = text_start(arena);
        for (int64_t count = random_below(&random, 8); count > 0; count--)
            text_add(&reply, pieces[random_below(&random, COUNT_OF(pieces))]);
        const Revision revision = read_reply(arena, HEADER MARKED("a();\n", "b();\n"), reply.data);
        REQUIRE(revision.source ? strstr(revision.source, "END */\n    fixed();\n    // EVOLVE") && !*revision.message
                                : *revision.message && revision.kind != REVISION_OK,
                "for:\n%s", reply.data);
        accepted += revision.kind == REVISION_OK;
        arena_free(arena);
    }
    assert_true(accepted > 100);
}

TEST_MAIN(IN_FOLDER(edits_apply_in_order_or_not_at_all), IN_FOLDER(a_rewrite_is_found_among_quotes_and_snippets),
          IN_FOLDER(useless_replies_are_told_apart), IN_FOLDER(only_marked_regions_and_the_header_may_change),
          IN_FOLDER(a_lesson_is_one_short_line_outside_the_code), IN_FOLDER(no_jumble_of_pieces_changes_fixed_code))
