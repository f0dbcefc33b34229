// clang-format off
/* hone
launches:
  - {entry: turn, args: "x, first, second, i32(n)", grid: 16, block: n // 16, cluster: 16, shared: 100000}
  - entry: finish
    args: first, tensor_map(second, box=(8, 32), swizzle=128, shape=(n // 32, 32), strides=(32, 1), offset=64), struct(new, y, 0.5)
    grid: 8, n // 256
    block: 32
symbols: {copy: x}
scratch:
  first: u8[3]
  second: {type: "f32[64 + n]", zeroed: true}
*/
// clang-format on
struct __align__(64) TensorMap {
    char opaque[128];
};

struct Terms {
    float factor, *y, more;
};

__constant__ float copy[1024];

__global__ void turn(const float *x, unsigned char *first, float *second, int n) {
    extern __shared__ float staged[];
    unsigned rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    const int i = rank * blockDim.x + threadIdx.x;
    staged[24000 + threadIdx.x] = i % 2 ? x[n - 1 - i] : copy[n - 1 - i];
    second[64 + i] += staged[24000 + threadIdx.x];
    first[2] = 1;
}

// Each block fetches a box of eight rows, and uses one.
__global__ void finish(const unsigned char *first, const __grid_constant__ TensorMap second, Terms terms) {
    __shared__ __align__(1024) float box[8][32];
    __shared__ unsigned long long arrival;
    const unsigned barrier = __cvta_generic_to_shared(&arrival), to = __cvta_generic_to_shared(box);
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                     "fence.proxy.async;"
                     "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 1024;"
                     "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%1], [%2, {%3, %4}], [%0];" ::"r"(barrier),
                     "r"(to), "l"(&second), "r"(0), "r"(8 * blockIdx.y)
                     : "memory");
    __syncthreads();
    for (unsigned done = 0; !done;)
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done)
                     : "r"(barrier)
                     : "memory");
    const float value = box[blockIdx.x][threadIdx.x ^ 4 * blockIdx.x];
    terms.y[(blockIdx.y * 8 + blockIdx.x) * 32 + threadIdx.x] += first[2] * (terms.factor * value + terms.more);
}
