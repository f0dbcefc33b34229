#include <stddef.h>

// y = alpha * x + y, in runs of CHUNK elements.
void saxpy(float *y, const float *x, float alpha, size_t n) {
#pragma omp parallel for schedule(static, 1) if (PARALLEL)
    for (size_t start = 0; start < n; start += CHUNK) {
        const size_t end = start + CHUNK < n ? start + CHUNK : n;
        for (size_t i = start; i < end; i++)
            y[i] += alpha * x[i];
    }
}
