// The search loop.
#include "base/system.h"
#include "generate/generator.h"
#include "search/breeder.h"
#include "search/lineage.h"
#include "search/recorded.h"

#include <math.h>

enum { MOST_PENDING = 16, MOST_MACHINE_FAILURES = 3 };
// A candidate must win by this much to take the lead, or noise alone would keep raising the scores.
#define LEAD 1.02
#define GRACE_SECONDS 2
// Between checkpoints, which only `hone archive` needs: a resumed run adds what the last one lacks.
#define SAVE_SECONDS 10
// Of the leader's speed: below it a new rewrite is not tuned at once.
#define HOPELESS 0.25

typedef struct {
    Proposal proposal;
    Entrant *entrant;
    bool owed;
} Pending;

typedef struct {
    Pending items[MOST_PENDING];
    int count;
} Queue;

static bool add_family(Search *search, const Kernel *kernel, bool has_guess, Error *error) {
    Space *space = space_create(kernel, search->workload, &search->toolkit->device.limits, error);
    return space && search_add_family(search, space, has_guess, NULL);
}

static bool add_families(Search *search, Error *error) {
    const DeviceLimits *limits = &search->toolkit->device.limits;
    const Kernel *own = search->workload->task->kernel;
    if (own && own->language == limits->language && !add_family(search, own, false, error))
        return false;
    for (const Generator *const *generator = generators; *generator; generator++) {
        const Kernel *kernel;
        if (!generator_run(search->arena, *generator, search->workload, limits, &kernel, error) ||
            (kernel && !add_family(search, kernel, true, error)))
            return false;
    }
    return true;
}

// A family's share goes with how near its best is to the leader. The user's kernel and the generators are never
// starved; of the rewrites, which may be hundreds, only the leaders get much.
static double share_of(const Search *search, const Family *family) {
    if (family->exhausted || !search->leader)
        return !family->exhausted && !family->attempt;
    const double nearness = family->best / search->leader->record.score;
    return family->attempt ? pow(nearness, 8) : fmax(pow(nearness, 2), 0.15);
}

static bool propose(Search *search, Proposal *proposal) {
    for (;;) {
        double total = 0;
        proposal->family = NULL;
        for (int i = 0; i < search->family_count; i++) {
            const double weight = share_of(search, search->families[i]);
            if (weight > 0 && random_unit(&search->random) * (total += weight) <= weight)
                proposal->family = search->families[i];
        }
        search->result->exhausted = !proposal->family;
        if (!proposal->family || family_propose(proposal->family, &search->random, &proposal->point))
            return proposal->family;
    }
}

// A new rewrite's start, and if that is correct and not hopeless, a few more of its points.
static bool propose_favoured(Search *search, const Queue *queue, Proposal *proposal) {
    Family *family = search->favoured;
    bool waits = false;
    for (int i = 0; i < queue->count; i++)
        waits |= queue->items[i].proposal.family == family;
    *proposal = (Proposal){family, family->space->start};
    if (!family->count) {
        family_visit(family, &proposal->point);
        return true;
    }
    const double least = search->leader && !search->is_agents ? HOPELESS * search->leader->record.score : 0;
    if (family->best > least && search->favours > 0 && family_propose(family, &search->random, &proposal->point)) {
        search->favours--;
        return true;
    }
    search->favoured = waits ? family : NULL;
    return false;
}

static bool is_interrupted(const Search *search) {
    return crew_interrupts(search->toolkit->crew) > 0;
}

static bool has_time(const Search *search) {
    return search->options->seconds <= 0 || search->spent < search->options->seconds;
}

static bool propose_next(Search *search, const Breeder *breeder, const Queue *queue, Proposal *proposal) {
    if (!has_time(search) || search->options->cache_only || (search_has_debts(search) && queue->count))
        return false;
    if (search->favoured && propose_favoured(search, queue, proposal))
        return true;
    return !search->favoured && !search->is_agents && !breeder_holds_back(breeder) && propose(search, proposal);
}

// A CPU's compilers wait for the slowest of each turn, so longer turns waste less. But a strategy that learns proposes
// worse the further ahead it must, and a turn must fit what is left of the budget.
static int queue_width(const Search *search) {
    const int jobs = builder_width(search->toolkit->builder);
    const Strategy *strategy = search->options->strategy;
    const double left = search->options->seconds - search->spent, each = search->spent / MAX(search->trial_count, 1);
    const int turns = strategy == &exhaustive_strategy || strategy == &random_strategy ? 8
                      : search->trial_count >= 40                                      ? 2
                                                                                       : 1;
    const bool has_room = search->options->seconds <= 0 || left > 2 * turns * jobs * each;
    return MIN(has_room && search->toolkit->device.limits.is_host && !search_wants_parents(search) ? turns * jobs
                                                                                                   : jobs,
               MOST_PENDING);
}

static void fill_queue(Search *search, const Breeder *breeder, Queue *queue) {
    const int width = queue_width(search), most = search->options->evaluations;
    // The baseline comes even with no budget, and the search waits for the starts' verdicts.
    while (queue->count < width && (!most || search->trial_count + search->misses + queue->count < most ||
                                    (!search->baseline && !queue->count && search->owed_done < search->owed_count))) {
        const bool owed = search->owed_done < search->owed_count;
        Proposal proposal;
        Error error;
        search->queued = queue->count;
        if (owed)
            proposal = search->owed[search->owed_done++];
        else if (!propose_next(search, breeder, queue, &proposal))
            return;
        Entrant *entrant = proposal_entrant(search, &proposal, &error);
        if (!entrant) {
            search_note(search, "skipping %s %s: %s", proposal.family->space->kernel->name,
                        candidate_spell(search->arena, &(Candidate){proposal.family->space, proposal.point}),
                        error.message);
            search->owed_settled += owed;
            continue;
        }
        queue->items[queue->count++] = (Pending){proposal, entrant, owed};
        builder_start(search->toolkit->builder, &entrant->job);
    }
}

// With nothing else to go by, the first kernel that runs gives the answers.
static bool find_oracle(Search *search, const Candidate *candidate, Verdict *verdict, Error *error) {
    *verdict = (Verdict){0};
    if (!judge_needs_oracle(search->judge))
        return true;
    entrant_free(search->oracle);
    return (search->oracle = entrant_create(search->judge, candidate, error)) &&
           judge_adopt_oracle(search->judge, search->oracle, verdict, error);
}

// The baseline is the first correct kernel, in the order of the starts. The user's own is certified at once, so
// that a fault in it is told before the search; but not again for each of an agent's replies, nor Python, which is slow
// to start.
static bool consider_baseline(Search *search, Trial *trial, Error *error) {
    const bool is_users = trial->family->space->kernel == search->workload->task->kernel;
    if (search->baseline)
        return true;
    if (!trial->record.outcome && is_users && !search->is_agents && !trial->family->space->kernel->is_python) {
        const double start = system_seconds();
        search_show(search, "certifying the baseline");
        if (!search_certify(search, trial, false, error))
            return false;
        search->last_recorded += system_seconds() - start;
    } else if (trial->record.outcome && trial == search->trials[0]) {
        search_note(search, "the baseline %s fails (%s): %s\nThe search goes on.", trial_name(search, trial),
                    outcome_name(trial->record.outcome), trial->record.detail);
    }
    search->baseline = trial->record.outcome ? NULL : trial;
    return true;
}

static bool record(Search *search, Pending *pending, const Verdict *verdict, double ratio, Error *error) {
    Arena *arena = search->arena;
    const DeviceInfo *device = &search->toolkit->device;
    const Kernel *kernel = pending->proposal.family->space->kernel;
    const double now = system_seconds();
    const double score = verdict->outcome ? 0
                         : search->leader ? search->leader->record.score * ratio
                                          : 1 / verdict->seconds;
    Record made = {0,
                   arena_copy(arena, pending->entrant->key.hex),
                   kernel->name,
                   candidate_spell(arena, &pending->entrant->candidate),
                   verdict->outcome,
                   arena_copy(arena, verdict->detail),
                   verdict->seconds,
                   score,
                   now - search->last_recorded};
    search->last_recorded = now;
    const char *environment = arena_format(arena, "%s; %s; %s", device->name, device->driver, device->compiler);
    if (!store_add(search->store, search->workload, kernel->source, environment, verdict, &made, error))
        return false;
    Trial *trial = search_add_trial(search, pending->proposal.family, &pending->proposal.point, &made);
    const bool had_baseline = search->baseline;
    if (!attempt_judged(search, trial, error) || !consider_baseline(search, trial, error))
        return false;
    // Classifying takes a few per cent of a candidate's time. Until parents are wanted, a family's bests are enough.
    if (!had_baseline)
        lineage_sync(search);
    else if (search_wants_parents(search) || search->attempts.count || trial->record.score >= trial->family->best)
        lineage_offer(search, trial);
    if (trial->record.outcome || (search->leader && ratio < LEAD))
        return true;
    // A new baseline may have come after others' verdicts.
    if (!search->leader && search_best(search) != trial)
        return search_set_leader(search, search_best(search), error);
    entrant_free(trial->entrant);
    trial->entrant = pending->entrant;
    pending->entrant = NULL;
    return search_set_leader(search, trial, error);
}

static bool judge_one(Search *search, Pending *pending, Error *error) {
    Verdict verdict;
    double ratio = 0;
    builder_finish(search->toolkit->builder, &pending->entrant->job);
    search->owed_settled += pending->owed;
    if (pending->entrant->untrusted && judge_needs_oracle(search->judge)) {
        search_note(search, "skipping %s: nothing gives the answers", pending->entrant->plan->kernel->name);
        return true;
    }
    if (find_oracle(search, &pending->entrant->candidate, &verdict, error) &&
        (verdict.outcome || judge_screen(search->judge, pending->entrant, &verdict, &ratio, error))) {
        search->machine_failures = 0;
        return record(search, pending, &verdict, ratio, error);
    }
    // The machine's failure says nothing of the candidate, so nothing is stored and a later run tries it again.
    if (error->status != STATUS_MACHINE || ++search->machine_failures == MOST_MACHINE_FAILURES || !search->baseline)
        return false;
    search_note(search, "skipping a candidate: %s", error->message);
    return true;
}

// A candidate that hangs, or compiles for ever, may not hold the search far past its budget. What is owed always ends.
static void set_deadline(const Search *search) {
    const double budget = search->options->seconds;
    const bool bound = budget > 0 && search->baseline && !search_has_debts(search);
    search->toolkit->crew->deadline =
        bound ? search->last_recorded + budget - search->spent + fmax(GRACE_SECONDS, budget / 10) : 0;
}

bool search_explore(Search *search, Error *error) {
    Queue queue = {0};
    Breeder breeder = breeder_start(search);
    bool done = true, idle = false;
    const bool takes_turns = search->toolkit->device.limits.is_host;
    search->last_recorded = search->last_saved = system_seconds();
    while (done && !is_interrupted(search)) {
        search_show(search, NULL);
        if (!(done = breeder_step(&breeder, idle, error) &&
                     (system_seconds() < search->last_saved + SAVE_SECONDS || lineage_save(search, error))))
            break;
        set_deadline(search);
        // A GPU is timed while the next candidates compile. A CPU must be quiet.
        if (!takes_turns || !queue.count)
            fill_queue(search, &breeder, &queue);
        for (int i = 0; takes_turns && i < queue.count; i++)
            builder_finish(search->toolkit->builder, &queue.items[i].entrant->job);
        if ((idle = !queue.count && breeder.pool && search_has_room(search, 0)))
            continue;
        if (!queue.count || (!has_time(search) && !search_has_debts(search)))
            break;
        done = judge_one(search, &queue.items[0], error);
        entrant_free(queue.items[0].entrant);
        memmove(queue.items, queue.items + 1, (size_t)--queue.count * sizeof *queue.items);
    }
    Crew *crew = search->toolkit->crew;
    const bool cut_short = crew->deadline > 0 && system_seconds() > crew->deadline && error->status == STATUS_NO;
    crew->deadline = 0;
    builder_cancel(search->toolkit->builder);
    search->result->exhausted &= queue.count == 0 && done && !breeder.pool;
    for (int i = 0; i < queue.count; i++)
        entrant_free(queue.items[i].entrant);
    // What the models cost is stored whatever else went wrong.
    Error later;
    done = done || cut_short || is_interrupted(search);
    return breeder_finish(&breeder, done ? error : &later) && lineage_save(search, done ? error : &later) && done;
}

// Sets up again what the verdicts of an earlier run had led to. A start that is still owed comes before any of them.
static bool take_over(Search *search, bool judges, Error *error) {
    const bool first_is_owed = search->owed_count && search->owed->family == search->families[0] &&
                               is_start(search->families[0], &search->owed->point);
    if (!judges && !search->owed_count)
        search->baseline = search_first_correct(search);
    for (Trial *trial; !first_is_owed && !search->baseline && (trial = search_first_correct(search));) {
        Verdict verdict;
        if (!find_oracle(search, &(Candidate){trial->family->space, trial->point}, &verdict, error) ||
            !(verdict.outcome ? search_reject(search, trial, &verdict, error)
                              : consider_baseline(search, trial, error)))
            return false;
    }
    // A run may have been stopped between a rewrite's first verdict and its certification.
    for (int i = 0; judges && search->baseline && i < search->trial_count; i++)
        if (!attempt_judged(search, search->trials[i], error))
            return false;
    lineage_sync(search);
    return !search->baseline || !(judges || search->owed_count) ||
           search_set_leader(search, search_best(search), error);
}

bool search_open(Search *search, bool judges, Error *error) {
    *search->result = (SearchResult){0};
    search_show(search, "preparing the reference");
    if (!add_families(search, error) || !lineage_open(search, error) ||
        !(search->judge = judge_create(search->toolkit, search->workload, &search->options->judge, error)) ||
        !search_resume(search, error) || !search_learn(search, search->store, error) || !lineage_seed(search, error))
        return false;
    search->random = (Random){random_derive(search->options->seed, (uint64_t)search->trial_count)};
    return take_over(search, judges, error) || is_interrupted(search);
}

void search_close(Search *search) {
    SearchResult *result = search->result;
    result->evaluated = search->trial_count;
    result->interrupted = is_interrupted(search);
    result->misses = search->misses;
    result->cells = search->archive ? archive_coverage(search->archive, ANY).cells : 0;
    for (int i = 0; i < search->attempts.count; i++) {
        attempt_account(search->attempts.items[i], &result->account);
        result->scripted |= search->attempts.items[i]->scripted;
    }
    for (int i = 0; search->judge && i < judge_warnings(search->judge)->count; i++)
        strings_add(search->arena, &result->warnings,
                    arena_copy(search->arena, judge_warnings(search->judge)->items[i]));
    judge_free(search->judge);
    entrant_free(search->oracle);
    archive_free(search->archive);
    for (int i = 0; i < search->trial_count; i++)
        entrant_free(search->trials[i]->entrant);
    for (int i = 0; i < search->family_count; i++) {
        const Attempt *attempt = search->families[i]->attempt;
        result->rewrites += attempt != NULL;
        if (attempt && attempt_is_call(attempt) && !same(attempt->result, "proposed"))
            strings_add(search->arena, &result->judged, attempt->proposer);
        family_end(search->families[i]);
        space_free(search->families[i]->space);
    }
}

bool search_run(Arena *arena, Toolkit *toolkit, Store *store, const Workload *workload, const SearchOptions *options,
                SearchResult *result, Error *error) {
    Search search = {arena, toolkit, store, workload, options, result, .judge = NULL};
    const bool done = search_open(&search, true, error) && search_explore(&search, error) &&
                      search_conclude(&search, error) && lineage_save(&search, error);
    if (done)
        recorded_update(&search);
    search_close(&search);
    return done;
}
