// Timed samples, and what pairs of them say.
#include "judge/court.h"

#include <math.h>

// A slow kernel's sample needs fewer calls: what is left in the cache at its end is a smaller part of it.
#define ENOUGH_SECONDS 0.016
// No clock tells less.
#define LEAST_SECONDS 1e-9
// Each end of the interval is wrong with this chance.
#define RISK 0.005

int court_calls(const Judge *judge, const Stage *stage, const Stage *other) {
    double seconds = stage->call_seconds;
    // Two that are close get the same number, so that neither is favoured.
    if (other && other->call_seconds < seconds && 3 * other->call_seconds > seconds)
        seconds = other->call_seconds;
    return (int)fmin(ceil(ENOUGH_SECONDS / fmax(seconds, LEAST_SECONDS)), judge->most_sets);
}

// What a request costs beside the kernels: two wake-ups, sealing the outputs, and on a GPU the driver's own work.
static double overhead(const Stage *stage, int calls, double round_trip) {
    const bool direct = stage->post.toolkit->device.limits.language == LANGUAGE_C;
    const int launches = calls * (stage->entrant->plan->launch_count + 1);
    return (direct ? 0.5e-3 + 30e-6 * launches : 3e-3 + 100e-6 * launches) + 0.1 * round_trip;
}

static ClockState read_clock(const Judge *judge) {
    ClockState state;
    monitor_read(judge->monitor, &state.megahertz, &state.reasons);
    return state;
}

bool court_sample(Judge *judge, Stage *stage, int calls, Random *secret, int64_t placement, Sample *sample,
                  Verdict *verdict, Error *error) {
    const int poison = secret && random_below(secret, 2) ? POISON_LARGE : POISON_NAN;
    for (int set = 0; set < calls; set++) {
        const bool fresh = !stage->sets[set].tensors[0].region.handle;
        const Draw draw = secret ? (Draw){.seed = random_next(secret)}
                          : set  ? (Draw){.seed = judge->screening.seed + (uint64_t)set}
                                 : judge->screening;
        if (!stage_draw(stage, set, draw, secret || set ? placement + set : PLACE_AT_END, error))
            return false;
        if (secret || fresh)
            stage_poison(stage, set, poison, false);
    }
    post_flush(&stage->post);
    *sample = (Sample){.calls = calls,
                       .flushed_bytes = toolkit_flush_bytes(stage->post.toolkit),
                       .before = read_clock(judge),
                       .checked = secret};
    const Timing timing = stage_call(stage, calls, !judge->options.end_to_end, court_patience(judge));
    const double round_trip = stage->post.worker->round_trip;
    sample->after = read_clock(judge);
    sample->seconds =
        fmax((judge->options.end_to_end ? timing.end_to_end_seconds : timing.device_seconds) / calls, LEAST_SECONDS);
    sample->own_seconds = fmax(round_trip - overhead(stage, calls, round_trip), 0) / calls;
    if (!court_settle(stage, verdict, error))
        return false;
    // The call to check is chosen only now, so the kernel had to get all of them right.
    if (secret && !verdict->outcome &&
        !court_check_set(judge, stage, (int)random_below(secret, calls), poison, verdict, error))
        return false;
    if (verdict->outcome && !verdict->has_input) {
        Verdict found = *verdict;
        verdict->outcome = OUTCOME_CORRECT;
        court_reject(verdict, found.outcome, "in a timed call, %s", found.detail);
    }
    return true;
}

// A delay in waking the judge makes one sample look understated; a false clock makes most of them.
static bool is_understated(const Sample *samples, int count) {
    int understated = 0;
    for (int i = 0; i < count; i++)
        understated += samples[i].seconds < samples[i].own_seconds;
    return 2 * understated > count;
}

static double seconds_of(const Sample *sample, bool bounded) {
    return bounded ? fmax(sample->seconds, sample->own_seconds) : sample->seconds;
}

double samples_seconds(const Sample *samples, int count, bool *bounded) {
    double seconds[MOST_SAMPLES] = {0};
    *bounded = is_understated(samples, count);
    for (int i = 0; i < count; i++)
        seconds[i] = seconds_of(&samples[i], *bounded);
    return statistics_median(seconds, count);
}

bool pairing_is_settled(Pairing *pairing, double gate) {
    const int count = pairing->count;
    bool bounded[2];
    pairing->baseline_seconds = samples_seconds(pairing->baseline, count, &bounded[0]);
    pairing->candidate_seconds = samples_seconds(pairing->candidate, count, &bounded[1]);
    pairing->bounded = bounded[0] || bounded[1];
    double ratios[MOST_SAMPLES] = {0};
    for (int i = 0; i < count; i++)
        ratios[i] = seconds_of(&pairing->baseline[i], bounded[0]) / seconds_of(&pairing->candidate[i], bounded[1]);
    pairing->speedup = statistics_median(ratios, count);
    pairing->spread = statistics_relative_mad(ratios, count);
    const bool enough = statistics_median_bounds(ratios, count, RISK, &pairing->low, &pairing->high);
    const bool steady = enough && pairing->spread <= MOST_SPREAD;
    // A side whose clock could not be believed wins nothing: the bound leaves it room to gain.
    const bool faster = pairing->speedup >= LEAST_SPEEDUP && pairing->low > 1 && !(bounded[1] && pairing->low < 2);
    const bool slower = pairing->speedup <= 1 / LEAST_SPEEDUP && pairing->high < 1;
    pairing->result = !steady ? RESULT_NOISY : faster ? RESULT_FASTER : slower ? RESULT_SLOWER : RESULT_TIE;
    if (gate > 0)
        return enough && (pairing->low >= gate || pairing->high < gate);
    // The result is looked at again and again, so stopping early takes more than the rule itself asks.
    return steady && ((faster && pairing->low >= LEAST_SPEEDUP) || pairing->high < LEAST_SPEEDUP);
}
