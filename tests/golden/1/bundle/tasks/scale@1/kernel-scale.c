#line 1 "scale.c"
void scale(float alpha, const float *x, float *y, long n) {
    for (int pass = 0; pass < PASSES; pass++) {
        for (long i = 0; i < n; i++)
            y[i] = alpha * x[i];
        __asm__ volatile("" ::: "memory");
    }
}
