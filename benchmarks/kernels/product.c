// A tiled product of square matrices.
#include <omp.h>

void product(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
#pragma omp parallel for
    for (int row = 0; row < n; row += TILE_M)
        for (int column = 0; column < n; column += TILE_N) {
            float sums[TILE_M][TILE_N] = {{0}};
            for (int first = 0; first < n; first += UNROLL)
                for (int k = first; k < first + UNROLL; k++)
                    for (int i = 0; i < TILE_M; i++)
                        for (int j = 0; j < TILE_N; j++)
                            sums[i][j] += a[(row + i) * n + k] * b[k * n + column + j];
            for (int i = 0; i < TILE_M; i++)
                for (int j = 0; j < TILE_N; j++)
                    c[(row + i) * n + column + j] = sums[i][j];
        }
}

// Kernel Tuner has a C function time itself.
#ifdef kernel_tuner
float timed_product(const float *a, const float *b, float *c, int n) {
    const double start = omp_get_wtime();
    product(a, b, c, n);
    return (float)(1e3 * (omp_get_wtime() - start));
}
#endif
