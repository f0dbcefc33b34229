#include "fleet/clerk.h"

#include "base/system.h"

#include <pthread.h>
#include <stdlib.h>

// Each holds a job that another worker might have taken.
enum { USUAL_MOST_SLOTS = 16 };

struct Clerk {
    Site site;
    int slots;
    Docket *compilers[MOST_SLOTS];
    pthread_mutex_t lock; // of the rest
    Docket *docket;
    const Workload *workload; // of the judge
    Judge *judge;
    Party oracle, leader;
};

int clerk_slots(const DeviceInfo *device, int devices, int jobs) {
    const int share = jobs ? jobs / devices : MIN(system_cores() / devices, USUAL_MOST_SLOTS);
    return device->limits.is_host ? 1 : CLAMP(share, 1, MOST_SLOTS);
}

Clerk *clerk_create(const Site *site, int slots) {
    Clerk *clerk = memory_take(sizeof *clerk);
    *clerk = (Clerk){*site, slots, .lock = PTHREAD_MUTEX_INITIALIZER};
    return clerk;
}

static void dismiss(Clerk *clerk) {
    judge_free(clerk->judge);
    clerk->judge = NULL;
    party_close(&clerk->oracle);
    party_close(&clerk->leader);
}

void clerk_free(Clerk *clerk) {
    if (!clerk)
        return;
    dismiss(clerk);
    docket_free(clerk->docket);
    for (int i = 0; i < clerk->slots; i++)
        docket_free(clerk->compilers[i]);
    free(clerk);
}

// What goes wrong here goes wrong again before the judge, and is reported there.
static void compile_ahead(Clerk *clerk, int slot, Question *question, Party *party) {
    Error ignored;
    Docket **docket = &clerk->compilers[slot];
    const Workload *workload = docket_open(docket, &clerk->site, &question->dossier, true, &ignored)
                                   ? docket_workload(*docket, question->workload, &ignored)
                                   : NULL;
    if (!workload || ends_with(question->exhibits[SUBJECT].file.name, ".py") ||
        !party_open(party, *docket, workload, &question->exhibits[SUBJECT], &ignored))
        return;
    builder_start((*docket)->toolkit->builder, &party->entrant->job);
    builder_finish((*docket)->toolkit->builder, &party->entrant->job);
}

static void take_over(Job *job, const Job *done) {
    if (!same(job->key.hex, done->key.hex))
        return;
    job->done = true;
    job->trouble = done->trouble;
    job->detail = done->detail ? arena_copy(job->arena, done->detail) : NULL;
    if (!done->trouble)
        job->binary = (Bytes){arena_copy_part(job->arena, done->binary.data, done->binary.size), done->binary.size};
}

static bool holds(const Party *party, const Exhibit *exhibit) {
    return exhibit_is_given(exhibit) ? same(party->digest.hex, exhibit->file.digest.hex) : !party->entrant;
}

static bool seat_judge(Clerk *clerk, const Workload *workload, const Question *question, Error *error) {
    const Exhibit *oracle = &question->exhibits[ORACLE];
    Verdict verdict;
    if (clerk->judge && clerk->workload == workload && holds(&clerk->oracle, oracle))
        return true;
    dismiss(clerk);
    clerk->workload = workload;
    if (!(clerk->judge = judge_create(clerk->docket->toolkit, workload, &clerk->docket->options, error)))
        return false;
    if (!exhibit_is_given(oracle))
        return true;
    return party_open(&clerk->oracle, clerk->docket, workload, oracle, error) &&
           judge_adopt_oracle(clerk->judge, clerk->oracle.entrant, &verdict, error) &&
           (!verdict.outcome || FAIL(error, STATUS_MACHINE, "%s, which gives the answers, fails here: %s",
                                     oracle->file.name, verdict.detail));
}

static bool seat_leader(Clerk *clerk, const Exhibit *rival, Error *error) {
    const bool is_given = exhibit_is_given(rival);
    if (holds(&clerk->leader, rival) && judge_has_leader(clerk->judge) == is_given)
        return true;
    Party former = clerk->leader;
    clerk->leader = (Party){0};
    const bool done = (!is_given || party_open(&clerk->leader, clerk->docket, clerk->workload, rival, error)) &&
                      judge_set_leader(clerk->judge, clerk->leader.entrant, error) &&
                      (judge_has_leader(clerk->judge) == is_given ||
                       FAIL(error, STATUS_MACHINE, "the leader, %s, fails here", rival->file.name));
    // The judge may still borrow the former one.
    if (!done)
        dismiss(clerk);
    party_close(&former);
    return done;
}

static bool pair(Clerk *clerk, const Question *question, Entrant *subject, Answer *answer) {
    Party rival;
    const bool done = party_open(&rival, clerk->docket, clerk->workload, &question->exhibits[RIVAL], &answer->error) &&
                      judge_pair(clerk->judge, (Entrant *const[]){rival.entrant, subject}, question->seed,
                                 question->rule, &answer->pairing, answer->verdicts, &answer->error);
    party_close(&rival);
    return done;
}

static bool try_subject(Clerk *clerk, const Question *question, Party *subject, Answer *answer) {
    Verdict *verdict = &answer->verdicts[SUBJECT];
    Error *error = &answer->error;
    if (question->ask == ASK_ORACLE) {
        party_close(&clerk->oracle);
        clerk->oracle = *subject;
        *subject = (Party){0};
        const bool done = judge_adopt_oracle(clerk->judge, clerk->oracle.entrant, verdict, error);
        if (done && verdict->outcome)
            party_close(&clerk->oracle);
        return done;
    }
    if (judge_needs_oracle(clerk->judge))
        return FAIL(error, STATUS_INPUT, "nothing gives the answers");
    if (question->ask == ASK_CERTIFY)
        return judge_certify(clerk->judge, subject->entrant, question->seed, -1, question->timed, verdict, error);
    if (question->ask == ASK_PAIR)
        return pair(clerk, question, subject->entrant, answer);
    return seat_leader(clerk, &question->exhibits[RIVAL], error) &&
           (question->ask == ASK_SCREEN ? judge_screen : judge_challenge)(clerk->judge, subject->entrant, verdict,
                                                                          &answer->ratio, error);
}

static bool hear(Clerk *clerk, Question *question, const Party *compiled, Answer *answer) {
    Error *error = &answer->error;
    if (clerk->docket && !same(clerk->docket->digest.hex, dossier_digest(&question->dossier).hex))
        dismiss(clerk);
    const Docket *docket = docket_open(&clerk->docket, &clerk->site, &question->dossier, false, error);
    if (!docket)
        return false;
    Toolkit *toolkit = docket->toolkit;
    const Workload *workload = docket_workload(clerk->docket, question->workload, error);
    if (!workload)
        return false;
    if (question->ask == ASK_FIT)
        return judge_can_take(toolkit, workload, &clerk->docket->options, error);
    if (question->ask == ASK_PEAKS)
        return peaks_measure(toolkit, false, &answer->peaks, error);
    Party subject;
    // The search found it valid within the limits that its devices share, so this is the device's own objection.
    if (!party_open(&subject, clerk->docket, workload, &question->exhibits[SUBJECT], error)) {
        answer->verdicts[SUBJECT].outcome = OUTCOME_LAUNCH_ERROR;
        copy_string(answer->verdicts[SUBJECT].detail, sizeof answer->verdicts->detail, error->message);
        return true;
    }
    if (compiled->entrant)
        take_over(&subject.entrant->job, &compiled->entrant->job);
    // On the CPU, compiling too must keep out of other processes' measurements.
    const bool whole_turn = toolkit->device.limits.is_host;
    const bool has_turn = whole_turn && toolkit_take_turn(toolkit, error);
    const bool done = has_turn == whole_turn && seat_judge(clerk, workload, question, error) &&
                      try_subject(clerk, question, &subject, answer);
    if (has_turn)
        turn_end(&toolkit->turn, done);
    party_close(&subject);
    return done;
}

void clerk_answer(Clerk *clerk, int slot, Question *question, Arena *arena, Answer *answer) {
    Party compiled = {0};
    if (clerk->slots > 1 && question->ask == ASK_SCREEN)
        compile_ahead(clerk, slot, question, &compiled);
    pthread_mutex_lock(&clerk->lock);
    if (hear(clerk, question, &compiled, answer)) {
        const Strings *warnings = clerk->judge && question->ask >= ASK_ORACLE ? judge_warnings(clerk->judge) : NULL;
        const char *python = clerk->docket->toolkit->crew->interpreter.versions;
        for (int i = 0; warnings && i < warnings->count; i++)
            strings_add(arena, &answer->warnings, arena_copy(arena, warnings->items[i]));
        answer->python = arena_copy(arena, python ? python : "");
        answer->error = (Error){0};
    } else {
        dismiss(clerk);
    }
    pthread_mutex_unlock(&clerk->lock);
    party_close(&compiled);
}
