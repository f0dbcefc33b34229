// The built-in suites.
#include "suite/suite.h"
#include "task/fixture.h"

static void every_task_of_every_suite_has_a_graph_and_only_core_is_publishable(void **state) {
    const Strings names = suite_built_in_names(*state);
    assert_true(strings_have(&names, "core") && strings_have(&names, "cpu-mini"));
    for (int i = 0; i < names.count; i++) {
        Error error;
        Suite suite;
        if (!suite_load(*state, names.items[i], &suite, &error))
            fail_msg("%s", error.message);
        assert_true(suite.count > 0 && suite.publishable == same(suite.name, "core"));
        for (int at = 0; at < suite.count; at++) {
            Task *task = task_parse(suite.tasks[at].text, suite.tasks[at].path, NULL, &error);
            assert_true(task && task->workload_count == 1 && task->workloads->graph);
            task_free(task);
        }
    }
}

TEST_MAIN(IN_FOLDER(every_task_of_every_suite_has_a_graph_and_only_core_is_publishable))
