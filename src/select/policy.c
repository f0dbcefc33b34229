// The policy's defaults and limits.
#include "select/tunings.h"

#include "select/common.h"

#include <float.h>

static const hone_policy defaults = {.size = sizeof(hone_policy),
                                     .warmups = 2,
                                     .samples = 7,
                                     .most_candidates = 32,
                                     .most_keys = 1024,
                                     .most_tunings = 1,
                                     .regression_pairs = 7,
                                     .absolute_tolerance = 1e-4,
                                     .relative_tolerance = 1e-3,
                                     .budget_seconds = 30,
                                     .least_speedup = 1.05,
                                     .most_mad = 0.15,
                                     .regression_ratio = 1.15,
                                     .readback_limit = 64 << 20,
                                     .workspace_limit = HONE_NO_LIMIT,
                                     .lifetime_seconds = TUNINGS_LIFETIME};

void hone_policy_init(hone_policy *policy, size_t size) {
    if (!policy || size < sizeof policy->size)
        return;
    memset(policy, 0, size);
    memcpy(policy, &defaults, size < sizeof defaults ? size : sizeof defaults);
    policy->size = size;
}

static bool within(double value, double least, double most) {
    return value >= least && value <= most;
}

static bool counts_pairs(int count) {
    return within(count, 3, MOST_PAIRS) && count % 2;
}

TuningPolicy hone_policy_in_key(const hone_policy *policy) {
    return (TuningPolicy){.timing = policy->timing,
                          .validation = policy->validation,
                          .absolute_tolerance = policy->absolute_tolerance,
                          .relative_tolerance = policy->relative_tolerance,
                          .workspace_limit = policy->workspace_limit,
                          .least_speedup = policy->least_speedup,
                          .most_mad = policy->most_mad};
}

const char *hone_policy_flaw(const TuningPolicy *policy) {
    if (!within(policy->timing, HONE_TIME_END_TO_END, HONE_TIME_DEVICE))
        return "timing must be HONE_TIME_END_TO_END or HONE_TIME_DEVICE";
    if (!within(policy->validation, HONE_VALIDATION_REQUIRED, HONE_VALIDATION_OPTIONAL))
        return "validation must be HONE_VALIDATION_REQUIRED or HONE_VALIDATION_OPTIONAL";
    if (!within(policy->absolute_tolerance, 0, DBL_MAX))
        return "absolute_tolerance must be finite, and 0 or more";
    if (!within(policy->relative_tolerance, 0, DBL_MAX))
        return "relative_tolerance must be finite, and 0 or more";
    if (policy->workspace_limit < 0)
        return "workspace_limit must be 0 or more, or HONE_NO_LIMIT";
    if (!within(policy->least_speedup, 1, DBL_MAX))
        return "least_speedup must be finite, and 1 or more";
    if (!within(policy->most_mad, 0, DBL_MAX))
        return "most_mad must be finite, and 0 or more";
    return NULL;
}

static const char *flaw_outside_key(const hone_policy *policy) {
    if (!within(policy->mode, HONE_MODE_EXPLORE, HONE_MODE_DISABLED))
        return "mode must be HONE_MODE_EXPLORE, HONE_MODE_CACHE_ONLY or HONE_MODE_DISABLED";
    if (!within(policy->eviction, HONE_EVICT_FIFO, HONE_EVICT_LRU))
        return "eviction must be HONE_EVICT_FIFO or HONE_EVICT_LRU";
    if (!within(policy->warmups, 1, 100))
        return "warmups must be from 1 to 100";
    if (!counts_pairs(policy->samples))
        return "samples must be odd, and from 3 to 101";
    if (!within(policy->most_candidates, 1, 4096))
        return "most_candidates must be from 1 to 4096";
    if (!within(policy->most_keys, 1, 65536))
        return "most_keys must be from 1 to 65536";
    if (!within(policy->most_tunings, 1, 256))
        return "most_tunings must be from 1 to 256";
    if (!counts_pairs(policy->regression_pairs))
        return "regression_pairs must be odd, and from 3 to 101";
    if (!within(policy->budget_seconds, 0, DBL_MAX) || policy->budget_seconds == 0)
        return "budget_seconds must be finite, and above 0";
    if (!within(policy->regression_ratio, 1, DBL_MAX) || policy->regression_ratio == 1)
        return "regression_ratio must be finite, and above 1";
    if (policy->readback_limit <= 0)
        return "readback_limit must be above 0";
    if (policy->lifetime_seconds <= 0)
        return "lifetime_seconds must be above 0";
    return NULL;
}

hone_status hone_policy_adopt(const hone_policy *given, hone_policy *policy) {
    *policy = defaults;
    if (given && !adopt(policy, sizeof *policy, given, given->size))
        return fail(HONE_INVALID, "the policy was not made by hone_policy_init, or needs a later libhone");
    const TuningPolicy in_key = hone_policy_in_key(policy);
    const char *flaw = hone_policy_flaw(&in_key);
    flaw = flaw ? flaw : flaw_outside_key(policy);
    return flaw ? fail(HONE_INVALID, flaw) : HONE_OK;
}
