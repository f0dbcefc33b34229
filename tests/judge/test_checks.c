// What the judge makes of the parts of a task, and what it says of kernels and of tasks.
#include "judge/trial.h"

#include <unistd.h>

#define X_TO_Y "inputs:\n  x: f32[8, 16]\noutputs:\n  y: f32[8, 16]\n"
// A C kernel that does `statement` for each of 128 elements.
#define KERNEL(tensors, statement)             \
    "#include <math.h>\n#include <stdlib.h>\n" \
    "void run(" tensors ", float *work, int variant) { for (int i = 0; i < 128; i++) { " statement " } }\n"

static Trial open_text(const char *task) {
    return trial_open(trial_toolkit(NULL), test_task(task), PATIENT);
}

static Verdict certify(Trial *trial, const char *source, int variant) {
    return trial_certify(trial, trial_enter_variant(trial, source, variant), 7, -1, true);
}

static const char *warnings_of(const Trial *trial) {
    const Strings *warnings = judge_warnings(trial->judge);
    Text text = text_start(trial->arena);
    for (int i = 0; i < warnings->count; i++)
        text_format(&text, "%s\n", warnings->items[i]);
    return text.data;
}

static void a_rejection_says_where_and_can_be_repeated(void **state) {
    (void)state;
    const char *task = X_TO_Y "compute: y = 2 * x\n";
    // Three elements are wrong, and only among large values.
    const char *source = KERNEL("const float *x, float *y",
                                "float sum = 0; for (int k = 0; k < 128; k++) sum += fabsf(x[k]);"
                                "y[i] = x[i] * (sum < 1000 ? 2 : i == 37 ? 4 : i == 3 || i == 99 ? 2.5f : 2);");
    Trial trial = open_text(task);
    const Verdict first = certify(&trial, source, 0);
    require_verdict(first, OUTCOME_WRONG, "3 of the 128 elements of `y` are wrong; the worst is y[2, 5] = ");
    assert_true(first.has_input && first.pattern == PATTERN_LARGE && first.seed == 7);
    assert_true(first.worst.count == 3 && first.worst.position == 37 && first.worst.got == 2 * first.worst.wanted);
    REQUIRE_TEXT(first.detail,
                 arena_format(trial.arena, "%.9g, where the reference has %.9g", first.worst.got, first.worst.wanted));
    trial_close(&trial);

    trial = open_text(task);
    Entrant *entrant = trial_enter_variant(&trial, source, 0);
    assert_string_equal(trial_certify(&trial, entrant, 7, PATTERN_LARGE, false).detail, first.detail);
    assert_string_not_equal(trial_certify(&trial, entrant, 8, PATTERN_LARGE, false).detail, first.detail);
    require_verdict(trial_certify(&trial, entrant, 7, PATTERN_USUAL, false), OUTCOME_CORRECT, "");
    trial_close(&trial);
}

static void a_task_that_cannot_tell_kernels_apart_is_warned_of(void **state) {
    (void)state;
    Trial trial = open_text("inputs:\n  x: f32[128]\n  w: f32[128]\noutputs:\n  y: f32[128]\n"
                            "  z:\n    type: f32[128]\n    tolerance: {abs: 100}\n"
                            "compute: |\n  y = x + w * 1e-20\n  z = x\n");
    require_verdict(
        certify(&trial, KERNEL("float *x, float *w, float *y, float *z", "y[i] = x[i] + w[i] * 1e-20f; z[i] = x[i];"),
                0),
        OUTCOME_CORRECT, "");
    REQUIRE_TEXT(warnings_of(&trial), "other values of `w` give the same outputs");
    REQUIRE_TEXT(warnings_of(&trial), "all zeros would pass for `z`");
    assert_int_equal(judge_warnings(trial.judge)->count, 2);
    trial_close(&trial);
}

static void ordinary_tasks_get_no_warning(void **state) {
    (void)state;
    static const char *const pairs[][2] = {{"affine.yaml", "memory.c"}, {"softmax.yaml", "softmax.c"}};
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        Trial trial = trial_open_gallery(trial_toolkit(NULL), pairs[i][0], PATIENT);
        require_verdict(certify(&trial, trial_gallery_text(trial.arena, pairs[i][1]), 0), OUTCOME_CORRECT, "");
        assert_string_equal(warnings_of(&trial), "");
        trial_close(&trial);
    }
}

static void a_reference_with_nan_asks_for_a_domain(void **state) {
    (void)state;
    Error error;
    Toolkit *toolkit = trial_toolkit(NULL);
    Task *task = test_task(X_TO_Y "compute: y = sqrt(x)\n");
    assert_null(judge_create(toolkit, task->workloads, &PATIENT, &error));
    assert_int_equal(error.status, STATUS_INPUT);
    REQUIRE_TEXT(error.message, "task.yaml:4: ");
    REQUIRE_TEXT(error.message, "values: uniform(");
    task_free(task);
    test_toolkit_free(toolkit);
}

static void declared_domains_hold_on_every_pattern(void **state) {
    (void)state;
    Trial trial = open_text("inputs:\n  x:\n    type: f32[8, 16]\n    values: uniform(0.25, 2)\n"
                            "  z:\n    type: f32[8, 16]\n    values: normal(100, 2)\n"
                            "  k:\n    type: i32[8, 16]\n    values: integers(3, 9)\n"
                            "outputs:\n  y: f32[8, 16]\ncompute: y = sqrt(x) + z * k\n");
    const char *source = KERNEL("float *x, float *z, int *k, float *y",
                                "if (!(x[i] >= 0.25f && x[i] <= 2 && fabsf(z[i] - 100) <= 12 && k[i] >= 3 &&"
                                "      k[i] < 9 - variant)) abort();"
                                "y[i] = sqrtf(x[i]) + z[i] * k[i];");
    require_verdict(certify(&trial, source, 0), OUTCOME_CORRECT, "");
    require_verdict(certify(&trial, source, 1), OUTCOME_CRASHED, "signal 6");
    trial_close(&trial);
}

static void zeroed_in_place_and_file_tensors_are_as_declared_in_every_call(void **state) {
    (void)state;
    char path[] = "/tmp/hone-test-XXXXXX", task[512];
    float data[128];
    for (int i = 0; i < COUNT_OF(data); i++)
        data[i] = (float)i;
    const int file = mkstemp(path);
    assert_true(descriptor_write(file, data, sizeof data));
    close(file);
    snprintf(task, sizeof task,
             "inputs:\n  own:\n    type: f32[128]\n    file: %s\n  y: f32[128]\n"
             "outputs:\n  y: f32[128]\n  total:\n    type: f32[]\n    zeroed: true\n"
             "compute: |\n  total = sum(y)\n  y = y * own\n",
             path);
    Trial trial = open_text(task);
    const char *source = KERNEL("float *own, float *y, float *total",
                                "if (own[i] != i) abort(); *total += y[i]; if (variant != 1) y[i] *= own[i];"
                                "if (variant == 2) own[i] = 0;");
    require_verdict(certify(&trial, source, 0), OUTCOME_CORRECT, "");
    require_verdict(certify(&trial, source, 1), OUTCOME_WRONG, "elements of `y`");
    require_verdict(certify(&trial, source, 2), OUTCOME_WRONG, "changed its input `own`");
    // Screening's timed calls must not pile up in what the next candidate is given.
    for (int i = 0; i < 2; i++) {
        Verdict verdict;
        Error error;
        double ratio;
        assert_true(judge_screen(trial.judge, trial_enter_variant(&trial, source, 0), &verdict, &ratio, &error));
        require_verdict(verdict, OUTCOME_CORRECT, "");
    }
    trial_close(&trial);
    unlink(path);
}

static void a_tolerance_replaces_the_default_either_way(void **state) {
    (void)state;
    Trial trial = open_text(X_TO_Y "  exact:\n    type: f32[8, 16]\n    tolerance: {abs: 0, rel: 0}\n"
                                   "tolerance: {rel: 1e-2}\ncompute: |\n  y = 2 * x\n  exact = 4 * x\n");
    const char *source =
        KERNEL("float *x, float *y, float *exact", "y[i] = x[i] * (variant == 1 ? 2.03f : 2.01f);"
                                                   "exact[i] = variant == 2 ? nextafterf(4 * x[i], 0) : 4 * x[i];");
    require_verdict(certify(&trial, source, 0), OUTCOME_CORRECT, "");
    require_verdict(certify(&trial, source, 1), OUTCOME_WRONG, "elements of `y`");
    require_verdict(certify(&trial, source, 2), OUTCOME_WRONG, "elements of `exact`");
    trial_close(&trial);
}

static void a_reference_may_be_in_another_language(void **state) {
    (void)state;
    enum { PLAIN, LAST_UNWRITTEN = 5 };
    setenv("HONE_TEST_DEVICE", "opencl", 1);
    Toolkit *toolkit = trial_toolkit(NULL);
    unsetenv("HONE_TEST_DEVICE");
    Trial trial = trial_open_gallery(toolkit, "affine_by_kernel.yaml", PATIENT);
    const char *source = trial_gallery_text(trial.arena, "memory.c");
    require_verdict(certify(&trial, source, PLAIN), OUTCOME_CORRECT, "");
    require_verdict(certify(&trial, source, LAST_UNWRITTEN), OUTCOME_WRONG, "1 of the 1024");
    trial_close(&trial);
}

static void a_failed_load_is_not_forgotten_by_later_requests(void **state) {
    (void)state;
    Toolkit *toolkit = test_toolkit_create(NULL);
    Post post = {0};
    Error error;
    Region region = {0};
    SharedHandle handle;
    REQUIRE(post_open(&post, toolkit, 1 << 20, NULL, &error), "%s", error.message);
    remote_load(post.worker, (Bytes){"no program", 10}, TRUSTED);
    remote_allocate_shared(post.worker, 64, &region, &handle);
    assert_int_equal(post.worker->trouble, TROUBLE_REFUSED);
    post_close(&post);
    test_toolkit_free(toolkit);
}

TEST_MAIN(TEST(a_failed_load_is_not_forgotten_by_later_requests), TEST(a_rejection_says_where_and_can_be_repeated),
          TEST(a_task_that_cannot_tell_kernels_apart_is_warned_of), TEST(ordinary_tasks_get_no_warning),
          TEST(a_reference_with_nan_asks_for_a_domain), TEST(declared_domains_hold_on_every_pattern),
          TEST(zeroed_in_place_and_file_tensors_are_as_declared_in_every_call),
          TEST(a_tolerance_replaces_the_default_either_way), TEST(a_reference_may_be_in_another_language))
