// Questions on their way, and their answers.
#include "fleet/transport.h"

#include <inttypes.h>

Hearing *fleet_ask(Fleet *fleet, const Question *question, int only, const char *ticket) {
    Arena *arena = arena_create();
    Hearing *hearing = ARENA_NEW(arena, Hearing, 1);
    *hearing =
        (Hearing){arena,
                  fleet,
                  fleet->hearings,
                  ticket ? arena_copy(arena, ticket) : arena_format(arena, "%s.%" PRId64, fleet->name, ++fleet->asked),
                  ticket,
                  .question = *question};
    fleet->hearings = hearing;
    hearing->question.dossier = fleet->dossier;
    hearing->question.title = arena_copy(arena, question->title ? question->title : "");
    for (int role = 0; role < EXHIBIT_COUNT; role++) {
        Parcel *file = &hearing->question.exhibits[role].file;
        file->name = arena_copy(arena, file->name ? file->name : "");
        file->text = arena_copy(arena, file->text ? file->text : "");
    }
    for (int i = 0; i < fleet->class_count; i++)
        if ((hearing->parts[i].asked = only == EVERY_CLASS || only == i))
            fleet->transport->send(fleet, hearing, i);
    return hearing;
}

static void add_witness(Fleet *fleet, const Card *card) {
    for (const Card *known = fleet->witnesses; known < fleet->witnesses + fleet->witness_count; known++)
        if (known->device.index == card->device.index && same(known->host, card->host) &&
            same(card_fingerprint(known).text, card_fingerprint(card).text))
            return;
    *ARENA_PUSH(fleet->arena, fleet->witnesses, fleet->witness_count) = *card;
}

static void take_answer(Hearing *hearing, int class_index, Bytes bytes) {
    Answer *answer = hearing->parts[class_index].answer = ARENA_NEW(hearing->arena, Answer, 1);
    Error error;
    if (!answer_read(hearing->arena, bytes, answer, &error)) {
        answer->error = error;
        return;
    }
    add_witness(hearing->fleet, &answer->card);
    for (int side = 0; side < 2; side++)
        copy_string(answer->verdicts[side].workers, sizeof answer->verdicts->workers,
                    card_fingerprint(&answer->card).text);
}

// Several hearings may have taken up one ticket.
void fleet_deliver(Fleet *fleet, const char *ticket, int class_index, Bytes bytes) {
    for (Hearing *hearing = fleet->hearings; hearing; hearing = hearing->next)
        if (same(hearing->ticket, ticket) && part_is_open(&hearing->parts[class_index]))
            take_answer(hearing, class_index, bytes);
}

static bool is_answered(const Hearing *hearing) {
    for (int i = 0; i < hearing->fleet->class_count; i++)
        if (part_is_open(&hearing->parts[i]))
            return false;
    return true;
}

bool fleet_await(Fleet *fleet, Hearing *const *hearings, int count, const Crew *crew, int *ready, Error *error) {
    do {
        for (*ready = 0; *ready < count; ++*ready)
            if (is_answered(hearings[*ready]))
                return true;
        if (crew_gives_up(crew))
            return FAIL(error, STATUS_NO, "interrupted");
    } while (fleet->transport->collect(fleet, error));
    return false;
}

bool hearing_finish(Hearing *hearing, const Crew *crew, Error *error) {
    int ready;
    if (!fleet_await(hearing->fleet, &hearing, 1, crew, &ready, error))
        return false;
    for (int i = 0; i < hearing->fleet->class_count; i++) {
        const Answer *answer = hearing->parts[i].answer;
        if (answer && answer->given_up)
            return FAIL(error, STATUS_MACHINE, "%s", answer->error.message);
        if (answer && answer->error.status)
            return FAIL(error, answer->error.status, "on %s of %s: %s",
                        device_label(hearing->arena, &answer->card.device), answer->card.host, answer->error.message);
    }
    return true;
}

void hearing_free(Hearing *hearing) {
    if (!hearing)
        return;
    Fleet *fleet = hearing->fleet;
    for (int i = 0; i < fleet->class_count; i++)
        if (part_is_open(&hearing->parts[i]))
            fleet->transport->withdraw(fleet, hearing, i);
    Hearing **link = &fleet->hearings;
    while (*link != hearing)
        link = &(*link)->next;
    *link = hearing->next;
    arena_free(hearing->arena);
}

const char *hearing_ticket(const Hearing *hearing) {
    return hearing->ticket;
}

const Answer *hearing_answer(const Hearing *hearing, int class_index) {
    return hearing->parts[class_index].answer;
}
