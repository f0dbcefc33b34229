// A run whose search was killed in the middle of a change to its database.
#include "store/database.h"
#include "task/fixture.h"

#include <signal.h>
#include <sys/wait.h>

// With so small a cache, the change reaches the file before it is committed.
static void die_while_writing(void) {
    Error error;
    Store *store = store_open("run", "task", "identity", &error);
    database_change(store, "PRAGMA cache_size = 1", "");
    database_change(store, "BEGIN", "");
    database_change(store, "INSERT INTO sources VALUES ('digest', zeroblob(1000000))", "");
    raise(SIGKILL);
}

static void a_reader_is_told_to_resume_and_resuming_mends_it(void **state) {
    (void)state;
    Error error;
    const pid_t child = fork();
    if (!child)
        die_while_writing();
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_null(store_visit("run", false, &error));
    REQUIRE_TEXT(error.message, "run that command again");
    store_free(store_open("run", "task", "identity", &error));
    Store *store = store_visit("run", false, &error);
    REQUIRE(store, "%s", error.message);
    store_free(store);
}

TEST_MAIN(IN_FOLDER(a_reader_is_told_to_resume_and_resuming_mends_it))
