// Takes over the verdicts of an earlier run that still hold.
#include "search/state.h"

#include <stdlib.h>

// Of the leaders whose source, compiler or driver has changed since.
enum { JUDGED_AGAIN = 5 };

typedef struct {
    Proposal proposal;
    double score;
} Outdated;

static int by_score(const void *a, const void *b) {
    const double first = ((const Outdated *)a)->score, second = ((const Outdated *)b)->score;
    return (first < second) - (first > second);
}

// False where the kernel, or that point of it, is no longer part of the task.
static bool find_candidate(Search *search, const Record *record, Proposal *proposal) {
    Error ignored;
    for (Family *family = search->families; family < search->families + search->family_count; family++) {
        Candidate candidate = {family->space, family->space->start};
        if (same(family->space->kernel->name, record->kernel) && candidate_read(&candidate, record->params, &ignored)) {
            *proposal = (Proposal){family, candidate.point};
            return true;
        }
    }
    return false;
}

static bool still_holds(Search *search, const Record *record, const Proposal *proposal) {
    Error ignored;
    Entrant *entrant = entrant_create(search->judge, &(Candidate){proposal->family->space, proposal->point}, &ignored);
    const bool holds = entrant && same(entrant->key.hex, record->key);
    entrant_free(entrant);
    return holds;
}

static bool owe(Search *search, Proposal proposal) {
    if (family_has(proposal.family, &proposal.point))
        return false;
    family_visit(proposal.family, &proposal.point);
    *ARENA_PUSH(search->arena, search->owed, search->owed_count) = proposal;
    return true;
}

bool search_resume(Search *search, Error *error) {
    Records records;
    if (!store_read(search->store, search->arena, search->workload, &records, error))
        return false;
    Outdated *outdated = ARENA_NEW(search->arena, Outdated, records.count);
    int outdated_count = 0, again = 0;
    for (const Record *record = records.items; record < records.items + records.count; record++) {
        Proposal proposal;
        if (!find_candidate(search, record, &proposal) || family_has(proposal.family, &proposal.point))
            continue;
        if (still_holds(search, record, &proposal))
            search_add_trial(search, proposal.family, &proposal.point, record);
        else if (!record->outcome)
            outdated[outdated_count++] = (Outdated){proposal, record->score};
    }
    search->result->resumed = search->trial_count;
    for (Family *family = search->families; family < search->families + search->family_count; family++)
        owe(search, (Proposal){family, family->space->start});
    qsort(outdated, (size_t)outdated_count, sizeof *outdated, by_score);
    for (int i = 0; i < MIN(outdated_count, JUDGED_AGAIN); i++)
        again += owe(search, outdated[i].proposal);
    if (search->trial_count)
        search_note(search, "resuming: %d candidates were judged before", search->trial_count);
    if (again)
        search_note(search, "the source, compiler or driver has changed, so the earlier leaders are judged again");
    return true;
}
