// The end of a search. Screening's times only choose what to certify: the best of many noisy times flatters, so what
// is reported is measured afresh.
#include "base/file.h"
#include "search/lineage.h"
#include "search/recorded.h"

#include <inttypes.h>

enum { FINALISTS = 4 };
// Of the best score: below it a candidate is not timed again.
#define CLOSE 0.9
#define PAIRING_SECONDS 30

static bool write_candidate(const Search *search, const Trial *trial, const char *stem, const char **path,
                            Error *error) {
    const Candidate candidate = {trial->family->space, trial->point};
    const char *text = candidate_file(search->arena, &candidate, error);
    const char *extension = kernel_extension(candidate.space->kernel);
    *path = path_join(search->arena, search->options->folder, arena_format(search->arena, "%s%s", stem, extension));
    return text && file_write_text(*path, text, error);
}

bool search_reject(Search *search, Trial *trial, const Verdict *verdict, Error *error) {
    const Observer *observer = &search->options->observer;
    const char *path, *name = trial_name(search, trial);
    search->result->outcomes[trial->record.outcome]--;
    search->result->outcomes[trial->record.outcome = verdict->outcome]++;
    trial->record.score = 0;
    trial->record.detail = arena_format(search->arena, "%s%s%s%s", verdict->has_input ? "on " : "",
                                        verdict->has_input ? pattern_description(verdict->pattern) : "",
                                        verdict->has_input ? ": " : "", verdict->detail);
    family_score(trial->family, &trial->point, 0);
    trial->family->best = 0;
    for (int i = 0; i < trial->family->count; i++)
        trial->family->best = MAX(trial->family->best, trial->family->visited[i].score);
    search->rejections++;
    if (!search->result->first_failure)
        search->result->first_failure =
            arena_format(search->arena, "%s: %s: %s", name, outcome_name(verdict->outcome), verdict->detail);
    if (trial == search->baseline)
        search->baseline = NULL;
    if (!store_add_certification(search->store, trial->record.id, verdict, error) ||
        !write_candidate(search, trial, arena_format(search->arena, "rejected-%" PRId64, trial->record.id), &path,
                         error))
        return false;
    observer->rejected(observer->context, name, path, trial->family->attempt, verdict);
    return true;
}

bool search_certify(Search *search, Trial *trial, bool timed, Error *error) {
    if (trial->certification && (!timed || trial->certification->seconds > 0))
        return true;
    Verdict *verdict = ARENA_NEW(search->arena, Verdict, 1);
    if (!trial_entrant(search, trial, error) ||
        !judge_certify(search->judge, trial->entrant, random_fresh_seed(), -1, timed, verdict, error))
        return false;
    if (verdict->outcome)
        return search_reject(search, trial, verdict, error);
    trial->certification = verdict;
    return store_add_certification(search->store, trial->record.id, verdict, error);
}

// The best but for the baseline and those listed.
static Trial *next_best(const Search *search, Trial *const *taken, int count) {
    Trial *best = NULL;
    for (int i = 0; i < search->trial_count; i++) {
        Trial *trial = search->trials[i];
        bool open =
            !trial->record.outcome && trial != search->baseline && (!best || trial->record.score > best->record.score);
        for (int at = 0; at < count; at++)
            open = open && taken[at] != trial;
        best = open ? trial : best;
    }
    return best;
}

// Their scores came from few pairs, against different leaders.
static bool rank_finalists(Search *search, Error *error) {
    Trial *finalists[FINALISTS] = {search->leader}, *trial;
    if (!search->leader || search->leader->record.outcome)
        return true;
    const double lead = search->leader->record.score;
    for (int count = 1;
         count < FINALISTS && (trial = next_best(search, finalists, count)) && trial->record.score > CLOSE * lead;
         count++) {
        double ratio;
        search_show(search, "ranking the finalists");
        if (crew_interrupts(search->toolkit->crew))
            break;
        if (!trial_entrant(search, trial, error) || !judge_challenge(search->judge, trial->entrant, &ratio, error))
            return crew_interrupts(search->toolkit->crew) == 1;
        trial->record.score = lead * ratio;
        finalists[count] = trial;
    }
    return true;
}

static Standing standing_of(const Search *search, const Trial *trial, const Verdict *verdict) {
    Arena *arena = search->arena;
    const Candidate candidate = {trial->family->space, trial->point};
    const Kernel *kernel = candidate.space->kernel;
    Standing standing = {kernel->name,
                         trial->record.params,
                         {0},
                         ARENA_NEW(arena, Value, kernel->parameter_count),
                         verdict->seconds,
                         *verdict,
                         family_proposer(search, trial->family),
                         !is_start(trial->family, &trial->point),
                         trial->family->attempt};
    if (trial->certification)
        memcpy(standing.verdict.sizes, trial->certification->sizes, sizeof verdict->sizes);
    for (int i = 0; i < kernel->parameter_count; i++) {
        const Value value = candidate_value(&candidate, i);
        strings_add(arena, &standing.parameter_names, kernel->parameters[i].name);
        standing.parameter_values[i] = value.kind == VALUE_STRING ? value_string(arena_copy(arena, value.text)) : value;
    }
    return standing;
}

static bool declare(Search *search, Trial *winner, const Verdict verdicts[2], Error *error) {
    SearchResult *result = search->result;
    const Family *first = search->families[0];
    result->found = true;
    search->winner = winner;
    result->promoted = winner != search->baseline;
    result->baseline = standing_of(search, search->baseline, &verdicts[0]);
    result->winner = standing_of(search, winner, &verdicts[result->promoted]);
    if (search->baseline->family != first || !is_start(first, &search->baseline->point))
        result->baseline_note =
            arena_format(search->arena, "the baseline of %s failed, so the first correct kernel stands in for it",
                         first->space->kernel->name);
    else if (!first->space->start_given)
        result->baseline_note = "the task names no `baseline`, so it is the first valid configuration";
    return write_candidate(search, winner, arena_format(search->arena, "winner%s", search->options->suffix),
                           &result->file, error);
}

// Against PyTorch a loss is a result too, so the best kernel is timed and kept however slow it is.
static bool is_python_baseline(const Search *search) {
    const Kernel *kernel = search->baseline->family->space->kernel;
    return kernel->is_python && kernel == search->workload->task->kernel;
}

// One try: it ends with a result, or with a trial rejected.
static bool contest(Search *search, Trial *challenger, Error *error) {
    SearchResult *result = search->result;
    Trial *baseline = search->baseline, *const sides[] = {baseline, challenger};
    Verdict verdicts[2];
    search_show(search, "certifying the best");
    if (!search_certify(search, challenger, false, error) || !trial_entrant(search, baseline, error))
        return false;
    if (challenger->record.outcome)
        return true;
    search_show(search, "timing the best against the baseline");
    if (!judge_pair(search->judge, (Entrant *const[]){baseline->entrant, challenger->entrant}, random_fresh_seed(),
                    (PairRule){.seconds = PAIRING_SECONDS}, &result->pairing, verdicts, error))
        return false;
    for (int side = 0; side < 2; side++)
        if (verdicts[side].outcome)
            return search_reject(search, sides[side], &verdicts[side], error);
    if (!store_add_pairing(search->store, baseline->record.id, challenger->record.id,
                           judge_clock_name(&search->options->judge), &result->pairing, error))
        return false;
    Trial *winner = result->pairing.result == RESULT_FASTER || search->options->cache_only ? challenger : baseline;
    if (!search_certify(search, winner, false, error))
        return false;
    if (winner->record.outcome)
        return true;
    result->challenger = trial_name(search, challenger);
    if (is_python_baseline(search)) {
        result->best = standing_of(search, challenger, &verdicts[1]);
        if (!write_candidate(search, challenger, arena_format(search->arena, "best%s", search->options->suffix),
                             &result->best_file, error))
            return false;
    }
    return declare(search, winner, verdicts, error);
}

bool search_conclude(Search *search, Error *error) {
    // A first interrupt ends the search, not this.
    search->toolkit->crew->patience = 1;
    const int rejections = search->rejections;
    // With `cache_only` the recorded winner stands or falls alone.
    Trial *fixed = search->options->cache_only ? recorded_trial(search) : NULL;
    const bool is_open = !search->options->cache_only;
    bool done = !is_open || rank_finalists(search, error);
    while (done && !search->result->found && (is_open || (fixed && !fixed->record.outcome)) &&
           (search->baseline = search->baseline ? search->baseline : search_first_correct(search))) {
        Trial *baseline = search->baseline, *challenger = is_open             ? next_best(search, NULL, 0)
                                                          : fixed == baseline ? NULL
                                                                              : fixed;
        if (judge_needs_oracle(search->judge))
            break;
        if (challenger &&
            (!is_open || is_python_baseline(search) || challenger->record.score > CLOSE * baseline->record.score)) {
            done = contest(search, challenger, error);
            continue;
        }
        search_show(search, "certifying the baseline");
        done = search_certify(search, baseline, true, error) &&
               (baseline->record.outcome || declare(search, baseline, baseline->certification, error));
    }
    search->toolkit->crew->patience = 0;
    if (search->rejections > rejections)
        lineage_sync(search);
    return done;
}
