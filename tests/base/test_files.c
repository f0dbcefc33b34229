// Files, folders and paths.
#include "task/fixture.h"

static void text_is_read_without_its_mark_and_with_plain_line_ends(void **state) {
    put(*state, "a",
        "\xef\xbb\xbf"
        "1\r\n2\r3\n\r");
    Error error;
    const char *text;
    REQUIRE(file_read_text(*state, "a", 12, &text, &error), "%s", error.message);
    assert_string_equal(text, "1\n2\n3\n\n");
}

static void what_is_not_text_is_refused_by_name(void **state) {
    static const char *const cases[][2] = {{"absent", "No such file"},
                                           {"folder", "Is a directory"},
                                           {"wide", "UTF-16"},
                                           {"binary", "zero byte"},
                                           {"folder/long", "larger"}};
    Error error;
    put(*state, "folder/long", "123456789");
    assert_true(file_write("wide", (Bytes){"\xff\xfe-\0", 4}, &error) &&
                file_write("binary", (Bytes){"a\0", 2}, &error));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text;
        assert_false(file_read_text(*state, cases[i][0], 8, &text, &error));
        assert_int_equal(error.status, STATUS_INPUT);
        REQUIRE_TEXT(error.message, cases[i][0]);
        REQUIRE_TEXT(error.message, cases[i][1]);
    }
}

static void a_failed_write_leaves_nothing_behind(void **state) {
    Error error;
    put(*state, "only/taken/file", "");
    assert_false(file_write_text("only/taken", "text", &error));
    REQUIRE_TEXT(error.message, "cannot write only/taken");
    assert_false(folder_make("only/taken/file/below", &error));
    REQUIRE_TEXT(error.message, "only/taken/file");
    folder_remove("only/taken");
    assert_int_equal(rmdir("only"), 0);
}

static void removing_a_folder_does_not_follow_links(void **state) {
    put(*state, "kept/file", "");
    put(*state, "gone/deep/file", "");
    assert_int_equal(symlink("../kept", "gone/link"), 0);
    folder_remove("gone");
    assert_true(access("gone", F_OK) != 0 && file_exists("kept/file"));
}

static void paths_come_apart_and_join(void **state) {
    static const char *const cases[][4] = {{"a/b/c.tar.gz", "a/b", "c.tar.gz", "c.tar"},
                                           {"/c", "/", "c", "c"},
                                           {".hidden", ".", ".hidden", ".hidden"},
                                           {"a.b/c", "a.b", "c", "c"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(path_folder(*state, cases[i][0]), cases[i][1]);
        assert_string_equal(path_file(cases[i][0]), cases[i][2]);
        assert_string_equal(path_stem(*state, cases[i][0]), cases[i][3]);
        assert_string_equal(path_join(*state, cases[i][1], cases[i][2]), cases[i][0]);
    }
    assert_string_equal(path_join(*state, "a", "/b"), "/b");
    assert_non_null(path_of_program(*state, "sh"));
    assert_null(path_of_program(*state, "no such program"));
}

TEST_MAIN(IN_FOLDER(text_is_read_without_its_mark_and_with_plain_line_ends),
          IN_FOLDER(what_is_not_text_is_refused_by_name), IN_FOLDER(a_failed_write_leaves_nothing_behind),
          IN_FOLDER(removing_a_folder_does_not_follow_links), IN_FOLDER(paths_come_apart_and_join))
