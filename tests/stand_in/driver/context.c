// Initialization, primary contexts, and the checks with which every entry point begins.
#include "driver/driver.h"

#include <stdlib.h>
#include <unistd.h>

struct driver driver;
static _Thread_local CUcontext current_context;

CUcontext driver_context(void) {
    return current_context;
}

CUresult driver_enter(enum need need) {
    // The real driver does not survive a fork either.
    if (driver.process != getpid())
        return CUDA_ERROR_NOT_INITIALIZED;
    if (need >= NEED_CONTEXT && !current_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (need >= NEED_CONTEXT && !current_context->references)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    if (need == NEED_FINISHED_WORK)
        driver.sticky_fault = driver.held_fault;
    return driver.sticky_fault;
}

CUresult driver_enter_stream(CUstream stream, enum need need) {
    const CUresult status = driver_enter(need);
    if (status || !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
        return status;
    const struct object *object = object_find(OBJECT_STREAM, (uintptr_t)stream);
    return object && object->context == current_context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult driver_enter_device(CUdevice device) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    return status || (device >= 0 && device < driver.device_count) ? status : CUDA_ERROR_INVALID_DEVICE;
}

// Gives -1 for what is not a number.
static long read_setting(const char *name, long fallback) {
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    const long value = strtol(text, &end, 10);
    return *end ? -1 : value;
}

CUresult cuInit(unsigned flags) {
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (driver.process)
        return driver_enter(NEED_INITIALIZED);
    const long architecture = read_setting("CUDA_STAND_IN_ARCH", 90);
    const long device_count = read_setting("CUDA_STAND_IN_DEVICES", 1);
    if ((architecture != 80 && architecture != 90) || device_count < 0 || device_count > MAX_DEVICES) {
        report("CUDA_STAND_IN_ARCH must be 80 or 90, and CUDA_STAND_IN_DEVICES 0 to %d", MAX_DEVICES);
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (!device_count)
        return CUDA_ERROR_NO_DEVICE;
    driver.process = getpid();
    driver.architecture = (int)architecture;
    driver.device_count = (int)device_count;
    for (int device = 0; device < MAX_DEVICES; device++)
        driver.contexts[device].device = device;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    if (!version)
        return CUDA_ERROR_INVALID_VALUE;
    *version = 13000;
    return CUDA_SUCCESS;
}

// NVRTC 13 calls this without checking that it exists. Refused, it does without its disk cache.
CUresult cuGetExportTable(const void **table, const CUuuid *identifier) {
    (void)identifier;
    if (table)
        *table = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    const CUresult status = driver_enter_device(device);
    if (status || !context)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *context = &driver.contexts[device];
    (*context)->references++;
    return CUDA_SUCCESS;
}

static struct object *first_object_of(CUcontext context) {
    struct object *object = driver.objects;
    while (object && object->context != context)
        object = object->next;
    return object;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    const CUresult status = driver_enter_device(device);
    if (status)
        return status;
    CUcontext context = &driver.contexts[device];
    if (!context->references)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--context->references == 0)
        for (struct object *object; (object = first_object_of(context));)
            object_free(object);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    if (status)
        return status;
    bool is_known = !context;
    for (int device = 0; device < driver.device_count; device++)
        is_known |= context == &driver.contexts[device];
    if (!is_known)
        return CUDA_ERROR_INVALID_CONTEXT;
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    return driver_enter(NEED_FINISHED_WORK);
}

CUresult cuCtxResetPersistingL2Cache(void) {
    return driver_enter(NEED_CONTEXT);
}
