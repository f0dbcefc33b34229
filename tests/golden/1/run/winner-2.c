/* hone
entry: scale
args: alpha, x, y, n
params:
  PASSES: [1]
constraints: []
*/
#ifndef PASSES
#define PASSES 1
#endif

void scale(float alpha, const float *x, float *y, long n) {
    for (int pass = 0; pass < PASSES; pass++) {
        for (long i = 0; i < n; i++)
            y[i] = alpha * x[i];
        __asm__ volatile("" ::: "memory");
    }
}
