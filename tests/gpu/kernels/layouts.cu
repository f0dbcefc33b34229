// Three 64x64x64 products in f16, which between them use every way that wgmma can find an operand.
// A map brings its matrix as slabs of 64 rows, each row as wide as the swizzle's span (16 bytes for none).
struct __align__(64) TensorMap {
    char opaque[128];
};
typedef unsigned long long Descriptor;

#define ACC4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS ACC4(0), ACC4(4), ACC4(8), ACC4(12), ACC4(16), ACC4(20), ACC4(24), ACC4(28)
#define WGMMA                                                                 \
    "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "                     \
    "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "

__device__ Descriptor describe(unsigned at, unsigned leading, unsigned stride, unsigned span) {
    const Descriptor mode = span == 128 ? 1 : span == 64 ? 2 : span == 32 ? 3 : 0;
    return (at & 0x3ffff) >> 4 | leading >> 4 << 16 | (Descriptor)stride >> 4 << 32 | mode << 62;
}

__device__ Descriptor k_along_rows(unsigned tile, unsigned k, unsigned span) {
    return describe(tile + 2 * k / span * 64 * span + 2 * k % span, 64 * span, 8 * span, span);
}

__device__ Descriptor k_down_columns(unsigned tile, unsigned k, unsigned span) {
    return span == 16 ? describe(tile + k * span, 8 * span, 64 * span, span)
                      : describe(tile + k * span, 64 * span, 8 * span, span);
}

__device__ void load(unsigned to, const TensorMap &map, unsigned barrier) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%3, %3, "
                 "%3}], [%2];" ::"r"(to),
                 "l"(&map), "r"(barrier), "r"(0)
                 : "memory");
}

// Block 0 gives a @ b.T, block 1 a.T @ b, and block 2 -a @ b with `a` in registers.
extern "C" __global__ void __launch_bounds__(128)
    layouts(const __grid_constant__ TensorMap map_a, const __grid_constant__ TensorMap map_b,
            const unsigned *words_of_a, float *c, unsigned span) {
    __shared__ __align__(1024) char tiles[2 * 8192];
    __shared__ unsigned long long landed;
    const unsigned a = __cvta_generic_to_shared(tiles), b = a + 8192, barrier = __cvta_generic_to_shared(&landed);
    const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, word = threadIdx.x % 4;
    unsigned elected, done;
    asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
    if (elected && threadIdx.x < 32) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 16384;" ::"r"(barrier) : "memory");
        load(a, map_a, barrier);
        load(b, map_b, barrier);
    }
    __syncthreads();
    do
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done)
                     : "r"(barrier)
                     : "memory");
    while (!done);

    float d[32] = {};
#pragma unroll 1
    for (int k = 0; k < 64; k += 16) {
        const unsigned *from = words_of_a + row * 32 + k / 2 + word;
        const unsigned own[] = {from[0], from[8 * 32], from[4], from[8 * 32 + 4]};
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        if (blockIdx.x == 0)
            asm volatile(WGMMA "%32, %33, 1, 1, 1, 0, 0;"
                         : SUMS
                         : "l"(k_along_rows(a, k, span)), "l"(k_along_rows(b, k, span)));
        else if (blockIdx.x == 1)
            asm volatile(WGMMA "%32, %33, 1, 1, 1, 1, 1;"
                         : SUMS
                         : "l"(k_down_columns(a, k, span)), "l"(k_down_columns(b, k, span)));
        else
            asm volatile(WGMMA "{%32, %33, %34, %35}, %36, 1, -1, 1, 1;"
                         : SUMS
                         : "r"(own[0]), "r"(own[1]), "r"(own[2]), "r"(own[3]), "l"(k_down_columns(b, k, span)));
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : SUMS ::"memory");
    }
#pragma unroll
    for (int i = 0; i < 32; i++)
        c[(blockIdx.x * 64 + row + i / 2 % 2 * 8) * 64 + i / 4 * 8 + 2 * word + i % 2] = d[i];
}
