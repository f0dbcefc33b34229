// Fails each allocation in turn, alone and with all that follow it. A strict build also finds what that leaks.
#include "rig.h"

void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size), *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size), *__wrap_realloc(void *old, size_t size);

static struct {
    long made, first_failure; // 0 for none
    bool lasting;
} heap;

static bool refuses(void) {
    heap.made++;
    return heap.first_failure && (heap.lasting ? heap.made >= heap.first_failure : heap.made == heap.first_failure);
}

void *__wrap_malloc(size_t size) {
    return refuses() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return refuses() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return refuses() ? NULL : __real_realloc(old, size);
}

// Whether it succeeded. It may fail only for lack of memory, and only if that was so.
static bool done(hone_status status) {
    CHECK(!status || (status == HONE_NO_MEMORY && heap.first_failure && heap.made >= heap.first_failure));
    return !status;
}

// Ends the failures, and tells whether there was one.
static bool recover(void) {
    const bool failed = heap.made >= heap.first_failure;
    heap.first_failure = 0;
    return failed;
}

static void sweep(Rig *rig, bool (*scenario)(Rig *rig)) {
    const Rig start = *rig;
    for (int lasting = 0; lasting < 2; lasting++) {
        long at = 0;
        do {
            hone_selector_free(rig->selector);
            *rig = start;
            heap.made = 0;
            heap.first_failure = ++at;
            heap.lasting = lasting;
        } while (scenario(rig));
        CHECK(at > 20);
    }
}

static bool selects(Rig *rig, int winner) {
    hone_decision decision;
    const bool chosen = done(rig_select(rig, &decision));
    CHECK(decision.candidate == (chosen ? winner : PLAIN));
    return chosen;
}

// Starts from a file with one choice. Validates it, tunes a graph on it, bans it, and evicts.
static bool select_and_ban(Rig *rig) {
    const TuningBytes *file = rig->extra;
    write_file(rig->file, file->data, file->size);
    hone_handle *handle = NULL;
    if (!done(hone_selector_create_with_clock(&rig->policy, rig->file, rig_clock(rig), &rig->selector)) ||
        !done(hone_handle_create(rig->selector, &rig->problem, &handle)))
        return recover();
    done(hone_selector_import(rig->selector, file->data, file->size));
    selects(rig, FASTEST);
    const hone_problem usual = rig->problem;
    rig->problem.scope = HONE_SCOPE_GRAPH;
    rig->problem.uses = &handle;
    rig->problem.use_count = 1;
    selects(rig, FASTEST);
    rig->problem = usual;
    done(hone_handle_report_times(handle, FASTEST, 1, 2));
    CHECK(!hone_handle_report_failure(handle, FASTEST, HONE_REJECTED));
    hone_handle_free(handle);

    const bool failed = recover();
    rig->problem.environment = NULL;
    CHECK(chooses(rig, FASTEST, HONE_FROM_TUNING));
    rig->problem = usual;
    const hone_status synced = hone_selector_sync(rig->selector);
    CHECK(!synced || (failed && synced == HONE_NO_MEMORY));
    Tunings tunings;
    CHECK(!hone_tunings_load(rig->file, false, &tunings) && (synced || tunings.records[0]->ban_count == 1));
    hone_tunings_clear(&tunings);
    CHECK(chooses(rig, FAST, HONE_FROM_TUNING));
    return failed;
}

static void a_selection_gives_the_winner_or_the_reference_and_keeps_its_bans(void **state) {
    Rig *rig = *state;
    rig->policy.most_keys = 1;
    rig_start(rig);
    CHECK(chooses(rig, FASTEST, HONE_FROM_TUNING));
    hone_selector_free(rig->selector);
    rig->selector = NULL;
    TuningBytes file;
    file.data = read_file(rig->file, &file.size);
    rig->extra = &file;
    sweep(rig, select_and_ban);
    free((void *)file.data);
}

static bool change_a_set(Rig *rig) {
    const Tunings *start = rig->extra;
    const TuningSearch search = {
        .operation = "f", .baseline = "plain", .spaces = &(TuningSpace){"rows", 1, "a"}, .space_count = 1};
    const TuningResult result = result_of("plain", 5);
    Tunings tunings = {0};
    TuningKey *key = NULL;
    size_t dropped = 0;
    uint64_t fingerprint;
    const bool copied = done(hone_tunings_merge(&tunings, start, NULL));
    const bool added =
        copied && done(hone_key_for_search(&search, &key)) &&
        done(hone_tunings_add(&tunings, &(TuningRecord){.key = key, .results = &result, .result_count = 1}));
    const bool pruned = added && done(hone_tunings_prune(&tunings, (TuningAge){TODAY + 1, 1}, &dropped));
    done(hone_tunings_fingerprint(&tunings, &fingerprint));
    const bool failed = recover();
    CHECK(tunings.count == (copied ? start->count + (added && !pruned) : 0));
    CHECK(dropped == (pruned ? start->count + 1 : 0));
    for (size_t i = 0; i < tunings.count; i++)
        CHECK(tunings.records[i]->result_count == !pruned);
    hone_key_free(key);
    hone_tunings_clear(&tunings);
    return failed;
}

static void a_set_changes_wholly_or_not_at_all(void **state) {
    Rig *rig = *state;
    Tunings start = {0};
    for (; start.count < 3; rig->sizes[0]++) {
        TuningKey *key = rig_key(rig);
        add_one(&start, key, (TuningResult[]){result_of("fast", 10)}, "slow");
        hone_key_free(key);
    }
    rig->extra = &start;
    sweep(rig, change_a_set);
    hone_tunings_clear(&start);
}

static void a_repeated_selection_allocates_nothing(void **state) {
    Rig *rig = *state;
    rig_start(rig);
    CHECK(chooses(rig, FASTEST, HONE_FROM_TUNING));
    hone_handle *handle = rig_handle(rig);
    const long before = heap.made;
    hone_decision decision;
    CHECK(chooses(rig, FASTEST, HONE_FROM_MEMORY) && !hone_handle_select(handle, NULL, &decision));
    CHECK(heap.made == before);
    hone_handle_free(handle);
}

RIG_MAIN(RIG_TEST(a_selection_gives_the_winner_or_the_reference_and_keeps_its_bans),
         RIG_TEST(a_set_changes_wholly_or_not_at_all), RIG_TEST(a_repeated_selection_allocates_nothing))
