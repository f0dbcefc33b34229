// Each `expect` gives the entries, the levels of memory, compute, parallelism and simd, and any macros.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <mma.h>

#define WARP_SIZE 32
#define TILE 16
#define GLUE(a, b) a##b

// expect add 0000
__global__ void add(const float *x, const float *y, float *z, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        z[i] = x[i] + y[i];
}

__device__ float neighbour(float v) {
    return __shfl_xor_sync(~0u, v, 1);
}

__device__ float mma_sync(float v) {
    return v;
}

// expect boasts 0000
// __shared__ float4 tile; __syncthreads(); cp.async; wmma::mma_sync; online softmax
__global__ void boasts(const float *x, const float *table, float *y, int numBlocks) {
    const char *tiled = "mma.sync.aligned __shfl_down_sync(0, 0, 0)";
    const int shared_tile = blockIdx.x * WARP_SIZE + threadIdx.x;
    float coef[4], warp_reduce = 0;
    for (int k = 0; k < 4; k++)
        coef[k] = table[k];
    for (int k = 0; k < 4; k++)
        warp_reduce = warp_reduce * x[shared_tile] + coef[k];
    asm volatile("// mma.sync.aligned.m16n8k16\n/* cp.async.cg.shared.global */");
    if (shared_tile < numBlocks)
        y[shared_tile] = mma_sync(warp_reduce);
}

// expect bias_relu 1100
// expect add,bias_relu 1000
__global__ void bias_relu(const float *x, const float *bias, float *y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = reinterpret_cast<const float4 *>(x)[i];
    v.x = fmaxf(v.x + bias[0], 0.f);
    reinterpret_cast<float4 *>(y)[i] = v;
}

// expect softmax 0000 ONLINE=0
// expect softmax 0200 ONLINE=1
__global__ void softmax(const float *x, float *y, int n) {
    const float *row = x + (blockIdx.x * blockDim.x + threadIdx.x) * n;
    float top = -1e30f, total = 0;
    if (ONLINE) {
        for (int i = 0; i < n; i++) {
            const float higher = fmaxf(top, row[i]);
            total = total * expf(top - higher) + expf(row[i] - higher);
            top = higher;
        }
    } else {
        for (int i = 0; i < n; i++)
            top = fmaxf(top, row[i]);
        for (int i = 0; i < n; i++)
            total += expf(row[i] - top);
    }
    for (int i = 0; i < n; i++)
        y[row - x + i] = expf(row[i] - top) / total;
}

template <int WIDTH> __device__ float across(float v) {
    if constexpr (WIDTH > 1)
        for (int d = WIDTH / 2; d; d /= 2)
            v += GLUE(__shfl_, down_sync)(~0u, v, d);
    return v;
}

// expect sum 1000 WAY=0
// expect sum 2010 WAY=1
// expect sum 1020 WAY=2
// expect sum 2030 WAY=3
__global__ void sum(const float *x, float *out, int n) {
    __shared__ float slots[256];
    float own = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        own += x[i];
    own = across<(WAY & 2 ? WARP_SIZE : 1)>(own);
#if WAY == 1 || defined(NOWHERE)
    slots[threadIdx.x] = own;
    for (int d = 128; d; d /= 2) {
        __syncthreads();
        if (threadIdx.x < d)
            slots[threadIdx.x] += slots[threadIdx.x + d];
    }
    own = slots[0];
#elif WAY == 3
    slots[threadIdx.x / WARP_SIZE] = own;
    __syncthreads();
    own = across<8>(slots[threadIdx.x % 8]);
#endif
    atomicAdd(out, own);
}

struct alignas(16) Packed {
    float items[4];
    __device__ explicit Packed(int4 bits) {
        memcpy(items, &bits, sizeof bits);
    }
    __device__ float &operator[](int at) {
        return items[at];
    }
    __device__ float first() const {
        return items[0];
    }
};

using Fold = float (*)(float);
template <Fold FOLD> __device__ float apply(float v) {
    return FOLD(v);
}

// expect wrapped 1122
__global__ void wrapped(const float *x, float *y) {
    const Packed packed = Packed{__ldcs(reinterpret_cast<const int4 *>(x) + threadIdx.x)};
    if (y != nullptr)
        y[threadIdx.x] = tanhf(packed.first() * 2) + apply<neighbour>(1);
}

// expect matmul 0000
__global__ void matmul(const float *a, const float *b, float *c, int n) {
    const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float total = 0;
    for (int k = 0; k < n; k++)
        total += a[row * n + k] * b[k * n + column];
    c[row * n + column] = 2 * total + 3 * c[row * n + column];
}

// expect tiled 2310 EACH=1
// expect tiled 3310 EACH=4
__global__ void tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float left[TILE * EACH][TILE], right[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    float total[EACH] = {0};
    for (int first = 0; first < n; first += TILE) {
        for (int r = 0; r < EACH; r++)
            left[y * EACH + r][x] = a[((blockIdx.y * TILE + y) * EACH + r) * n + first + x];
        right[y][x] = b[(first + y) * n + blockIdx.x * TILE + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            for (int r = 0; r < EACH; r++)
                total[r] += left[y * EACH + r][k] * right[k][x];
        __syncthreads();
    }
    for (int r = 0; r < EACH; r++)
        c[((blockIdx.y * TILE + y) * EACH + r) * n + blockIdx.x * TILE + x] = total[r];
}

// expect held 3220
__global__ void held(const float *x, float *y) {
    float kept[8], total = 0;
    for (int i = 0; i < 8; i++)
        kept[i] = x[blockIdx.x * 256 + i * 32 + threadIdx.x];
    for (int i = 0; i < 8; i++)
        total += kept[i] * kept[i];
    total = rsqrtf(across<32>(total));
    for (int i = 0; i < 8; i++)
        y[blockIdx.x * 256 + i * 32 + threadIdx.x] = kept[i] * total;
}

#define SHAPE "m16n8k8"
// expect by_ptx 1000 STEP=0
// expect by_ptx 0002 STEP=1
// expect by_ptx 3000 STEP=2
// expect by_ptx 0323 STEP=3
// expect by_ptx 0030 STEP=4
// expect by_ptx 0001 STEP=5
__global__ void by_ptx(const float *x, float *y, unsigned a, unsigned b) {
    float v, w;
    switch (STEP) {
    case 0:
        asm("ld.global.v2.f32 {%0, %1}, [%2];" : "=f"(v), "=f"(w) : "l"(x));
        break;
    case 1:
        asm("{.reg .pred p; setp.ne.b32 p, %2, 0;\n\t@p ld.global.nc.f32 %0, [%1];}" : "=f"(v) : "l"(x), "r"(a));
        break;
    case 2:
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(a), "l"(x));
        break;
    case 3:
        asm("mma.sync.aligned." SHAPE ".row.col.f16.f16.f16.f16 {%0, %1}, {%0, %1}, {%0}, {%0, %1};"
            : "+r"(a), "+r"(b));
        break;
    case 4:
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
        break;
    default:
        asm("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(a) : "r"(b));
    }
    y[threadIdx.x] = v;
}

// expect pairs 1001
__global__ void pairs(const half2 *x, half2 *y) {
    y[threadIdx.x] = __hadd2(x[threadIdx.x], y[threadIdx.x]);
}

namespace cg = cooperative_groups;
// expect groups 0010 WHOLE=1
// expect groups 0020 WHOLE=0
__global__ void groups(const float *x, float *y) {
    auto block = cg::this_thread_block();
    auto warp = cg::tiled_partition<32>(block);
    if (WHOLE) {
        block.sync();
        return;
    }
    y[blockIdx.x] = cg::reduce(warp, x[threadIdx.x], cg::plus<float>());
}

// expect fragments 1323
__global__ void fragments(const half *a, const half *b, float *c, int n) {
    using namespace nvcuda;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> total;
    for (int k = 0; k < n; k += 16) {
        wmma::load_matrix_sync(left, a + k, n);
        wmma::load_matrix_sync(right, b + k, n);
        wmma::mma_sync(total, left, right, total);
    }
    wmma::store_matrix_sync(c, total, n, wmma::mem_row_major);
}

// expect launch 1000
void launch(float *x, float *y) {
    add<<<1, 32>>>(x, x, y, 32);
    bias_relu<<<dim3(1, 1), 8>>>(y, x, y);
}
