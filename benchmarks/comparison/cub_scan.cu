// CUB's sum of one long array of f32.
#include <cub/device/device_scan.cuh>

#include <cstdint>

extern "C" size_t workspace_bytes(int count) {
    size_t bytes = 0;
    cub::DeviceScan::InclusiveSum(nullptr, bytes, (const float *)nullptr, (float *)nullptr, count);
    return bytes;
}

// The arguments are the input, the output, the workspace, its bytes, the count and the stream.
extern "C" int call(void *const *arguments) {
    size_t bytes = (uintptr_t)arguments[3];
    return cub::DeviceScan::InclusiveSum(arguments[2], bytes, (const float *)arguments[0], (float *)arguments[1],
                                         (int)(uintptr_t)arguments[4], (cudaStream_t)arguments[5]);
}
