// clang-format off
/* hone
launches:
  - {entry: turn, args: "x, first, second, i32(n)", grid: 16, block: n // 16, cluster: 16, shared: 100000}
  - {entry: finish, args: "first, second, y, new, 0.5", grid: "2, n // 64", block: 32}
scratch:
  first: u8[3]
  second: {type: "f32[n]", zeroed: true}
*/
// clang-format on
__global__ void turn(const float *x, unsigned char *first, float *second, int n) {
    extern __shared__ float staged[];
    unsigned rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    const int i = rank * blockDim.x + threadIdx.x;
    staged[24000 + threadIdx.x] = x[n - 1 - i];
    second[i] += staged[24000 + threadIdx.x];
    first[2] = 1;
}

__global__ void finish(const unsigned char *first, const float *second, float *y, float factor, float more) {
    const int i = (blockIdx.y * 2 + blockIdx.x) * 32 + threadIdx.x;
    y[i] += first[2] * (factor * second[i] + more);
}
