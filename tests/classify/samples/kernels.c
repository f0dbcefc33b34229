#include <immintrin.h>
#include <math.h>

typedef float Eight __attribute__((vector_size(32)));

// expect strips 0000
void strips(float *y, const float *x, float alpha, int n) {
#pragma omp parallel for
    for (int start = 0; start < n; start += 4096)
        for (int i = start; i < start + 4096; i++)
            y[i] += alpha * x[i];
}

// expect steps 0000 TOGETHER=0
// expect steps 0100 TOGETHER=1
void steps(float *y, const float *x, const float *bias, int n) {
    for (int i = 0; i < n; i++)
        y[i] = TOGETHER ? tanhf(x[i] + bias[i]) : x[i] + bias[i];
    for (int i = 0; !TOGETHER && i < n; i++)
        y[i] = tanhf(y[i] * 2);
}

// expect with_remainder 1101
// expect with_remainder 1102 AHEAD=64
void with_remainder(float *y, const float *x, int n) {
    int i = 0;
    for (; i + 8 <= n; i += 8) {
#ifdef AHEAD
        __builtin_prefetch(x + i + AHEAD);
#endif
        _mm256_storeu_ps(y + i, _mm256_sqrt_ps(_mm256_add_ps(_mm256_loadu_ps(x + i), _mm256_loadu_ps(y + i))));
    }
    for (; i < n; i++)
        y[i] = sqrtf(x[i] + y[i]);
}

// expect stencil 0000
void stencil(float *y, const float *x, const float *w, int n) {
    for (int row = 1; row < n - 1; row++)
        for (int column = 1; column < n - 1; column++) {
            float total = 0;
            for (int r = row - 1; r <= row + 1; r++)
                for (int c = column - 1; c <= column + 1; c++)
                    total += x[r * n + c] * w[(r - row + 1) * 3 + c - column + 1];
            y[row * n + column] = total;
        }
}

// expect variance 0200
void variance(float *out, const float *x, int n) {
    float mean = 0, spread = 0;
    for (int i = 0; i < n; i++) {
        const float distance = x[i] - mean;
        mean += distance / (float)(i + 1);
        spread += distance * (x[i] - mean);
    }
    *out = spread;
}

// expect compensated 0000
void compensated(float *out, const float *x, int n) {
    float total = 0, lost = 0;
    for (int i = 0; i < n; i++) {
        const float term = x[i] - lost, next = total + term;
        lost = next - total - term;
        total = next;
    }
    *out = total;
}

// expect prefix 0200
void prefix(float *y, const float *x, int n) {
    float total = 0;
    for (int i = 0; i < n; i++) {
        total += x[i];
        y[i] = total;
    }
}

// expect inner 0001 THREADS=1 FOLD=0
// expect inner 0011 THREADS=4 FOLD=0
// expect inner 0021 THREADS=1 FOLD=1
// expect inner 0031 THREADS=4 FOLD=1
void inner(float *out, const float *x, int n) {
    float total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(THREADS)
    for (int i = 0; i < n; i++) {
        Eight v = (Eight){1, 2, 3, 4, 5, 6, 7, 8} * x[i];
        if (FOLD)
            v += __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3);
        total += v[0];
    }
    *out = total;
}

// expect naive 0000
void naive(float *c, const float *a, const float *b, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i * n + j] = 0;
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
}

// expect blocked 2300
void blocked(float *c, const float *a, const float *b, int n) {
    for (int top = 0; top < n; top += 64)
        for (int first = 0; first < n; first += 64)
            for (int i = top; i < (top + 64 < n ? top + 64 : n); i++)
                for (int k = first; k < first + 64; k++)
                    for (int j = 0; j < n; j++)
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// expect numbered_tiles 2300
void numbered_tiles(float *c, const float *a, const float *b, int n) {
    for (int down = 0; down < n / 32; down++)
        for (int deep = 0; deep < n / 32; deep++)
            for (int i = 0; i < 32; i++)
                for (int k = 0; k < 32; k++)
                    for (int j = 0; j < n; j++)
                        c[(down * 32 + i) * n + j] +=
                            a[(down * 32 + i) * n + deep * 32 + k] * b[(deep * 32 + k) * n + j];
}

// expect reordered 0000
void reordered(float *c, const float *a, const float *b) {
    for (int i = 0; i < 64; i++)
        for (int k = 0; k < 64; k++)
            for (int j = 0; j < 64; j++)
                c[i * 64 + j] += a[i * 64 + k] * b[k * 64 + j];
}

// expect moments 0200
void moments(float *out, const float *x, int n) {
    float total = 0, squares = 0;
    for (int i = 0; i < n; i++)
        total += x[i], squares += x[i] * x[i];
    *out = squares - total * total / (float)n;
}

// expect clipped 0100
void clipped(float *y, const float *x) {
    float v = *x + *y;
    if (v < 0)
        v = 0;
    *y = v;
}

// expect transpose 2000
void transpose(float *b, const float *a, int n) {
    for (int top = 0; top < n; top += 32)
        for (int left = 0; left < n; left += 32)
            for (int i = 0; i < 32; i++)
                for (int j = 0; j < 32; j++)
                    b[(left + j) * n + top + i] = a[(top + i) * n + left + j];
}

// expect two_by_two 3301
void two_by_two(Eight *c, const float *a, const Eight *b, int n) {
    Eight c00 = {0}, c01 = {0}, c10 = {0}, c11 = {0};
    for (int k = 0; k < n; k++) {
        c00 += a[k] * b[2 * k], c01 += a[k] * b[2 * k + 1];
        c10 += a[n + k] * b[2 * k], c11 += a[n + k] * b[2 * k + 1];
    }
    c[0] = c00, c[1] = c01, c[2] = c10, c[3] = c11;
}

// expect unrolled 0000
void unrolled(float *out, const float *x, const float *y, int n) {
    float total[4] = {0};
    for (int i = 0; i < n; i += 4)
        for (int k = 0; k < 4; k++)
            total[k] += x[i + k] * y[i + k];
    *out = total[0] + total[1] + total[2] + total[3];
}

// expect tiles 0303
void tiles(void) {
    __asm__ volatile("tdpbf16ps %%tmm2, %%tmm1, %%tmm0" ::);
}
