// The parts of timing on the CPU that Python would blur, and the calls of OpenBLAS.
#include <omp.h>
#include <stddef.h>
#include <stdint.h>

typedef int Call(void *const *arguments);

// Each set has `width` arguments, and the first is not timed. Returns the seconds of the others, or -1.
double time_calls(Call *call, void *const *arguments, int width, int sets) {
    int failed = call(arguments);
    const double start = omp_get_wtime();
    for (int set = 1; set < sets; set++)
        failed |= call(arguments + set * width);
    return failed ? -1 : omp_get_wtime() - start;
}

// On every thread, since each core has caches of its own.
uint64_t flush(const uint64_t *words, size_t count) {
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (size_t i = 0; i < count; i += 8)
        sum += words[i];
    return sum;
}

enum { ROW_MAJOR = 101, STRAIGHT = 111, TURNED = 112 };
enum { AS_MATRICES, AS_VECTORS, BATCH_OVER_THREADS };

typedef struct {
    void (*sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
    void (*sgemv)(int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
    int way, a_turned, b_turned, batch, m, n, k;
} Product;

static void multiply(const Product *p, void *const *arguments, size_t item) {
    const float *a = (const float *)arguments[1] + item * p->m * p->k;
    const float *b = (const float *)arguments[2] + item * p->n * p->k;
    float *c = (float *)arguments[3] + item * p->m * p->n;
    const int a_width = p->a_turned ? p->m : p->k, b_width = p->b_turned ? p->k : p->n;
    if (p->way != AS_VECTORS)
        p->sgemm(ROW_MAJOR, p->a_turned ? TURNED : STRAIGHT, p->b_turned ? TURNED : STRAIGHT, p->m, p->n, p->k, 1, a,
                 a_width, b, b_width, 0, c, p->n);
    else if (p->m == 1)
        p->sgemv(ROW_MAJOR, p->b_turned ? STRAIGHT : TURNED, p->b_turned ? p->n : p->k, b_width, 1, b, b_width, a, 1, 0,
                 c, 1);
    else
        p->sgemv(ROW_MAJOR, p->a_turned ? TURNED : STRAIGHT, p->a_turned ? p->k : p->m, a_width, 1, a, a_width, b, 1, 0,
                 c, 1);
}

// The arguments are a Product and its three matrices.
int call_blas(void *const *arguments) {
    const Product *p = arguments[0];
    if (p->way == BATCH_OVER_THREADS) {
#pragma omp parallel for
        for (int item = 0; item < p->batch; item++)
            multiply(p, arguments, (size_t)item);
    } else {
        for (int item = 0; item < p->batch; item++)
            multiply(p, arguments, (size_t)item);
    }
    return 0;
}

// For openblas_set_threads_callback_function: its jobs wait for each other, so each needs a thread.
void run_on_openmp(int wait, void (*run)(int, void *, int), int count, size_t job_bytes, void *jobs, int more) {
    (void)wait;
#pragma omp parallel for num_threads(count)
    for (int i = 0; i < count; i++)
        run(i, (char *)jobs + i * job_bytes, more);
}
