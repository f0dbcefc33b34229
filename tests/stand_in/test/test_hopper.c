// Tensor maps and Hopper's copies, byte by byte. Whole products are in tests/gpu.
#include "test/harness.h"

struct request {
    CUdeviceptr address;
    cuuint64_t sizes[2], stride;
    cuuint32_t box[2];
    CUtensorMapSwizzle swizzle;
};

static CUresult encode(CUtensorMap *map, CUtensorMapDataType type, struct request request) {
    return cuTensorMapEncodeTiled(map, type, 2, (void *)request.address, request.sizes, &request.stride, request.box,
                                  (cuuint32_t[]){1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE, request.swizzle,
                                  CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static void maps_beyond_a_limit_are_refused(void **state) {
    (void)state;
    static const struct request largest = {16, {1ULL << 32, 1}, (1ULL << 40) - 16, {256, 256}, 0};
    static const struct request refused[] = {
        {8, {8, 8}, 32, {8, 8}, 0},
        {16, {0, 8}, 32, {8, 8}, 0},
        {16, {8, (1ULL << 32) + 1}, 32, {8, 8}, 0},
        {16, {8, 8}, 40, {8, 8}, 0},
        {16, {8, 8}, 1ULL << 40, {8, 8}, 0},
        {16, {8, 8}, 32, {8, 257}, 0},
        {16, {8, 8}, 32, {6, 8}, 0},
        {16, {8, 8}, 32, {12, 8}, CU_TENSOR_MAP_SWIZZLE_32B},
    };
    CUtensorMap map;
    open_device();
    assert_success(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, largest));
    for (size_t i = 0; i < COUNT(refused); i++)
        assert_int_equal(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, refused[i]), CUDA_ERROR_INVALID_VALUE);
}

static void a_load_fills_and_rounds_and_a_store_clips(void **state) {
    (void)state;
    // Six columns of eight exist. The ties go to even.
    const float source[8] = {1 + 0x1p-11F, 1 + 0x3p-11F, 3, 4, 5, 6, 7, 8};
    const float loaded[16] = {[8] = 1, 1 + 0x1p-9F, 3, 4, 5, 6, 0, 0};
    float target[16] = {9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9};
    const float stored[16] = {0, 0, 0, 0, 9, 9, 9, 9, 1, 1 + 0x1p-9F, 3, 4, 9, 9, 9, 9};
    open_device();
    CUfunction kernel = kernel_of(load("hopper.cu", NULL), "move_box");
    CUdeviceptr buffers[] = {upload(source, sizeof source), upload(target, sizeof target), upload(NULL, sizeof loaded)};
    CUtensorMap maps[2];
    assert_success(encode(maps, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, (struct request){buffers[0], {6, 1}, 32, {8, 2}, 0}));
    assert_success(
        encode(maps + 1, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, (struct request){buffers[1], {3, 2}, 32, {8, 2}, 0}));
    assert_success(launch(kernel, 1, 1, 0, (void *[]){maps, maps + 1, buffers + 2, &(int){0}, &(int){-1}}));
    assert_success(cuMemcpyDtoH(target, buffers[2], sizeof target));
    assert_memory_equal(target, loaded, sizeof target);
    assert_success(cuMemcpyDtoH(target, buffers[1], sizeof target));
    assert_memory_equal(target, stored, sizeof target);

    assert_success(launch(kernel, 1, 1, 0, (void *[]){maps, maps + 1, buffers + 2, &(int){2}, &(int){0}}));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void matrices_move_transposed_and_only_by_whole_warps(void **state) {
    (void)state;
    open_device();
    CUfunction kernel = kernel_of(load("hopper.cu", NULL), "transpose");
    assert_success(launch(kernel, 1, 32, 0, NULL));
    assert_success(cuCtxSynchronize());
    assert_success(launch(kernel, 1, 31, 0, NULL));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
}

static void a_wgmmas_sums_come_only_with_its_wait(void **state) {
    (void)state;
    open_device();
    assert_success(launch(kernel_of(load("hopper.cu", NULL), "look_too_early"), 2, 256, 0, NULL));
    assert_success(cuCtxSynchronize());
}

const struct CMUnitTest hopper_tests[] = {
    cmocka_unit_test(maps_beyond_a_limit_are_refused),
    cmocka_unit_test(a_load_fills_and_rounds_and_a_store_clips),
    cmocka_unit_test(matrices_move_transposed_and_only_by_whole_warps),
    cmocka_unit_test(a_wgmmas_sums_come_only_with_its_wait),
    {0},
};
