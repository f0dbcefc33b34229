// Questions on their way, and the files that come with them.
#include "fleet/transport.h"
#include "support/support.h"

#include <stdlib.h>

static void stand_in_send(Fleet *fleet, Hearing *hearing, int class_index) {
    (void)fleet, (void)hearing, (void)class_index;
}

static void stand_in_close(Fleet *fleet) {
    (void)fleet;
}

static void an_answer_reaches_every_hearing_with_its_ticket_once(void **state) {
    (void)state;
    Fleet *fleet = fleet_create(&(Transport){.send = stand_in_send, .close = stand_in_close});
    Answer *answer = ARENA_NEW(fleet->arena, Answer, 1);
    Error error;
    answer->card = (Card){.device.limits.units = 1, .slots = 1};
    REQUIRE(fleet_enlist(fleet, &answer->card, &error), "%s", error.message);
    Hearing *hearings[2];
    for (int i = 0; i < COUNT_OF(hearings); i++)
        hearings[i] = fleet_ask(fleet, &(Question){.ask = ASK_FIT}, EVERY_CLASS, "earlier.1");
    for (int ratio = 1; ratio <= 2; ratio++) {
        answer->ratio = ratio;
        fleet_deliver(fleet, "earlier.1", 0, answer_write(fleet->arena, answer));
    }
    for (int i = 0; i < COUNT_OF(hearings); i++) {
        REQUIRE(hearing_answer(hearings[i], 0), "hearing %d has no answer", i);
        assert_true(hearing_answer(hearings[i], 0)->ratio == 1);
        hearing_free(hearings[i]);
    }
    fleet_free(fleet);
}

static void a_docket_that_is_held_gets_back_files_that_were_trimmed(void **state) {
    (void)state;
    char folder[] = "/tmp/hone-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    Parcel source = parcel_of_text("copy.c", "void copy(const float *x, float *y) { *y = *x; }\n");
    Dossier dossier = {parcel_of_text("task.yaml", "inputs:\n  x: f32[1]\noutputs:\n  y: f32[1]\n"
                                                   "kernel:\n  file: copy.c\n  entry: copy\n"),
                       &source, 1, .judge.timeout_seconds = 1, .compile_seconds = 1};
    Toolkit *toolkit = test_toolkit_create(&(CrewOptions){0});
    const Site site = {toolkit->device, .folder = folder};
    Docket *docket = NULL;
    Error error;
    for (int round = 0; round < 2; round++) {
        REQUIRE(docket_open(&docket, &site, &dossier, false, &error), "%s", error.message);
        assert_true(file_exists(arena_format(toolkit->arena, "%s/task-%.32s/copy.c", folder, docket->digest.hex)));
        folder_remove(folder);
    }
    docket_free(docket);
    test_toolkit_free(toolkit);
}

TEST_MAIN(TEST(an_answer_reaches_every_hearing_with_its_ticket_once),
          TEST(a_docket_that_is_held_gets_back_files_that_were_trimmed))
