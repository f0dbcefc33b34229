// A kernel's fault surfaces at the next call that waits, and then at every call.
#include "test/harness.h"

static CUfunction open_kernel(const char *name) {
    open_device();
    return kernel_of(load("faults.cu", NULL), name);
}

static void assert_surfaces(CUresult fault) {
    CUevent event;
    assert_success(cuEventCreate(&event, 0));
    assert_success(cuEventRecord(event, NULL));
    assert_int_equal(cuStreamSynchronize(NULL), fault);
    assert_int_equal(cuEventRecord(event, NULL), fault);
    assert_int_equal(cuMemAlloc(&(CUdeviceptr){0}, 1), fault);
}

static void write_word(CUfunction kernel, CUdeviceptr address) {
    assert_success(launch(kernel, 1, 1, 0, (void *[]){&address}));
}

static void only_an_overrun_of_a_mapping_faults(void **state) {
    (void)state;
    CUfunction kernel = open_kernel("write_word");
    const CUdeviceptr mapping = map_granule(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    write_word(kernel, upload(NULL, GRANULE_BYTES) + GRANULE_BYTES);
    write_word(kernel, mapping + GRANULE_BYTES - 4);
    assert_success(cuCtxSynchronize());
    write_word(kernel, mapping + GRANULE_BYTES);
    assert_surfaces(CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void a_write_to_read_only_memory_faults(void **state) {
    (void)state;
    CUfunction kernel = open_kernel("write_word");
    write_word(kernel, map_granule(CU_MEM_ACCESS_FLAGS_PROT_READ));
    assert_surfaces(CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void a_write_to_freed_memory_faults(void **state) {
    (void)state;
    CUfunction kernel = open_kernel("write_word");
    const CUdeviceptr address = upload(NULL, 4);
    assert_success(cuMemFree(address));
    write_word(kernel, address);
    assert_surfaces(CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void a_write_to_host_memory_faults(void **state) {
    (void)state;
    int word;
    write_word(open_kernel("write_word"), (uintptr_t)&word);
    assert_surfaces(CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void a_misaligned_write_faults(void **state) {
    (void)state;
    CUfunction kernel = open_kernel("write_word");
    write_word(kernel, upload(NULL, 8) + 2);
    assert_surfaces(CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void shared_memory_is_garbage_and_ends(void **state) {
    (void)state;
    CUfunction kernel = open_kernel("read_shared");
    float value = 0;
    CUdeviceptr out = upload(&value, sizeof value);
    assert_success(launch(kernel, 1, 1, 0, (void *[]){&out, &(int){255}}));
    assert_success(cuMemcpyDtoH(&value, out, sizeof value));
    assert_false(value > -1e20F && value < 1e20F);
    assert_success(launch(kernel, 1, 1, 0, (void *[]){&out, &(int){256}}));
    assert_surfaces(CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void a_deadlock_faults(void **state) {
    (void)state;
    assert_success(launch(open_kernel("deadlock"), 1, 64, 0, NULL));
    assert_surfaces(CUDA_ERROR_LAUNCH_FAILED);
}

static void a_trap_faults(void **state) {
    (void)state;
    assert_success(launch(open_kernel("give_up"), 1, 1, 0, NULL));
    assert_surfaces(CUDA_ERROR_LAUNCH_FAILED);
}

static void a_failed_assertion_faults(void **state) {
    (void)state;
    assert_success(launch(open_kernel("assert_false"), 1, 32, 0, NULL));
    assert_surfaces(CUDA_ERROR_ASSERT);
}

const struct CMUnitTest fault_tests[] = {
    cmocka_unit_test(only_an_overrun_of_a_mapping_faults),
    cmocka_unit_test(a_write_to_read_only_memory_faults),
    cmocka_unit_test(a_write_to_freed_memory_faults),
    cmocka_unit_test(a_write_to_host_memory_faults),
    cmocka_unit_test(a_misaligned_write_faults),
    cmocka_unit_test(shared_memory_is_garbage_and_ends),
    cmocka_unit_test(a_deadlock_faults),
    cmocka_unit_test(a_trap_faults),
    cmocka_unit_test(a_failed_assertion_faults),
    {0},
};
