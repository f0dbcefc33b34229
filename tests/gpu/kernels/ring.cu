// C[M,N] = A[M,K] * B on Hopper: one warpgroup feeds a ring of stages by TMA, and two multiply with wgmma.
// It is cut down from a kernel that gave right answers on an H100, and keeps that kernel's layouts and waits: do not
// change them to suit the stand-in.
// Macros: M, N, K; TF32 (0 for bf16); B_KN (1 where B is [K,N], bf16 only); CLUSTER (1, or 2 that share B).
#define BN 128
#define STAGES 2
#define BM 128
#define BK (TF32 ? 32 : 64)
#define STORE_COLS (TF32 ? 32 : 64)
#define A_BYTES (BM * 128)
#define STAGE_BYTES (A_BYTES + BN * 128)
#define K_STEPS ((K + BK - 1) / BK)
#define TILES_M ((M + BM * CLUSTER - 1) / (BM * CLUSTER))
#define TILES_N ((N + BN - 1) / BN)

struct __align__(64) TensorMap {
    char opaque[128];
};

#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define ACC4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define ACC16(i) ACC4(i), ACC4(i + 4), ACC4(i + 8), ACC4(i + 12)
#define ACC32(i) ACC16(i), ACC16(i + 16)
#define REGS                                                                           \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "           \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#if TF32
#define SHAPE "m64n" TEXT(BN) "k8.f32.tf32.tf32"
#define TRANSPOSE ""
#else
#define SHAPE "m64n" TEXT(BN) "k16.f32.bf16.bf16"
#define TRANSPOSE ", 0, " TEXT(B_KN)
#endif

__device__ inline void multiply(float (&d)[BN / 2], unsigned long long a, unsigned long long b, int keep) {
    asm volatile("{.reg .pred p; setp.ne.b32 p, %66, 0; wgmma.mma_async.sync.aligned." SHAPE " {" REGS
                 "}, %64, %65, p, 1, 1" TRANSPOSE ";}"
                 : ACC32(0), ACC32(32)
                 : "l"(a), "l"(b), "r"(keep));
}

// Eight-row groups lie 1024 bytes apart; the 64-column boxes of an N-major operand, 8192.
__device__ inline unsigned long long descriptor(unsigned at) {
    return (at & 0x3ffff) >> 4 | (8192ull >> 4) << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

// Traps rather than hangs where a barrier is never completed.
__device__ inline void wait(unsigned barrier, unsigned parity) {
    for (unsigned done, tries = 0;; tries++) {
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done)
                     : "r"(barrier), "r"(parity)
                     : "memory");
        if (done)
            return;
        if (tries > 1 << 20)
            __trap();
    }
}

__device__ inline void load(unsigned to, const TensorMap &map, int x, int y, unsigned barrier, bool to_both) {
    if (to_both)
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
                     "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                     "l"(&map), "r"(x), "r"(y), "r"(barrier), "h"((unsigned short)3)
                     : "memory");
    else
        asm volatile(
            "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::
                "r"(to),
            "l"(&map), "r"(x), "r"(y), "r"(barrier)
            : "memory");
}

// Tells every producer of the cluster that this warpgroup has finished with a stage.
__device__ inline void release(unsigned barrier, int thread) {
    if (thread >= CLUSTER)
        return;
    if (CLUSTER > 1)
        asm volatile(
            "{.reg .b32 far; mapa.shared::cluster.u32 far, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [far];}" ::
                "r"(barrier),
            "r"(thread)
            : "memory");
    else
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void sync_cluster() {
    if (CLUSTER > 1)
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    else
        __syncthreads();
}

__device__ inline int2 corner(int tile) {
    return {tile % TILES_N * BN, (int)(tile / TILES_N * CLUSTER + blockIdx.x % CLUSTER) * BM};
}

extern "C" __global__ void __launch_bounds__(384, 1)
#if CLUSTER > 1
    __cluster_dims__(CLUSTER, 1, 1)
#endif
        matmul(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
               const __grid_constant__ TensorMap c) {
    extern __shared__ char dynamic[];
    __shared__ unsigned long long barriers[2 * STAGES];
    const unsigned ring = ((unsigned)__cvta_generic_to_shared(dynamic) + 1023) & ~1023u;
    const unsigned full = __cvta_generic_to_shared(barriers), empty = full + 8 * STAGES;
    const int group = threadIdx.x / 128, thread = threadIdx.x % 128, rank = blockIdx.x % CLUSTER;
    if (threadIdx.x == 0) {
        for (int s = 0; s < STAGES; s++) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full + 8 * s));
            asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(empty + 8 * s), "r"(2 * CLUSTER));
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    sync_cluster();

    unsigned stage = 0, parity = 0;
    if (group == 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (thread == 0)
            for (int tile = blockIdx.x / CLUSTER; tile < TILES_M * TILES_N; tile += gridDim.x / CLUSTER) {
                const int2 at = corner(tile);
                for (int k = 0; k < K_STEPS; k++) {
                    const unsigned to = ring + stage * STAGE_BYTES, barrier = full + 8 * stage;
                    const int share = rank * (BN / CLUSTER);
                    wait(empty + 8 * stage, parity ^ 1);
                    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                                 "r"(STAGE_BYTES)
                                 : "memory");
                    load(to, a, k * BK, at.y, barrier, false);
                    if (B_KN)
                        for (int n = 0; n < BN / CLUSTER; n += 64)
                            load(to + A_BYTES + (share + n) * 128, b, at.x + share + n, k * BK, barrier, CLUSTER > 1);
                    else
                        load(to + A_BYTES + share * 128, b, k * BK, at.x + share, barrier, CLUSTER > 1);
                    if (++stage == STAGES)
                        stage = 0, parity ^= 1;
                }
            }
        __syncwarp();
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        const int lane = thread % 32, warp = thread / 32;
        unsigned buffer = 0;
        float d[BN / 2];
        for (int tile = blockIdx.x / CLUSTER; tile < TILES_M * TILES_N; tile += gridDim.x / CLUSTER) {
            const int2 at = corner(tile);
            unsigned previous = 0;
#pragma unroll 1
            for (int k = 0; k < K_STEPS; k++) {
                const unsigned from = ring + stage * STAGE_BYTES;
                wait(full + 8 * stage, parity);
                asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
                for (int i = 0; i < 4; i++)
                    multiply(d, descriptor(from + (group - 1) * 8192 + i * 32),
                             descriptor(from + A_BYTES + i * (B_KN ? 2048 : 32)), k | i);
                asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
                if (k)
                    release(empty + 8 * previous, thread);
                previous = stage;
                if (++stage == STAGES)
                    stage = 0, parity ^= 1;
            }
            asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
            for (int i = 0; i < BN / 2; i++)
                asm volatile("" : "+f"(d[i])::"memory");
            release(empty + 8 * previous, thread);

            // d[4j], d[4j+1]: row 16 * warp + lane / 4, columns 8j + 2 * (lane % 4); d[4j+2], d[4j+3]: 8 rows down.
#pragma unroll
            for (int n = 0; n < BN; n += STORE_COLS, buffer ^= 1) {
                const unsigned staging = ring + STAGES * STAGE_BYTES + (group - 1) * 16384 + buffer * 8192;
                if (thread == 0)
                    asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
                asm volatile("bar.sync %0, 128;" ::"r"(group) : "memory");
#pragma unroll
                for (int i = 0; i < 4; i++) {
#if TF32
#pragma unroll
                    for (int down = 0; down < 2; down++) {
                        const int row = warp * 16 + down * 8 + lane / 4, e = n / 2 + 4 * i + 2 * down;
                        asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(
                                         staging + row * 128 + ((2 * i + lane % 4 / 2) ^ row % 8) * 16 + lane % 2 * 8),
                                     "f"(d[e]), "f"(d[e + 1])
                                     : "memory");
                    }
#else
                    unsigned packed[4];
#pragma unroll
                    for (int j = 0; j < 4; j++) {
                        const float x = d[n / 2 + 8 * i + 2 * j], y = d[n / 2 + 8 * i + 2 * j + 1];
                        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(packed[j]) : "f"(y), "f"(x));
                    }
                    const int row = warp * 16 + lane % 16;
                    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                                     staging + row * 128 + ((2 * i + lane / 16) ^ row % 8) * 16),
                                 "r"(packed[0]), "r"(packed[1]), "r"(packed[2]), "r"(packed[3])
                                 : "memory");
#endif
                }
                asm volatile("fence.proxy.async.shared::cta; bar.sync %0, 128;" ::"r"(group) : "memory");
                if (thread == 0)
                    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; "
                                 "cp.async.bulk.commit_group;" ::"l"(&c),
                                 "r"(at.x + n), "r"(at.y + (group - 1) * 64), "r"(staging)
                                 : "memory");
            }
        }
        if (thread == 0)
            asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
        __syncwarp();
    }
    // No block may leave while its neighbour can still arrive on its barriers.
    sync_cluster();
}
