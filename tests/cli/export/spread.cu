// clang-format off
/* hone
launches:
  - {entry: turn, args: "x, turned, i32(n)", grid: 1, block: n, shared: 200 * n}
  - {entry: finish, args: "tensor_map(turned, box=(1, 4), shape=(n // 4, 4)), y, f32(1 / n), i32(half - -n % 4), i32(n)", grid: n // 4, block: 4}
scratch:
  first: u8[n - 1 if 4 < n <= 64 else 3]
  turned: {type: "f32[n]", zeroed: true}
*/
// clang-format on
struct __align__(64) TensorMap {
    char opaque[128];
};

__global__ void turn(const float *x, float *turned, int n) {
    extern __shared__ float staged[];
    staged[50 * threadIdx.x] = x[n - 1 - threadIdx.x];
    turned[threadIdx.x] += staged[50 * threadIdx.x];
}

__global__ void finish(const __grid_constant__ TensorMap turned, float *y, float factor, int more, int) {
    __shared__ __align__(128) float box[4];
    __shared__ unsigned long long arrival;
    const unsigned barrier = __cvta_generic_to_shared(&arrival), to = __cvta_generic_to_shared(box);
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                     "fence.proxy.async;"
                     "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 16;"
                     "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%1], [%2, {%3, %4}], [%0];" ::"r"(barrier),
                     "r"(to), "l"(&turned), "r"(0), "r"(blockIdx.x)
                     : "memory");
    __syncthreads();
    for (unsigned done = 0; !done;)
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done)
                     : "r"(barrier)
                     : "memory");
    y[4 * blockIdx.x + threadIdx.x] += factor * box[threadIdx.x] + more;
}
