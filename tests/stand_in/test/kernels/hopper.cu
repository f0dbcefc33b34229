// Kernels whose exact bytes show what Hopper's copies do.
struct __align__(64) TensorMap {
    char opaque[128];
};

// Brings a box of 64 bytes from (x, y), gives it to `out` with a plain bulk copy, and stores it to `to` at (0, 0).
extern "C" __global__ void move_box(const __grid_constant__ TensorMap from, const __grid_constant__ TensorMap to,
                                    float *out, int x, int y) {
    __shared__ __align__(128) float box[16];
    __shared__ unsigned long long landed;
    const unsigned at = __cvta_generic_to_shared(box), barrier = __cvta_generic_to_shared(&landed);
    unsigned long long token;
    unsigned done;
    asm volatile("mbarrier.init.b64 [%0], 2;" ::"l"(&landed) : "memory");
    asm volatile("mbarrier.expect_tx.shared.b64 [%0], 64;" ::"r"(barrier) : "memory");
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
            at),
        "l"(&from), "r"(x), "r"(y), "r"(barrier)
        : "memory");
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1], 2;" : "=l"(token) : "r"(barrier) : "memory");
    assert(!(fabsf(box[0]) < 1e20f));
    do
        asm volatile("{.reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done)
                     : "r"(barrier), "l"(token)
                     : "memory");
    while (!done);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 64;" ::"l"(out), "r"(at) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %1}], [%2];" ::"l"(&to), "r"(0),
                 "r"(at)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

// Lane 4g + t holds elements 2t and 2t + 1 of row g, and each element is its own index.
extern "C" __global__ void transpose() {
    __shared__ __align__(16) unsigned short matrix[64];
    const unsigned lane = threadIdx.x, row = __cvta_generic_to_shared(matrix + lane % 8 * 8);
    const unsigned own = 2 * lane | (2 * lane + 1) << 16;
    unsigned back;
    asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"r"(row), "r"(own) : "memory");
    __syncwarp();
    assert(matrix[lane] == lane % 8 * 8 + lane / 8);
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(back) : "r"(row) : "memory");
    assert(back == own);
}

// Every element of both operands is 1.
extern "C" __global__ void look_too_early() {
    __shared__ __align__(128) unsigned ones[32];
    ones[threadIdx.x % 32] = 0x3c003c00;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    const unsigned long long everywhere = __cvta_generic_to_shared(ones) >> 4;
    float d[4] = {1, 2, 3, 4};
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, "
                 "%4, 1, 1, 1, 0, 0;"
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "l"(everywhere)
                 : "memory");
    assert(isnan(d[0]) && isnan(d[3]));
    asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
    assert(d[0] == 17 && d[3] == 20);
}
