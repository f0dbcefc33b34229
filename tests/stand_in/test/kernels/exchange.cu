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

// Each block counts those before it, as a scan with look-back does: 1 says that a block has started, and more is 2
// above the count before it. `seen` gets how often a block had to wait, and the farthest look.
extern "C" __global__ void look_back(volatile unsigned *states, unsigned *seen) {
    states[blockIdx.x] = 1;
    unsigned before = 0, steps = 0, state = 1;
    for (; state == 1 && steps < blockIdx.x; before += state == 1 ? 1 : state - 1) {
        for (steps++; !(state = states[blockIdx.x - steps]);)
            atomicAdd(seen, 1);
    }
    assert(before == blockIdx.x);
    states[blockIdx.x] = before + 2;
    atomicMax(seen + 1, steps);
}
