// Checking and timing candidates through the caller's callbacks. Nothing here locks or allocates.
#ifndef HONE_SELECT_TRIAL_H
#define HONE_SELECT_TRIAL_H

#include "select/selector.h"

#pragma GCC visibility push(hidden)

// Its candidates are indices into the caller's list.
typedef struct {
    const hone_policy *policy;
    Clock clock;
    hone_callbacks callbacks;
    int reference;
    double deadline;
    // Once a trial has failed:
    const char *reason;
    int culprit; // the candidate that was running, or -1
} Trials;

typedef struct {
    int winner;
    double median, runner_up; // in seconds; 0 where the tuning settled nothing that is worth a record
} Outcome;

// These give HONE_REJECTED for a failure of the candidate or of the reference, as `culprit` says.

// Runs nothing, but waits for the device. HONE_UNAVAILABLE if the policy's validation cannot be had.
hone_status hone_trials_begin(Trials *trials);
hone_status hone_trials_validate(Trials *trials, int candidate);
// HONE_UNAVAILABLE if no candidate could be checked.
hone_status hone_trials_tune(Trials *trials, const int *candidates, int count, Outcome *outcome);

#pragma GCC visibility pop

#endif
