// Diffs, the ranking of parameters, and how their values are shown.
#include "base/random.h"
#include "foreign/results.h"
#include "report/diff.h"
#include "report/importance.h"
#include "report/page.h"
#include "task/fixture.h"

#include <math.h>

static void a_diff_holds_both_texts_and_changes_no_more_than_was_edited(void **state) {
    Random random = {1};
    for (int round = 0; round < 300; round++) {
        Strings texts[2] = {0};
        int edits = 0, changes = 0, seen[2] = {0};
        for (int64_t left = (int64_t)random_below(&random, 30); left > 0; left--) {
            const char *line = arena_format(*state, "%d", (int)random_below(&random, 4));
            const int only = (int)random_below(&random, 6);
            edits += only < 2;
            for (int side = 0; side < 2; side++)
                if (only >= 2 || only == side)
                    strings_add(*state, &texts[side], line);
        }
        DiffLine *lines;
        const int count = diff_lines(*state, &texts[0], &texts[1], &lines);
        for (int i = 0; i < count; i++) {
            changes += lines[i].sign != ' ';
            for (int side = 0; side < 2; side++)
                if (lines[i].sign != (side ? '-' : '+'))
                    assert_true(seen[side] < texts[side].count && same(lines[i].text, texts[side].items[seen[side]++]));
        }
        assert_true(seen[0] == texts[0].count && seen[1] == texts[1].count && changes <= edits);
    }
}

static void the_parameter_that_sets_the_speed_ranks_first_and_many_values_earn_nothing(void **state) {
    Json *json = json_create(), *list = json_add_list(json, "candidates");
    for (int i = 0; i < 24; i++) {
        Json *one = json_add_object(list, NULL);
        json_add_text(one, "kernel", "k");
        json_add_text(one, "params",
                      arena_format(*state, "MANY=%d FIXED=1 TYPE='%s int'", i / 2, i % 2 ? "short" : "long"));
        json_add_real(one, "speedup", i % 2 ? 6 : 2);
    }
    Importance *ranked;
    assert_int_equal(importance_rank(*state, list, "k", &ranked), 2);
    assert_string_equal(ranked[0].name, "TYPE");
    assert_string_equal(ranked[0].best, "'short int'");
    assert_true(fabs(ranked[0].share - 1) < 1e-9 && fabs(ranked[0].gain - 3) < 1e-9 && ranked[1].share == 0);
    assert_int_equal(importance_rank(*state, list, "other", &ranked), 0);
    json_free(json);
}

static void a_value_with_spaces_or_quotes_stays_whole(void **state) {
    static const char history[] = "{\"lineage\": [{\"name\": \"k\"}], \"candidates\": ["
                                  "{\"kernel\": \"k\", \"speedup\": 1, \"params\": \"N=1 TYPE='long int'\"},"
                                  "{\"kernel\": \"k\", \"speedup\": 2, \"params\": \"N=1 TYPE='short int'\"}]}";
    Error error;
    Json *json = json_parse(history, strlen(history), &error);
    Text page = text_start(*state);
    page_add_lineage(&page, json);
    json_free(json);
    REQUIRE_TEXT(page.data, "<dd>TYPE=&#39;short int&#39; </dd>");
    Record record = {.kernel = "k", .params = "PAD=\"c == ' '\" TYPE='long int' N=1", .seconds = 1};
    assert_string_equal(results_as_csv(*state, &(Records){&record, 1}),
                        "PAD,TYPE,N,time_ms\nc == ' ',long int,1,1000.0\n");
}

TEST_MAIN(IN_FOLDER(a_value_with_spaces_or_quotes_stays_whole),
          IN_FOLDER(a_diff_holds_both_texts_and_changes_no_more_than_was_edited),
          IN_FOLDER(the_parameter_that_sets_the_speed_ranks_first_and_many_values_earn_nothing))
