// Takes over the verdicts of an earlier run that still hold.
#include "search/recorded.h"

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

static bool still_holds(Search *search, const Record *record, const Proposal *proposal) {
    Error ignored;
    Entrant *entrant = proposal_entrant(search, proposal, &ignored);
    const bool holds = entrant && same(entrant->key.hex, record->key);
    entrant_free(entrant);
    return holds;
}

// Workers went on with these while no search was there.
static bool take_up_tickets(Search *search, Error *error) {
    Tickets *tickets = &search->tickets;
    Proposal proposal;
    if (search->options->fleet && fleet_is_remote(search->options->fleet) &&
        !store_read_tickets(search->store, search->arena, search->workload->label, tickets, error))
        return false;
    for (int i = 0; i < tickets->count; i++)
        if (search_find_candidate(search, tickets->items[i].kernel, tickets->items[i].params, &proposal))
            search_owe(search, proposal);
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
        if (!search_find_candidate(search, record->kernel, record->params, &proposal) ||
            family_has(proposal.family, &proposal.point))
            continue;
        if (still_holds(search, record, &proposal))
            search_add_trial(search, proposal.family, &proposal.point, record);
        else if (!record->outcome)
            outdated[outdated_count++] = (Outdated){proposal, record->score};
    }
    search->result->resumed = search->trial_count;
    search_owe(search, (Proposal){search->families[0], search->families[0]->space->start});
    if (!recorded_recall(search, error))
        return false;
    if (search->options->cache_only)
        return true;
    if (!take_up_tickets(search, error))
        return false;
    // Of the rewrites, which may be many, only those that never had a verdict, and the leaders.
    for (int i = 1; i < search->family_count; i++) {
        Family *family = search->families[i];
        if (!family->attempt || same(family->attempt->result, "proposed"))
            search_owe(search, (Proposal){family, family->space->start});
    }
    qsort(outdated, (size_t)outdated_count, sizeof *outdated, by_score);
    for (int i = 0; i < MIN(outdated_count, JUDGED_AGAIN); i++)
        again += search_owe(search, outdated[i].proposal);
    if (search->trial_count && !search->is_agents)
        search_note(search, "resuming: %d candidates were judged before", search->trial_count);
    if (again)
        search_note(search, "the source, compiler or driver has changed, so the earlier leaders are judged again");
    return true;
}
