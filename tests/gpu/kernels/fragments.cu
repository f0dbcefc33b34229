// Products of one warp with mma.sync: a[16, 16] @ b[16, 8] in f16 and bf16, and p[16, 8] @ q[8, 8] in TF32.
// Only 13 rows of `a` exist, and cp.async fills the rest with zeros.
#define MMA(shape_and_types, d, a, b)                                                                              \
    asm("mma.sync.aligned." shape_and_types ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                           \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

__device__ void copy(unsigned to, const int4 *from, bool exists) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(exists ? 16 : 0) : "memory");
}

__device__ void load_halves(const int4 *a, const int4 *b, unsigned (&left)[4], unsigned (&right)[2]) {
    __shared__ int4 rows[48];
    const unsigned lane = threadIdx.x, at = __cvta_generic_to_shared(rows);
    __syncwarp();
    copy(at + 16 * lane, a + min(lane, 25u), lane < 26);
    if (lane < 16)
        copy(at + 512 + 16 * lane, b + lane, true);
    asm volatile("cp.async.commit_group; cp.async.wait_group 0;" ::: "memory");
    __syncwarp();
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(left[0]), "=r"(left[1]), "=r"(left[2]), "=r"(left[3])
                 : "r"(at + lane % 16 * 32 + lane / 16 * 16)
                 : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(right[0]), "=r"(right[1])
                 : "r"(at + 512 + lane % 16 * 16)
                 : "memory");
}

__device__ unsigned to_tf32(float value) {
    unsigned bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

__device__ void store(float *to, const float (&d)[4], int rows) {
    for (int i = 0; i < 4; i++)
        if (threadIdx.x / 4 + i / 2 * 8 < rows)
            to[(threadIdx.x / 4 + i / 2 * 8) * 8 + threadIdx.x % 4 * 2 + i % 2] = d[i];
}

// `sum` is that of the two 16-bit products.
extern "C" __global__ void fragments(const int4 *a, const int4 *b, const int4 *a_bf16, const int4 *b_bf16,
                                     const float *p, const float *q, float *sum, float *pq) {
    unsigned left[4], right[2];
    float d[4] = {}, e[4] = {};
    load_halves(a, b, left, right);
    MMA("m16n8k16.row.col.f32.f16.f16", d, left, right);
    load_halves(a_bf16, b_bf16, left, right);
    MMA("m16n8k16.row.col.f32.bf16.bf16", d, left, right);
    // A sum of the last row, which is zero only if its elements were.
    const float below = __shfl_sync(~0u, d[3], 31);
    for (int i = 0; i < 4; i++)
        d[i] += below;
    store(sum, d, 13);

    const int group = threadIdx.x / 4, word = threadIdx.x % 4;
    for (int i = 0; i < 4; i++)
        left[i] = to_tf32(p[(group + i % 2 * 8) * 8 + word + i / 2 * 4]);
    for (int i = 0; i < 2; i++)
        right[i] = to_tf32(q[(word + 4 * i) * 8 + group]);
    MMA("m16n8k8.row.col.f32.tf32.tf32", e, left, right);
    store(pq, e, 16);
}
