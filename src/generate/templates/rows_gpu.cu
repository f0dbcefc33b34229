// A row pipeline on a GPU. All but the folds across threads serve both CUDA and OpenCL.

//@ header
// clang-format off
/* hone
entry: pipeline
args: $arguments
grid: ceil_div($rows, BLOCK_ROWS) * $parts
block: THREADS * BLOCK_ROWS
$cluster;
params:
  THREADS: [$threads]
  BLOCK_ROWS: [$block_rows]
  $schedule;
constraints:
  - $least_block <= THREADS * BLOCK_ROWS <= 1024
  - BLOCK_ROWS == 1 or THREADS * BLOCK_ROWS <= 256
  $constraints;
baseline: {$guess}
*/
// clang-format on
// $title: a row pipeline of $passes pass(es).
//
// A block takes BLOCK_ROWS rows, with THREADS threads for each. A thread moves LANES elements at a time, ITEMS times.
// CLUSTER: how many blocks share a row. HOLD: the row stays in registers from pass to pass.
// MIN_BLOCKS: how many blocks must fit a multiprocessor. Tensors must be aligned to 16 bytes.

#define ROWS $rows
#define COLUMNS $columns
#define LANES $lanes
// Where rows do not begin on a boundary, vectors still do: the first and last of a row then stick out of it.
#define RAGGED (COLUMNS % LANES != 0)
#define VECTORS $vectors
$derived;
#define IS_WHOLE(first) \
    (RAGGED ? first >= 0 && first + LANES <= COLUMNS : VECTORS == PARTS * ITEMS * THREADS || first < COLUMNS)
#define IS_INSIDE(first, lane) (RAGGED ? first + lane >= 0 && first + lane < COLUMNS : IS_WHOLE(first))
typedef $column_type Column;

//@ across_cuda
// The $name of a row's threads, for all of them. `slots` is used once.
INLINE $type $function($type a, $type *slots) {
    const int warps = THREADS / 32, lane = threadIdx.x % 32;
    UNROLLED
    for (int distance = (warps ? 32 : THREADS) / 2; distance; distance /= 2) {
        const $type b = __shfl_xor_sync(~0u, a, distance);
        a = $fold;
    }
#if THREADS > 32
    if (lane == 0)
        slots[threadIdx.x / 32] = a;
    __syncthreads();
    a = slots[threadIdx.x / THREADS * warps + lane % warps];
    UNROLLED
    for (int distance = warps / 2; distance; distance /= 2) {
        const $type b = __shfl_xor_sync(~0u, a, distance);
        a = $fold;
    }
#endif
#if CLUSTER > 1
    // Each block writes its result into the shared memory of all.
    if (threadIdx.x < CLUSTER) {
        u32 slot = (u32)__cvta_generic_to_shared(&slots[32 + blockIdx.x % CLUSTER]);
        asm volatile("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(slot) : "r"(threadIdx.x));
        asm volatile("st.shared::cluster.$ptx_type [%0], %1;" ::"r"(slot), "$register"(a) : "memory");
    }
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    a = slots[32 + lane % CLUSTER];
    UNROLLED
    for (int distance = CLUSTER / 2; distance; distance /= 2) {
        const $type b = __shfl_xor_sync(~0u, a, distance);
        a = $fold;
    }
#endif
    return a;
}

//@ across_opencl
// The $name of a row's threads, for all of them. `slots` is used once.
INLINE $type $function($type a, __local $type *slots) {
#if THREADS > 1
    const int own = THREAD_INDEX, thread = own % THREADS;
    slots[own] = a;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int distance = THREADS / 2; distance; distance /= 2) {
        if (thread < distance) {
            const $type b = slots[own + distance];
            a = slots[own];
            slots[own] = $fold;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    a = slots[own - thread];
#endif
    return a;
}

//@ hold
if (HOLD) {
    UNROLLED
    for (int item = 0; item < (HOLD ? ITEMS : 0); item++) {
        const Column first = start + item * (THREADS * LANES);
        $fetches;
    }
}

//@ pass
$totals;
ITEM_LOOP
for (Column item = 0; item < ITEMS; item++) {
    const Column first = start + item * (THREADS * LANES);
    $fetches;
    UNROLLED
    for (int lane = 0; lane < LANES; lane++) {
        const bool inside = IS_INSIDE(first, lane);
        $body;
    }
    $deposits;
}
$after;

//@ kernel
#if HOLD || ITEMS <= 8
#define ITEM_LOOP UNROLLED
#elif THREADS < 32
// So few threads on a long row are a CPU's, whose compiler would go on unrolling for half a minute.
#define ITEM_LOOP _Pragma("unroll 1")
#else
#define ITEM_LOOP _Pragma("unroll 4")
#endif

KERNEL BOUNDS(THREADS *BLOCK_ROWS, MIN_BLOCKS) pipeline($parameters) {
    $slots;
#if CLUSTER > 1
    // A block may write to a neighbour's shared memory only once that neighbour has started.
    asm volatile("barrier.cluster.arrive.relaxed;");
#endif
    const int thread = THREAD_INDEX % THREADS;
    const Column part = (Column)(BLOCK_INDEX % PARTS);
    // Threads past the last row repeat it, for the sake of the barriers, and store nothing.
    const i64 own_row = BLOCK_INDEX / PARTS * BLOCK_ROWS + THREAD_INDEX / THREADS;
    const bool writes = ROWS % BLOCK_ROWS == 0 || own_row < ROWS;
    const i64 row_0 = writes ? own_row : ROWS - 1;
    const Column start = (part * ITEMS * THREADS + thread) * LANES - (Column)(row_0 * COLUMNS % LANES);
    $body;
}
