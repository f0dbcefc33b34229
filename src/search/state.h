// What the parts of a search share.
#ifndef HONE_SEARCH_STATE_H
#define HONE_SEARCH_STATE_H

#include "search/family.h"
#include "search/search.h"

enum { MOST_FAMILIES = 16 };

// A candidate with a verdict that still holds.
typedef struct {
    Family *family;
    Point point;
    Record record;
    Entrant *entrant;       // while it is needed
    Verdict *certification; // once it has passed
} Trial;

typedef struct {
    Family *family;
    Point point;
} Proposal;

typedef struct {
    Arena *arena;
    Toolkit *toolkit;
    Store *store;
    const Workload *workload;
    const SearchOptions *options;
    SearchResult *result;
    Judge *judge;
    Family families[MOST_FAMILIES]; // the user's kernel first, if there is one
    int family_count;
    Trial **trials;
    int trial_count;
    Trial *baseline, *leader;
    Entrant *oracle;
    Proposal *owed; // to be judged whatever the budget: the starts, and leaders whose verdicts no longer hold
    int owed_count, owed_done;
    Random random;
    double spent, last_recorded;
    int machine_failures;
} Search;

void search_note(const Search *search, const char *format, ...) PRINTF_LIKE(2);
void search_show(const Search *search, const char *phase);
Trial *search_add_trial(Search *search, Family *family, const Point *point, const Record *record);
// "saxpy.cu BLOCK=256"
const char *trial_name(const Search *search, const Trial *trial);
Entrant *trial_entrant(Search *search, Trial *trial, Error *error);
// The best correct trial, or null.
Trial *search_best(const Search *search);
// The correct trial that has the best claim to be the baseline: a family's start, in their order, or else the earliest.
Trial *search_first_correct(const Search *search);
bool search_set_leader(Search *search, Trial *trial, Error *error);

// Takes over what an earlier run of this workload found.
bool search_resume(Search *search, Error *error);
// Certifies a trial, once, and records what that finds.
bool search_certify(Search *search, Trial *trial, bool timed, Error *error);
// Overturns a trial's verdict, and tells the user how to see the fault again.
bool search_reject(Search *search, Trial *trial, const Verdict *verdict, Error *error);
// Ranks the finalists, certifies the best, and fills in the result.
bool search_conclude(Search *search, Error *error);

static inline bool is_start(const Family *family, const Point *point) {
    return memcmp(point, &family->space->start, sizeof *point) == 0;
}

#endif
