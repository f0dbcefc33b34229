// The main job for one workload: propose, compile, judge, record; then certify the best.
#ifndef HONE_SEARCH_SEARCH_H
#define HONE_SEARCH_SEARCH_H

#include "judge/judge.h"
#include "store/store.h"

typedef struct {
    const char *phase; // what is going on, where it is not the search itself
    int evaluated, failed;
    double best_seconds, best_speedup; // by screening, so only a guide; 0 where there is none yet
    double seconds_left;               // negative where the budget is a count
    int evaluations_left;
} Progress;

typedef struct {
    void *context;
    void (*progress)(void *context, const Progress *progress);
    void (*note)(void *context, const char *text);
    // A candidate that certification rejected; `file` holds it.
    void (*rejected)(void *context, const char *name, const char *file, const Verdict *verdict);
} Observer;

typedef struct {
    double seconds;  // 0 for no limit
    int evaluations; // likewise
    uint64_t seed;
    JudgeOptions judge;
    const char *folder; // of the run
    const char *suffix; // that tells this workload's files from others'
    Observer observer;
} SearchOptions;

typedef struct {
    const char *name; // of its file or generator
    const char *params;
    Strings parameter_names;
    Value *parameter_values;
    double seconds;
    Verdict verdict; // of its certification
} Standing;

// Its strings live in the arena that search_run is given.
typedef struct {
    bool found;                // a correct kernel; if not, only the counts and `first_failure` are set
    Standing baseline, winner; // the winner is the baseline where nothing beat it
    const char *baseline_note; // why it is this one, where that needs saying
    const char *file;          // the winner's source
    bool promoted;
    const char *challenger; // what `pairing` timed against the baseline, if anything
    Pairing pairing;
    int evaluated, resumed, outcomes[OUTCOME_COUNT];
    bool exhausted, interrupted;
    const char *first_failure;
    Strings warnings;
} SearchResult;

bool search_run(Arena *arena, Toolkit *toolkit, Store *store, const Workload *workload, const SearchOptions *options,
                SearchResult *result, Error *error);

#endif
