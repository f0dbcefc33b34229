// What a repeated selection costs, through a kept handle and by key, with one thread and with two.
//
//   cmake --build build --target benchmark_selection && build/benchmark_selection [--cpu-time]
//
// Every key is tuned first, and every timed call must then come from memory. "hot" goes round 10 of the keys, so it
// shows what the table's size costs apart from cache misses; "all" visits every key, in a scattered order. Two threads
// ask for the same keys. --cpu-time reads each thread's own clock, for a machine that is not quiet.
#include "hone.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CALLS = 1 << 18, ROUNDS = 9, HOT_KEYS = 10, MOST_KEYS = 65536, WINNER = 2 };

static const hone_candidate candidates[] = {
    {"plain", 1, 0, 0}, {"tiled_64x64", 1, 0, 0}, {"tiled_128x64", 1, 0, 0}, {"split_k", 1, 0, 1 << 20}};

static void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "%s failed: %s\n", what, hone_reason());
    exit(1);
}

static hone_problem problem_of(int64_t sizes[3]) {
    return (hone_problem){.size = sizeof(hone_problem),
                          .operation = "matmul",
                          .environment = "Example Accelerator 80GB, driver 100.20.30, build 1a2b3c4",
                          .context = "one stream",
                          .types = "bf16 row-major, bf16 column-major, f32",
                          .sizes = sizes,
                          .size_count = 3,
                          .candidates = candidates,
                          .candidate_count = sizeof candidates / sizeof *candidates,
                          .candidate_size = sizeof *candidates,
                          .reference = "plain"};
}

// The candidates do no work, and only state their times: what is measured is the look-up.
static hone_status run(void *user, int32_t candidate, hone_purpose purpose) {
    (void)purpose;
    *(double *)user = candidate == WINNER ? 1e-6 : 2e-6;
    return HONE_OK;
}

static hone_status wait_for(void *user, double *seconds) {
    if (seconds)
        *seconds = *(double *)user;
    return HONE_OK;
}

typedef struct {
    hone_selector *selector;
    hone_handle **handles; // null to select by key
    const int *order;      // CALLS keys
    clockid_t clock;
    pthread_barrier_t *start;
    double nanoseconds;
} Job;

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *work(void *argument) {
    Job *job = argument;
    int64_t sizes[3] = {0, 4096, 4096};
    const hone_problem problem = problem_of(sizes);
    int right = 0;
    pthread_barrier_wait(job->start);
    const double start = read_clock(job->clock);
    for (int i = 0; i < CALLS; i++) {
        hone_decision decision;
        sizes[0] = job->order[i] + 1;
        const hone_status status = job->handles ? hone_handle_select(job->handles[job->order[i]], NULL, &decision)
                                                : hone_select(job->selector, &problem, NULL, &decision);
        right += !status && decision.candidate == WINNER && decision.source == HONE_FROM_MEMORY;
    }
    job->nanoseconds = (read_clock(job->clock) - start) / CALLS;
    require(right == CALLS, "a repeated selection");
    return NULL;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median over rounds of the slower thread's time for a call.
static double measure(Job job, int thread_count) {
    double rounds[ROUNDS] = {0};
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, (unsigned)thread_count);
    job.start = &start;
    for (int round = 0; round < ROUNDS; round++) {
        Job jobs[2] = {job, job};
        pthread_t threads[2];
        for (int i = 0; i < thread_count; i++)
            require(!pthread_create(&threads[i], NULL, work, &jobs[i]), "starting a thread");
        for (int i = 0; i < thread_count; i++) {
            pthread_join(threads[i], NULL);
            rounds[round] = jobs[i].nanoseconds > rounds[round] ? jobs[i].nanoseconds : rounds[round];
        }
    }
    pthread_barrier_destroy(&start);
    qsort(rounds, ROUNDS, sizeof *rounds, ascending);
    return rounds[ROUNDS / 2];
}

static hone_selector *tuned_selector(int key_count, hone_handle **handles) {
    hone_policy policy;
    hone_policy_init(&policy, sizeof policy);
    policy.most_keys = MOST_KEYS;
    policy.timing = HONE_TIME_DEVICE;
    policy.validation = HONE_VALIDATION_OPTIONAL;
    hone_selector *selector;
    require(!hone_selector_create(&policy, NULL, &selector), "hone_selector_create");
    double seconds = 0;
    const hone_callbacks callbacks = {.size = sizeof callbacks, .user = &seconds, .run = run, .wait = wait_for};
    for (int key = 0; key < key_count; key++) {
        const hone_problem problem = problem_of((int64_t[]){key + 1, 4096, 4096});
        hone_decision decision;
        require(!hone_handle_create(selector, &problem, &handles[key]), "hone_handle_create");
        require(!hone_handle_select(handles[key], &callbacks, &decision), "tuning");
    }
    return selector;
}

int main(int argc, char **argv) {
    const bool cpu_time = argc == 2 && !strcmp(argv[1], "--cpu-time");
    if (argc > 1 && !cpu_time) {
        fprintf(stderr, "usage: %s [--cpu-time]\n", argv[0]);
        return 2;
    }
    static hone_handle *handles[MOST_KEYS];
    static int order[CALLS];
    static const int key_counts[] = {HOT_KEYS, 1024, MOST_KEYS};
    printf("nanoseconds a selection, among 4 candidates\n%6s %7s %10s %11s %10s %11s\n", "keys", "visited", "handle",
           "2 threads", "by key", "2 threads");
    for (size_t row = 0; row < sizeof key_counts / sizeof *key_counts; row++) {
        const int key_count = key_counts[row];
        hone_selector *selector = tuned_selector(key_count, handles);
        for (int all = 0; all <= (key_count > HOT_KEYS); all++) {
            for (int i = 0; i < CALLS; i++) // a prime stride reaches every key
                order[i] = (int)((int64_t)(all ? i : i % HOT_KEYS) * 40507 % key_count);
            Job by_handle = {selector, handles, order, cpu_time ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, NULL, 0};
            Job by_key = by_handle;
            by_key.handles = NULL;
            printf("%6d %7s %10.1f %11.1f %10.1f %11.1f\n", key_count, all ? "all" : "hot", measure(by_handle, 1),
                   measure(by_handle, 2), measure(by_key, 1), measure(by_key, 2));
        }
        for (int key = 0; key < key_count; key++)
            hone_handle_free(handles[key]);
        hone_selector_free(selector);
    }
    return 0;
}
