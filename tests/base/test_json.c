// Reading JSON.
#include "base/json.h"
#include "task/fixture.h"

static void getters_chain_and_fall_back_on_another_kind(void **state) {
    const char *text = " {\"a\": [1, 2.0, 2.5, \"x/y\", true, null, 1e300]}\r\n";
    Error error;
    Json *json = json_parse(text, strlen(text), &error), *list = json_get(json, "a");
    assert_int_equal(json_count(list), 7);
    static const int64_t integers[] = {1, 2, -1, -1, -1, -1, -1, -1};
    for (int i = 0; i < COUNT_OF(integers); i++)
        assert_int_equal(json_integer(json_item(list, i), -1), integers[i]);
    assert_true(json_real(json_item(list, 2), 0) == 2.5 && json_real(json_item(list, 3), 7) == 7);
    assert_true(json_flag(json_item(list, 4), false) && !json_flag(json_item(list, 0), false));
    assert_string_equal(json_text(json_item(list, 3), ""), "x/y");
    assert_null(json_text(json_get(json_item(json_get(list, "b"), -1), "c"), NULL));
    assert_string_equal(json_spell_line(*state, json), "{\"a\":[1,2.0,2.5,\"x/y\",true,null,1e300]}");
    json_free(json);
}

static void bad_json_names_its_byte(void **state) {
    const char *const cases[][2] = {{"", "byte 0: it ends too soon"},
                                    {"{\"a\": [", "byte 7: it ends too soon"},
                                    {"{} {}", "byte 3: more follows"},
                                    {"\"a\"", "neither an object nor a list"},
                                    {"{a}", "byte 1"},
                                    {repeated(*state, "[", 10000), "too deep"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_null(json_parse(cases[i][0], strlen(cases[i][0]), &error));
        REQUIRE_TEXT(error.message, cases[i][1]);
    }
}

TEST_MAIN(IN_FOLDER(getters_chain_and_fall_back_on_another_kind), IN_FOLDER(bad_json_names_its_byte))
