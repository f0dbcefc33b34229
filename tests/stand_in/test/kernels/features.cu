// Kernels that check the language's features from inside. A wrong result fails an assertion.
struct Record {
    int count;
    double weight;
    char letters[3];
};

__device__ int table[4] = {1, 2, -3};
__device__ int *second = table + 1;
__constant__ float scales[2] = {1.5f, 2};
__shared__ int exchanged[96];

__device__ __noinline__ Record add_up_to(Record record, int last) {
    if (last > 0) {
        record = add_up_to(record, last - 1);
        record.count += last;
    }
    return record;
}

__device__ __noinline__ int read_anywhere(const int *pointer) {
    return *pointer;
}

__device__ __noinline__ int read_twice(const int *pointer) {
    return 2 * *pointer;
}

__device__ int (*readers[])(const int *) = {read_anywhere, read_twice};

extern "C" __global__ void calls_and_variables(const __grid_constant__ Record record, signed char minus_one) {
    const int i = threadIdx.x;
    assert(minus_one == -1 && record.letters[i % 3] == 'a' + i % 3);
    assert(*second == 2 && table[2 + i % 2] == (i % 2 ? 0 : -3) && scales[i % 2] == 1.5f + 0.5f * (i % 2));
    const Record sum = add_up_to(record, i);
    assert(sum.count == record.count + i * (i + 1) / 2 && sum.weight == record.weight && sum.letters[2] == 'c');

    int own[8];
    for (int j = 0; j < 8; j++)
        own[(i + j) % 8] = j;
    exchanged[i] = i;
    assert(read_anywhere(&own[i % 8]) == 0 && read_anywhere(&exchanged[i]) == i && read_anywhere(second) == 2);
    assert(read_anywhere(&record.count) == record.count && readers[i % 2](second) == 2 + 2 * (i % 2));
    assert(__isShared(exchanged) && __isGlobal(second) && !__isShared(second));
}

extern "C" __global__ void warps() {
    const unsigned lane = threadIdx.x % 32;
    assert(__shfl_sync(~0u, lane, 5, 8) == lane / 8 * 8 + 5);
    assert(__shfl_up_sync(~0u, lane, 3, 16) == (lane % 16 < 3 ? lane : lane - 3));
    assert(__shfl_down_sync(~0u, lane, 3, 16) == (lane % 16 > 12 ? lane : lane + 3));
    assert(__shfl_xor_sync(~0u, 0.1 * lane, 9) == 0.1 * (lane ^ 9));
    assert(__ballot_sync(~0u, lane % 2) == 0xaaaaaaaa && __any_sync(~0u, lane == 7) && !__all_sync(~0u, lane));
    assert(__reduce_add_sync(~0u, lane) == 496 && __reduce_min_sync(~0u, 3 - (int)lane) == -28);
    assert(__match_any_sync(~0u, lane / 16) == 0xffffu << (lane & 16));
    if (lane < 16)
        assert(__reduce_max_sync(0xffff, lane) == 15);
    else
        assert(__reduce_min_sync(0xffff0000, lane) == 16);
}

// For 96 threads.
extern "C" __global__ void barriers() {
    const int i = threadIdx.x;
    assert(__syncthreads_count(i % 3 == 0) == 32 && __syncthreads_or(i == 95) && !__syncthreads_and(i));
    if (i < 32) {
        exchanged[i] = 7 * i;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (i < 64) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        assert(exchanged[i - 32] == 7 * (i - 32));
    }
    __syncthreads();
    if (i >= 40)
        return;
    exchanged[i] = i;
    __syncthreads();
    assert(exchanged[39 - i] == 39 - i);
}

extern "C" __global__ void spinning() {
    __shared__ volatile unsigned turn;
    if (threadIdx.x == 0)
        turn = 0;
    __syncthreads();
    while (turn != threadIdx.x / 32)
        continue;
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        turn = turn + 1;
}

extern "C" __global__ void atomics(unsigned *count, float *sum) {
    atomicAdd(count, 1);
    atomicMax(count + 1, (blockIdx.z * 100 + blockIdx.y * 10 + blockIdx.x) * 1000 + threadIdx.z * 100 +
                             threadIdx.y * 10 + threadIdx.x);
    atomicInc(count + 2, 6);
    atomicCAS(count + 3, 0, 9);
    atomicAdd(sum, 0.5f);
}

extern "C" __global__ void wait_for(long long nanoseconds) {
    long long start, now;
    const long long first_tick = clock64();
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
    assert(clock64() - first_tick > nanoseconds);
}
