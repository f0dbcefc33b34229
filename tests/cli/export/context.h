// A context of the stand-in CUDA driver.
#include "user.h"

#include <cuda.h>

static CUdevice device;

// The stand-in driver lacks these two.
CUresult cuCtxGetId(CUcontext, unsigned long long *id) {
    *id = 1 + device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *current) {
    *current = device;
    return CUDA_SUCCESS;
}

static void use_device(int index) {
    CUcontext context;
    EXPECT(!cuDeviceGet(&device, index) && !cuDevicePrimaryCtxRetain(&context, device) && !cuCtxSetCurrent(context));
}
