// Strings, their spellings for people and shells, errors and digests.
#include "task/fixture.h"

#include <math.h>

static void text_and_lists_keep_their_content_as_they_grow(void **state) {
    Text text = text_start(*state);
    for (int i = 0; i < 20000; i++) {
        text_separate(&text, ", ");
        text_format(&text, "%d", i);
    }
    assert_int_equal(text.length, strlen(text.data));
    const Strings parts = strings_split(*state, text.data, ", ");
    assert_int_equal(parts.count, 20000);
    for (int i = 0; i < parts.count; i++)
        assert_int_equal(strtol(parts.items[i], NULL, 10), i);
    assert_true(is_one_of("b", "a b") && !is_one_of("a", "ab ba") && !is_one_of("", "a b"));
}

static void output_is_made_printable(void **state) {
    static const char *const cases[][2] = {
        {"é ✓ 😀\t\n", "é ✓ 😀\t\n"}, {"\x1b[0m\r\x7f", "?[0m??"}, {"cut \xe2\x9c", "cut ??"},
        {"\xc0\xaf", "??"},         {"\xed\xa0\x80", "???"},     {"\xc2\x9b", "??"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char *text = arena_copy(*state, cases[i][0]);
        make_printable(text);
        assert_string_equal(text, cases[i][1]);
    }
}

static void a_quoted_word_reaches_a_shell_unchanged(void **state) {
    static const char *const words[] = {"", "a/b.c", "two words", "it's", "$HOME", "*", "~", "é\n\\\""};
    for (int i = 0; i < COUNT_OF(words); i++) {
        assert_int_equal(system(arena_format(*state, "printf '[%%s]' %s >word", shell_quote(*state, words[i]))), 0);
        char text[64];
        file_peek("word", text, sizeof text);
        assert_string_equal(text, arena_format(*state, "[%s]", words[i]));
    }
}

static void numbers_are_spelled_briefly_and_reals_exactly(void **state) {
    assert_string_equal(spell_real(*state, 0.1), "0.1");
    assert_string_equal(spell_real(*state, -3), "-3.0");
    assert_string_equal(spell_real(*state, 1e30), "1e+30");
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        const double value = ldexp(random_unit(&random), i - 1050);
        assert_true(strtod(spell_real(*state, value), NULL) == value);
    }
    const Spelled spelled[] = {spell_bytes(1536), spell_bytes(80.0 * (1 << 30)), spell_seconds(123.4e-6),
                               spell_seconds(9.999e-3), spell_seconds(2)};
    static const char *const expected[] = {"1.50 KiB", "80.0 GiB", "123 us", "10.0 ms", "2.00 s"};
    for (int i = 0; i < COUNT_OF(spelled); i++)
        assert_string_equal(spelled[i].text, expected[i]);
}

static void only_a_near_word_is_suggested(void **state) {
    const char *const cases[][2] = {{"gird", "`grid`"},
                                    {"BLOCK", "`block`"},
                                    {"blocks", "`block`"},
                                    {"speed", NULL},
                                    {repeated(*state, "grid", 50), NULL}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Suggestion suggestion = {.wanted = cases[i][0]};
        suggestion_offer_all(&suggestion, "clock grid block");
        REQUIRE(cases[i][1] ? strstr(suggestion.hint, cases[i][1]) != NULL : !*suggestion.hint, "%s", cases[i][0]);
    }
}

static void an_error_can_wrap_itself_and_is_cut_to_fit(void **state) {
    Error error;
    error_set(&error, STATUS_MACHINE, "inner");
    error_at(&error, (Place){"a.yaml", 3}, "outer (%s)", error.message);
    assert_string_equal(error.message, "a.yaml:3: outer (inner)");
    assert_int_equal(error.status, STATUS_INPUT);
    const char *endless = repeated(*state, "a", 9000);
    error_at(&error, (Place){endless, 1}, "%s", endless);
    assert_true(strlen(error.message) < sizeof error.message);
}

static void a_digest_tells_where_its_fields_end(void **state) {
    (void)state;
    Digester one = digester_start(), other = digester_start();
    digester_add_text(&one, "ab"), digester_add_text(&one, "c");
    digester_add_text(&other, "a"), digester_add_text(&other, "bc");
    const Digest first = digester_finish(&one), second = digester_finish(&other);
    assert_string_not_equal(first.hex, second.hex);
}

TEST_MAIN(IN_FOLDER(text_and_lists_keep_their_content_as_they_grow), IN_FOLDER(output_is_made_printable),
          IN_FOLDER(a_quoted_word_reaches_a_shell_unchanged), IN_FOLDER(numbers_are_spelled_briefly_and_reals_exactly),
          IN_FOLDER(only_a_near_word_is_suggested), IN_FOLDER(an_error_can_wrap_itself_and_is_cut_to_fit),
          TEST(a_digest_tells_where_its_fields_end))
