#include "classify/vocabulary.h"

#include <fnmatch.h>

enum { LONGEST_KNOWN = 160 };
enum {
    C = 1 << DIALECT_C,
    CUDA = 1 << DIALECT_CUDA,
    OPENCL = 1 << DIALECT_OPENCL,
    SYCL = 1 << DIALECT_SYCL,
    TRITON = 1 << DIALECT_TRITON,
    ALL = C | CUDA | OPENCL | SYCL | TRITON
};

// A name has the signs of all the rows that match it, and the first act other than ACT_MIX.
typedef struct {
    int dialects;
    Act act;
    Sign sign;
    const char *patterns;
} Entry;

static const Entry names[] = {
    {CUDA, ACT_THREAD, 0, "threadIdx thread_rank"},
    {CUDA, ACT_GRID, 0, "gridDim"},
    {OPENCL | SYCL, ACT_THREAD, 0, "get_local_id get_global_id get_local_linear_id get_sub_group_local_id"},
    {OPENCL | SYCL, ACT_GRID, 0, "get_global_size get_num_groups get_global_range get_group_range"},
    {TRITON, ACT_LANES, 0, "arange"},
    {CUDA | SYCL, ACT_SUBGROUP, 0,
     "tiled_partition coalesced_threads thread_block_tile get_sub_group sub_group this_sub_group"},
    {CUDA | SYCL, ACT_ALL_GROUPS, 0, "this_grid grid_group this_cluster cluster_group get_root_group"},
    {SYCL, ACT_SHARED, 0, "local_accessor group_local_memory* local local_space"},
    {SYCL, ACT_MIX, SIGN_SHARED, "slm_*"},
    {ALL, ACT_GLOBAL, 0, "malloc calloc aligned_alloc _mm_malloc"},
    {SYCL, ACT_GLOBAL, 0, "accessor get_access malloc_device malloc_shared malloc_host"},
    {SYCL, ACT_KERNEL, 0, "parallel_for single_task parallel_for_work_group"},
    {SYCL, ACT_MIX, SIGN_NESTED, "parallel_for_work_item"},

    {C, ACT_VECTOR, 0, "__m128* __m256* __m512* *int[0-9]*x[0-9]*_t *float[0-9]*x[0-9]*_t svfloat*_t svint*_t"},
    {CUDA, ACT_VECTOR, 0, "half2 __half2 __nv_bfloat162 nv_bfloat162"},
    {CUDA, ACT_PACK, 0, "float[24] double[24] int[24] uint[24] char4 uchar4 short[24] ushort[24] longlong2 ulonglong2"},
    {OPENCL | SYCL, ACT_VECTOR, 0,
     "float[248] float16 double[248] double16 half[248] half16 int[248] int16 uint[248] uint16 long[248] ulong[248] "
     "short[248] short16 ushort[248] ushort16 char[48] char16 uchar[48] uchar16"},
    {SYCL, ACT_VECTOR, 0, "vec marray"},
    {SYCL, ACT_VECTOR, SIGN_VECTOR, "simd"},

    {CUDA, ACT_COPY, SIGN_ASYNCHRONOUS, "memcpy_async __pipeline_memcpy_async cp_async_bulk*"},
    {OPENCL | SYCL, ACT_COPY, SIGN_ASYNCHRONOUS, "async_work_group_*copy*"},
    {TRITON, ACT_MIX, SIGN_ASYNCHRONOUS, "make_tensor_descriptor _experimental_make_tensor_descriptor async_copy*"},
    {TRITON, ACT_LOAD, SIGN_ASYNCHRONOUS, "_experimental_descriptor_load load_tensor_descriptor"},
    {TRITON, ACT_MIX, SIGN_BLOCK_TILE, "make_block_ptr"},
    {ALL, ACT_COPY, 0, "memcpy __builtin_memcpy memmove"},

    {CUDA, ACT_MATRIX, SIGN_MATRIX, "mma_sync bmma_sync"},
    {OPENCL, ACT_MATRIX, SIGN_MATRIX, "intel_sub_group_*_matrix_mad_* __builtin_amdgcn_mfma_* __builtin_amdgcn_wmma_*"},
    {SYCL, ACT_MATRIX, SIGN_MATRIX, "joint_matrix_mad dpas dpasw"},
    {TRITON, ACT_MATRIX, SIGN_MATRIX, "dot dot_scaled"},
    {C, ACT_MATRIX, SIGN_MATRIX, "_tile_dp* __tile_dp* svmopa_* vbfmmlaq_* vmmlaq_*"},

    {CUDA, ACT_LOAD, SIGN_HINT, "__ldg __ldca __ldcg __ldcs __ldlu __ldcv"},
    {CUDA, ACT_STORE, SIGN_HINT, "__stcg __stcs __stwb __stwt"},
    {CUDA, ACT_MIX, SIGN_GATHER, "tex1Dfetch tex[123]D"},
    {ALL, ACT_LOAD, SIGN_HINT, "__builtin_nontemporal_load _mm*_stream_load_*"},
    {ALL, ACT_STORE, SIGN_HINT, "__builtin_nontemporal_store _mm*_stream_* __builtin_ia32_movnt*"},
    {ALL, ACT_MIX, SIGN_HINT, "__builtin_prefetch _mm_prefetch"},
    {OPENCL | SYCL, ACT_MIX, SIGN_HINT,
     "prefetch prefetch_2d joint_prefetch joint_matrix_prefetch lsc_* cache_hint_L[123]"},
    {OPENCL, ACT_MIX, SIGN_HINT, "intel_sub_group_block_* intel_sub_group_2d_block_*"},
    {C, ACT_LOAD, SIGN_GATHER, "_mm*gather_* __builtin_ia32_gather* svld1_gather*"},
    {C, ACT_STORE, SIGN_GATHER, "_mm*scatter_* __builtin_ia32_scatter* svst1_scatter*"},
    {SYCL | TRITON, ACT_LOAD, SIGN_GATHER, "gather lsc_gather"},
    {SYCL, ACT_STORE, SIGN_GATHER, "scatter lsc_scatter"},

    {C, ACT_LOAD, SIGN_VECTOR_ACCESS,
     "_mm*_load_[ps][sdhi]* _mm*_loadu_* _mm*load_epi* _mm*_maskload_* vld[1-4]_* vld[1-4]q_* svld1*"},
    {C, ACT_STORE, SIGN_VECTOR_ACCESS, "_mm*_store* _mm*_maskstore_* vst[1-4]_* vst[1-4]q_* svst1*"},
    {OPENCL, ACT_LOAD, SIGN_VECTOR_ACCESS, "vload[1-8]* vload*_half[1-8]* intel_sub_group_block_read*"},
    {OPENCL, ACT_STORE, SIGN_VECTOR_ACCESS, "vstore[1-8]* vstore*_half[1-8]* intel_sub_group_block_write*"},
    {SYCL, ACT_LOAD, SIGN_VECTOR_ACCESS, "block_load lsc_block_load copy_from load_2d joint_matrix_load group_load"},
    {SYCL, ACT_STORE, SIGN_VECTOR_ACCESS,
     "block_store lsc_block_store copy_to store_2d joint_matrix_store group_store"},
    {CUDA, ACT_LOAD, SIGN_VECTOR_ACCESS, "load_matrix_sync"},
    {CUDA, ACT_STORE, SIGN_VECTOR_ACCESS, "store_matrix_sync"},
    {OPENCL | SYCL | TRITON, ACT_LOAD, 0, "load vload_half"},
    {OPENCL | SYCL | TRITON, ACT_STORE, 0, "store vstore_half*"},
    {C, ACT_LOAD, 0, "_mm*_broadcast_s[sd]"},
    {ALL & ~C, ACT_STORE, SIGN_ATOMIC, "atomicAdd atomicMax atomicMin atomic_add atomic_max atomic_min"},

    {CUDA, ACT_MIX, SIGN_BARRIER, "__syncthreads __syncthreads_* arrive_and_wait"},
    {OPENCL | SYCL, ACT_MIX, SIGN_BARRIER, "barrier work_group_barrier named_barrier_wait"},
    {C | TRITON, ACT_MIX, SIGN_BARRIER, "pthread_barrier_wait debug_barrier"},
    {CUDA | SYCL, ACT_WAIT, 0, "sync group_barrier"},
    {CUDA, ACT_MIX, SIGN_ACROSS_GROUPS, "map_shared_rank __cluster_barrier_wait"},
    {CUDA, ACT_COLLECTIVE, 0, "reduce inclusive_scan exclusive_scan"},
    {SYCL, ACT_COLLECTIVE, 0, "*_over_group joint_reduce group_broadcast *_of_group"},
    {OPENCL, ACT_FOLD, SIGN_BARRIER, "work_group_reduce_* work_group_any work_group_all"},
    {OPENCL, ACT_SCAN, SIGN_BARRIER, "work_group_scan_*"},
    {CUDA, ACT_MIX, SIGN_TWO_LEVELS, "BlockReduce BlockScan"},
    {CUDA, ACT_MIX, SIGN_SUBGROUP, "WarpReduce WarpScan"},
    {CUDA, ACT_EXCHANGE, SIGN_SUBGROUP,
     "__shfl* shfl shfl_up shfl_down shfl_xor __ballot* __any_sync __all_sync __match_a*_sync"},
    {CUDA, ACT_FOLD, SIGN_SUBGROUP, "__reduce_*_sync"},
    {OPENCL, ACT_FOLD, SIGN_SUBGROUP, "sub_group_reduce_* sub_group_non_uniform_reduce_* sub_group_clustered_reduce_*"},
    {OPENCL, ACT_SCAN, SIGN_SUBGROUP, "sub_group_scan_*"},
    {OPENCL, ACT_EXCHANGE, SIGN_SUBGROUP,
     "sub_group_shuffle* intel_sub_group_shuffle* sub_group_broadcast* sub_group_ballot* sub_group_any sub_group_all"},
    {SYCL, ACT_EXCHANGE, SIGN_SUBGROUP,
     "shift_group_left shift_group_right permute_group_by_xor select_from_group shuffle shuffle_up shuffle_down "
     "shuffle_xor"},
    {TRITON, ACT_FOLD, SIGN_SUBGROUP, "sum max min argmax argmin reduce xor_sum"},
    {TRITON, ACT_SCAN, SIGN_SUBGROUP, "cumsum cumprod associative_scan softmax sort"},
    {C, ACT_FOLD, SIGN_SUBGROUP, "_mm*_reduce_* _mm*_hadd_* vaddvq_* vmaxvq_* vminvq_* svaddv* __builtin_reduce_*"},
    {C, ACT_EXCHANGE, SIGN_SUBGROUP,
     "__builtin_shuffle __builtin_shufflevector _mm*_shuffle* _mm*_permute* _mm_movehl_ps"},

    {C, ACT_MIX, SIGN_VECTOR,
     "_mm_*_* _mm256_* _mm512_* __builtin_ia32_* v*q_[fsu][0-9]* v*q_*_[fsu][0-9]* sv*_[fsu][0-9][0-9]*"},
    {CUDA, ACT_MIX, SIGN_VECTOR,
     "__hadd2* __hsub2* __hmul2* __hfma2* __hmax2* __hmin2* __h2div h2exp* h2tanh* __dp[24]a* __v*[24]"},
    {ALL, ACT_MULTIPLY_ADD, 0,
     "fma fmaf mad __fmaf_r? __hfma __hfma2 __builtin_fma* _mm*_fmadd_* _mm*_fnmadd_* __dp4a"},
    {C, ACT_ADD_MULTIPLY, 0, "vfmaq_* vmlaq_* _mm*_dpbf16_ps _mm*_dpbusd_*"},
    {ALL, ACT_MULTIPLY, 0, "_mm*_mul_* vmulq_* __hmul __hmul2 __fmul_r?"},
    {OPENCL | SYCL, ACT_MULTIPLY, 0, "dot"},
    {ALL, ACT_ADD, 0, "_mm*_add_* _mm*_sub_* vaddq_* vsubq_* __hadd __hadd2 __hsub __hsub2 __fadd_r?"},
    {ALL, ACT_DIVIDE, 0, "_mm*_div_* vdivq_* __fdividef native_divide fdiv"},
    {ALL, ACT_EXTREME, 0,
     "max min fmax fmaxf fmin fminf maximum minimum clamp __hmax* __hmin* _mm*_max_* _mm*_min_* vmaxq_* vminq_* "
     "__builtin_ia32_max* __builtin_ia32_min* __builtin_fmax* __builtin_fmin*"},
    {ALL, ACT_CURVE, 0,
     "exp expf exp2 exp2f expm1* __expf hexp h2exp native_exp* half_exp* __builtin_exp __builtin_expf _mm*_exp_* log "
     "logf log2 log2f "
     "log1p* __logf native_log* tanh tanhf erf erff erfc* sigmoid sin sinf cos cosf __sinf __cosf pow powf __powf"},
    {ALL, ACT_ROOT, 0, "sqrt sqrtf rsqrt rsqrtf native_sqrt native_rsqrt __frsqrt_rn __builtin_sqrt* _mm*sqrt*"},
};

// PTX, and the assembly of x86 and Arm.
static const Entry instructions[] = {
    {ALL, ACT_MIX, SIGN_HINT, "prefetch* prfm cp.async.bulk.prefetch* createpolicy* *.L1::* *.L2::* *movnt* stnp"},
    {ALL, ACT_MIX, SIGN_HINT, "ld*.nc.* ld*.c[agsv].* ld*.lu.* st*.c[gs].* st*.w[bt].*"},
    {ALL, ACT_MIX, SIGN_GATHER, "v*gather* v*scatter* tex.*"},
    {ALL, ACT_MATRIX, SIGN_MATRIX, "mma.* wmma.mma.* wgmma.mma_async.* tcgen05.mma* tdp* fmopa bfmmla v_mfma_* dpas*"},
    {ALL, ACT_COPY, SIGN_ASYNCHRONOUS, "cp.async.c[ag].* cp.async.bulk.[tsg]* cp.reduce.async.*"},
    {ALL, ACT_MIX, SIGN_ACROSS_GROUPS, "barrier.cluster.* mapa.* *.multicast::cluster*"},
    {ALL, ACT_MIX, SIGN_NESTED, "setmaxnreg.*"},
    {ALL, ACT_MIX, SIGN_BARRIER, "bar.sync* bar.red* bar.cta.* barrier.sync* barrier.cta.* mbarrier.t*_wait*"},
    {ALL, ACT_EXCHANGE, SIGN_SUBGROUP, "shfl.* vote.* match.* vperm* vshuf* vpshuf*"},
    {ALL, ACT_FOLD, SIGN_SUBGROUP, "redux.* vhadd* haddp? faddp addv fmaxv fmaxnmv"},
    {ALL, ACT_MIX, SIGN_SHARED, "ld.shared* st.shared* ldmatrix.* stmatrix.*"},
    {ALL, ACT_LOAD, SIGN_VECTOR_ACCESS, "ld.*v[248].* wmma.load.*"},
    {ALL, ACT_STORE, SIGN_VECTOR_ACCESS, "st.*v[248].* wmma.store.*"},
    {ALL, ACT_LOAD, 0, "ld.* ldmatrix.*"},
    {ALL, ACT_STORE, 0, "st.* stmatrix.*"},
    {ALL, ACT_MIX, SIGN_VECTOR, "fma.*x2 add.*x2 sub.*x2 mul.*x2 max.*x2 min.*x2 ex2.*x2 tanh.*x2 dp[24]a.*"},
    {C, ACT_MIX, SIGN_VECTOR, "v*p[sdh] vp* addp[sd] mulp[sd] fmla"},
    {ALL, ACT_MULTIPLY_ADD, 0, "fma.*"},
    {ALL, ACT_ADD_MULTIPLY, 0, "vfmadd231* fmla"},
    {ALL, ACT_EXTREME, 0, "max.* min.* vmax* vmin* maxp[sd] minp[sd] fmax fmin"},
    {ALL, ACT_CURVE, 0, "ex2.* lg2.* tanh.* vscalef*"},
};

static bool matches(const char *text, const char *patterns) {
    for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
        char pattern[LONGEST_KNOWN];
        length = strcspn(patterns, " ");
        if (*patterns != *text && *patterns != '*')
            continue;
        copy_string(pattern, length + 1, patterns);
        if (fnmatch(pattern, text, 0) == 0)
            return true;
    }
    return false;
}

static Meaning look_up(Reading *reading, const Entry *table, int count, const char *text) {
    Meaning meaning = {0};
    for (int i = 0; i < count && strnlen(text, LONGEST_KNOWN) < LONGEST_KNOWN && reading_spend(reading, 1); i++)
        if (table[i].dialects >> reading->dialect & 1 && matches(text, table[i].patterns)) {
            meaning.act = meaning.act ? meaning.act : table[i].act;
            meaning.signs |= table[i].sign ? SIGN_BIT(table[i].sign) : 0;
        }
    return meaning;
}

Meaning meaning_of_name(Reading *reading, Word *word) {
    if (!word->meaning) {
        Meaning *meaning = ARENA_NEW(reading->arena, Meaning, 1);
        *meaning = look_up(reading, names, COUNT_OF(names), word->text);
        word->meaning = meaning;
    }
    return *word->meaning;
}

Meaning meaning_of_instruction(Reading *reading, const char *instruction) {
    return look_up(reading, instructions, COUNT_OF(instructions), instruction);
}
