// What one search of one task measured. It holds no score, so that every score must come from its samples.
#ifndef HONE_SUITE_RESULT_H
#define HONE_SUITE_RESULT_H

#include "base/json.h"
#include "judge/judge.h"
#include "judge/peaks.h"

typedef struct {
    Json *json; // lent; null where the search has not ended
    Outcome outcome;
    SpeedOfLight light;
    // Null unless it is correct. Where it is not `paired`, the baseline was timed alone and only its side is set.
    Pairing *pairing;
    bool paired, promoted;
    int judged; // rewrites that models proposed
    bool scripted;
} Result;

// From what the run database holds of a search. With `quotes` false, nothing of the task's definition is taken.
Json *result_from_search(Json *search, bool quotes);
// Borrows the JSON, which may be a stranger's.
bool result_read(Arena *arena, Json *json, Result *result, Error *error);
// The samples of the kernel that stands for the result.
static inline const Sample *result_samples(const Result *result) {
    return result->promoted ? result->pairing->candidate : result->pairing->baseline;
}

#endif
