// Kernels in which threads pass values to each other, and which can be told to leave out a step.
enum Omission { NOTHING, BARRIER, COPY_WAIT };

// Reverses each block's 256 values.
extern "C" __global__ void __launch_bounds__(64) reverse(const int4 *in, int *out, Omission omission) {
    extern __shared__ int4 tile[];
    const unsigned target = __cvta_generic_to_shared(tile + threadIdx.x);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target), "l"(in + blockIdx.x * 64 + threadIdx.x));
    asm volatile("cp.async.commit_group;");
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    if (omission != COPY_WAIT)
        asm volatile("cp.async.wait_group 0;" ::: "memory");
    if (omission != BARRIER)
        __syncthreads();
    for (int i = threadIdx.x; i < 256; i += 64)
        out[blockIdx.x * 256 + i] = ((int *)tile)[255 - i];
}

#if __CUDA_ARCH__ >= 900
__device__ void cluster_sync() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Each block writes the sum of the indexes of the blocks in its cluster.
extern "C" __global__ void sum_ranks(int *out, Omission omission) {
    __shared__ int indexes[16];
    if (omission != BARRIER)
        cluster_sync();
    if (threadIdx.x < __clusterSizeInBlocks()) {
        unsigned slot = __cvta_generic_to_shared(&indexes[__clusterRelativeBlockRank()]);
        asm volatile("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(slot) : "r"(threadIdx.x));
        asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(slot), "r"(blockIdx.x) : "memory");
    }
    cluster_sync();
    const int *first_block = (const int *)__cluster_map_shared_rank(indexes, 0);
    int sum = 0;
    for (int i = 0; i < __clusterSizeInBlocks(); i++)
        sum += i % 2 ? indexes[i] : first_block[i];
    out[blockIdx.x] = sum;
    cluster_sync();
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) in_pairs() {
    assert(__clusterIdx().x == blockIdx.x / 2 && __clusterRelativeBlockIdx().x == blockIdx.x % 2);
}
#endif

// Each block counts those before it, as a scan with look-back does: 32 at a time, back to one that has its count.
// A state is 1 once its block has started, and later 2 above that count. `seen` counts waits, and looks past 32.
extern "C" __global__ void look_back(volatile unsigned *states, unsigned *seen) {
    if (threadIdx.x == 0)
        states[blockIdx.x] = 1;
    unsigned before = 0;
    for (int block = (int)blockIdx.x - 1 - threadIdx.x;; block -= 32) {
        unsigned state;
        while (__any_sync(~0u, !(state = block < 0 ? 2 : states[block])))
            if (threadIdx.x == 0)
                atomicAdd(seen, 1);
        const unsigned done = __ballot_sync(~0u, state > 1);
        const bool counts = block >= 0 && (!done || threadIdx.x < __ffs(done));
        before += __reduce_add_sync(~0u, counts ? max(state - 1, 1u) : 0);
        if (done)
            break;
        if (threadIdx.x == 0)
            atomicAdd(seen + 1, 1);
    }
    assert(before == blockIdx.x);
    if (threadIdx.x == 0)
        states[blockIdx.x] = before + 2;
}
