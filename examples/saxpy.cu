// y = alpha * x + y. Each thread takes TILE elements, a block apart.
__global__ void saxpy(float *y, const float *x, float alpha, int n) {
    const long long first = (long long)blockIdx.x * BLOCK * TILE + threadIdx.x;
#pragma unroll
    for (int k = 0; k < TILE; k++) {
        const long long i = first + k * BLOCK;
        if (i < n)
            y[i] += alpha * x[i];
    }
}
