// The task files of the benchmark.
#include "task/fixture.h"

#include <glob.h>
#include <stdlib.h>

static void every_file_of_every_suite_is_one_workload_with_a_graph(void **state) {
    glob_t found;
    assert_int_equal(glob(arena_format(*state, "%s/suites/*/*.yaml", getenv("HONE_SOURCE")), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Error error;
        Task *task = task_load(found.gl_pathv[i], NULL, &error);
        if (!task || task->workload_count != 1 || !task->workloads->graph)
            fail_msg("%s", task ? task->path : error.message);
        task_free(task);
    }
    globfree(&found);
}

TEST_MAIN(IN_FOLDER(every_file_of_every_suite_is_one_workload_with_a_graph))
