// Recorded spaces, as a replay reads them.
#include "foreign/recording.h"
#include "task/fixture.h"

static void a_comma_is_no_decimal_point_where_commas_separate(void **state) {
    Recording recording;
    Error error;
    put(*state, "tiles.csv", "tile,time_ms\n\"4,1\",1\n\"4,10\",2\n");
    REQUIRE(recording_read(*state, "tiles.csv", &recording, &error), "%s", error.message);
    assert_int_equal(recording.space->listed->count, 2);
    put(*state, "thousands.csv", "tile,time_ms\n1,\"1,234\"\n");
    assert_false(recording_read(*state, "thousands.csv", &recording, &error));
    require_error(&error, "thousands.csv:2", "neither a time");
}

TEST_MAIN(IN_FOLDER(a_comma_is_no_decimal_point_where_commas_separate))
