// Compiled kernels give right results, and those that skip a synchronization give wrong ones.
#include "test/harness.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum omission { NOTHING, BARRIER, COPY_WAIT };
enum { POINTS = 1024 };

static double reciprocal_root(double value) {
    return 1 / sqrt(value);
}

static double quotient(double left, double right) {
    return left / right;
}

static const struct formula {
    const char *text;
    double (*unary)(double);
    double (*binary)(double, double);
} formulas[] = {
    {"exp(x)", exp, NULL},
    {"exp2(x)", exp2, NULL},
    {"expm1(x)", expm1, NULL},
    {"log(x)", log, NULL},
    {"log2(x)", log2, NULL},
    {"log1p(x)", log1p, NULL},
    {"sin(x)", sin, NULL},
    {"cos(x)", cos, NULL},
    {"tan(x)", tan, NULL},
    {"asin(x)", asin, NULL},
    {"acos(x)", acos, NULL},
    {"atan(x)", atan, NULL},
    {"sinh(x)", sinh, NULL},
    {"cosh(x)", cosh, NULL},
    {"tanh(x)", tanh, NULL},
    {"asinh(x)", asinh, NULL},
    {"erf(x)", erf, NULL},
    {"erfc(x)", erfc, NULL},
    {"cbrt(x)", cbrt, NULL},
    {"sqrt(x)", sqrt, NULL},
    {"round(x)", round, NULL},
    {"floor(x)", floor, NULL},
    {"tgamma(x)", tgamma, NULL},
    {"rsqrt(x)", reciprocal_root, NULL},
    {"pow(x,y)", NULL, pow},
    {"fmod(x,y)", NULL, fmod},
    {"atan2(x,y)", NULL, atan2},
    {"hypot(x,y)", NULL, hypot},
    {"remainder(x,y)", NULL, remainder},
    {"x/y", NULL, quotient},
};

// The special values, then both signs of a dense range and of one that spans all exponents.
static float sample(unsigned index) {
    static const float special[] = {0, -0.0F, 1, -1, 2, 0.5F, INFINITY, -INFINITY, NAN, FLT_MAX, FLT_MIN, 1e-42F};
    if (index < COUNT(special))
        return special[index];
    const float fraction = (float)fmod(index * 0.6180339887, 1);
    return (index & 1 ? -1.0F : 1.0F) * (index & 2 ? 12 * fraction * fraction : exp2f(250 * fraction - 125));
}

static bool is_close(double actual, double expected, double epsilon, double smallest) {
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    return fabs(actual - expected) <= 8 * (epsilon * fabs(expected) + smallest);
}

static void math_library_agrees_with_the_hosts(void **state) {
    (void)state;
    open_device();
    float inputs[POINTS][2];
    float singles[POINTS];
    double doubles[POINTS];
    for (unsigned i = 0; i < POINTS; i++) {
        inputs[i][0] = sample(i < 144 ? i / 12 : i);
        inputs[i][1] = sample(i < 144 ? i % 12 : i * i / 7 % POINTS);
    }
    CUdeviceptr buffers[] = {upload(inputs, sizeof inputs), upload(NULL, sizeof singles), upload(NULL, sizeof doubles)};
    for (const struct formula *formula = formulas; formula < formulas + COUNT(formulas); formula++) {
        char option[64];
        snprintf(option, sizeof option, "-DFORMULA=%s", formula->text);
        CUfunction kernel = kernel_of(load("math.cu", option), "tabulate");
        assert_success(launch(kernel, POINTS / 64, 64, 0, (void *[]){buffers, buffers + 1, buffers + 2}));
        assert_success(cuMemcpyDtoH(singles, buffers[1], sizeof singles));
        assert_success(cuMemcpyDtoH(doubles, buffers[2], sizeof doubles));
        for (int i = 0; i < POINTS; i++) {
            const double expected =
                formula->unary ? formula->unary(inputs[i][0]) : formula->binary(inputs[i][0], inputs[i][1]);
            if (!is_close(singles[i], (float)expected, FLT_EPSILON, FLT_TRUE_MIN) ||
                !is_close(doubles[i], expected, DBL_EPSILON, DBL_TRUE_MIN))
                fail_msg("%s at %a, %a gives %a and %a, not %a", formula->text, inputs[i][0], inputs[i][1], singles[i],
                         doubles[i], expected);
        }
    }
}

static void check_features(const char *option) {
    open_device();
    CUmodule module = load("features.cu", option);
    struct {
        int count;
        double weight;
        char letters[3];
    } record = {5, 2.5, {'a', 'b', 'c'}};
    assert_success(launch(kernel_of(module, "calls_and_variables"), 2, 40, 0, (void *[]){&record, &(signed char){-1}}));
    assert_success(launch(kernel_of(module, "warps"), 8, 64, 0, NULL));
    assert_success(launch(kernel_of(module, "barriers"), 16, 96, 0, NULL));
    assert_success(launch(kernel_of(module, "spinning"), 2, 128, 0, NULL));
    assert_success(cuCtxSynchronize());

    unsigned counts[4] = {0};
    float sum = 0;
    CUdeviceptr buffers[] = {upload(counts, sizeof counts), upload(&sum, sizeof sum)};
    assert_success(cuLaunchKernel(kernel_of(module, "atomics"), 2, 3, 4, 5, 3, 2, 0, NULL,
                                  (void *[]){buffers, buffers + 1}, NULL));
    assert_success(cuMemcpyDtoH(counts, buffers[0], sizeof counts));
    assert_success(cuMemcpyDtoH(&sum, buffers[1], sizeof sum));
    const unsigned expected[] = {720, 321124, 720 % 7, 9};
    assert_memory_equal(counts, expected, sizeof counts);
    assert_true(sum == 360);
}

static void language_features_work_on_sm_90(void **state) {
    (void)state;
    check_features("-lineinfo");
}

static void language_features_work_on_sm_80(void **state) {
    (void)state;
    setenv("CUDA_STAND_IN_ARCH", "80", 1);
    check_features("--use_fast_math");
}

static void events_time_a_waiting_kernel(void **state) {
    (void)state;
    open_device();
    CUfunction kernel = kernel_of(load("features.cu", NULL), "wait_for");
    CUevent start;
    CUevent end;
    float milliseconds;
    assert_success(cuEventCreate(&start, 0));
    assert_success(cuEventCreate(&end, 0));
    assert_success(cuEventRecord(start, NULL));
    assert_int_equal(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_INVALID_HANDLE);
    assert_success(launch(kernel, 1, 1, 0, (void *[]){&(long long){3000000}}));
    assert_success(cuEventRecord(end, NULL));
    assert_success(cuEventSynchronize(end));
    assert_success(cuEventElapsedTime(&milliseconds, start, end));
    assert_in_range((int)milliseconds, 3, 2000);
}

static int wrongly_reversed_blocks(CUfunction kernel, enum omission omission) {
    int values[8][256];
    for (int i = 0; i < 8 * 256; i++)
        values[i / 256][i % 256] = i;
    CUdeviceptr buffers[] = {upload(values, sizeof values), upload(NULL, sizeof values)};
    assert_success(launch(kernel, 8, 64, sizeof values[0], (void *[]){buffers, buffers + 1, &omission}));
    assert_success(cuMemcpyDtoH(values, buffers[1], sizeof values));
    int wrong_blocks = 0;
    for (int block = 0; block < 8; block++) {
        bool is_wrong = false;
        for (int i = 0; i < 256; i++)
            is_wrong |= values[block][i] != block * 256 + 255 - i;
        wrong_blocks += is_wrong;
    }
    return wrong_blocks;
}

static void a_missing_barrier_or_wait_gives_wrong_results(void **state) {
    (void)state;
    open_device();
    CUfunction kernel = kernel_of(load("exchange.cu", NULL), "reverse");
    assert_int_equal(wrongly_reversed_blocks(kernel, NOTHING), 0);
    assert_int_equal(wrongly_reversed_blocks(kernel, BARRIER), 8);
    assert_int_equal(wrongly_reversed_blocks(kernel, COPY_WAIT), 8);
}

static void blocks_of_a_cluster_share_memory_once_started(void **state) {
    (void)state;
    open_device();
    CUfunction kernel = kernel_of(load("exchange.cu", NULL), "sum_ranks");
    assert_success(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    int sums[48];
    CUdeviceptr out = upload(NULL, sizeof sums);
    static const int sizes[] = {1, 2, 3, 8, 16};
    for (const int *size = sizes; size < sizes + COUNT(sizes); size++) {
        assert_success(launch_clusters(kernel, COUNT(sums), 70, *size, (void *[]){&out, &(int){NOTHING}}));
        assert_success(cuMemcpyDtoH(sums, out, sizeof sums));
        for (int block = 0; block < (int)COUNT(sums); block++)
            assert_int_equal(sums[block], (block - block % *size) * *size + *size * (*size - 1) / 2);
    }
    assert_success(launch_clusters(kernel, 2, 32, 2, (void *[]){&out, &(int){BARRIER}}));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
}

static void blocks_meet_unfinished_predecessors(void **state) {
    (void)state;
    open_device();
    unsigned states[300] = {0};
    unsigned seen[2] = {0};
    CUdeviceptr buffers[] = {upload(states, sizeof states), upload(seen, sizeof seen)};
    CUfunction kernel = kernel_of(load("exchange.cu", NULL), "look_back");
    assert_success(launch(kernel, COUNT(states), 32, 0, (void *[]){buffers, buffers + 1}));
    assert_success(cuMemcpyDtoH(seen, buffers[1], sizeof seen));
    assert_true(seen[0] > 0 && seen[1] > 0);
}

const struct CMUnitTest kernel_tests[] = {
    cmocka_unit_test(math_library_agrees_with_the_hosts),
    cmocka_unit_test(language_features_work_on_sm_90),
    cmocka_unit_test(language_features_work_on_sm_80),
    cmocka_unit_test(events_time_a_waiting_kernel),
    cmocka_unit_test(a_missing_barrier_or_wait_gives_wrong_results),
    cmocka_unit_test(blocks_of_a_cluster_share_memory_once_started),
    cmocka_unit_test(blocks_meet_unfinished_predecessors),
    {0},
};
