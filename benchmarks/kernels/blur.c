// A 5 by 5 weighted blur of an image that has a border of two.
#include <omp.h>

void blur(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
#pragma omp parallel for schedule(static, CHUNK)
    for (int row = 0; row < n; row += TILE_M)
        for (int column = 0; column < n; column += TILE_N)
            for (int i = row; i < row + TILE_M; i++)
                for (int j = column; j < column + TILE_N; j++) {
                    float sum = 0;
                    for (int y = 0; y < 5; y++)
                        for (int x = 0; x < 5; x++)
                            sum += a[(i + y) * (n + 4) + j + x] * b[5 * y + x];
                    c[i * n + j] = sum;
                }
}

// Kernel Tuner has a C function time itself.
#ifdef kernel_tuner
float timed_blur(const float *a, const float *b, float *c, int n) {
    const double start = omp_get_wtime();
    blur(a, b, c, n);
    return (float)(1e3 * (omp_get_wtime() - start));
}
#endif
