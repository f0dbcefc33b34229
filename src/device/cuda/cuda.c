// Opens a CUDA device, and loads, launches and times kernels on it.
#include "device/cuda/cuda.h"

#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>

enum { NON_BLOCKING = 1, PORTABLE_CLUSTER = 8 };

struct Program {
    void *module;
    char *names;
};

typedef struct {
    void *function;
    CudaLaunch launch;
    CudaLaunchAttribute cluster;
    int64_t values[MOST_DEVICE_ARGUMENTS];
    void *pointers[MOST_DEVICE_ARGUMENTS];
} Prepared;

static int attribute(const Driver *driver, int device, int which) {
    int value = 0;
    return driver->cuDeviceGetAttribute(&value, which, device) ? 0 : value;
}

static void describe_driver(const Driver *driver, DeviceInfo *info) {
    int version = 0;
    char text[256];
    driver->cuDriverGetVersion(&version);
    file_peek("/sys/module/nvidia/version", text, sizeof text);
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d%s%.*s", version / 1000, version % 1000 / 10,
             *text ? ", driver " : "", (int)MIN(strcspn(text, "\n"), 32), text);
}

static DeviceStatus probe(int index, DeviceInfo *info, Error *error) {
    Driver driver;
    int count = 0, device = 0;
    size_t memory = 0;
    if (driver_load(&driver, error) || driver_check(&driver, driver.cuDeviceGetCount(&count), "counting GPUs", error))
        return DEVICE_LACKING;
    if (index >= count)
        return DEVICE_FAIL(error, DEVICE_LACKING, "there is no cuda:%d; the driver sees %d GPU(s)", index, count);
    CudaResult result = driver.cuDeviceGet(&device, index);
    result = result ? result : driver.cuDeviceGetName(info->name, sizeof info->name - 1, device);
    result = result ? result : driver.cuDeviceTotalMem_v2(&memory, device);
    result = result ? result : driver.cuDeviceGetPCIBusId(info->bus, sizeof info->bus - 1, device);
    if (driver_check(&driver, result, "describing the GPU", error))
        return DEVICE_LACKING;
    const int capability =
        10 * attribute(&driver, device, ATTRIBUTE_MAJOR) + attribute(&driver, device, ATTRIBUTE_MINOR);
    const int most_cluster = !attribute(&driver, device, ATTRIBUTE_CLUSTERS) ? 1
                             : capability == 90 || capability == 100         ? 16
                                                                             : PORTABLE_CLUSTER;
    info->limits = (DeviceLimits){.language = LANGUAGE_CUDA,
                                  .units = attribute(&driver, device, ATTRIBUTE_UNITS),
                                  .most_threads = attribute(&driver, device, ATTRIBUTE_MOST_THREADS),
                                  .most_cluster = most_cluster,
                                  .capability = capability,
                                  .vector_bytes = 16,
                                  .shared_bytes = attribute(&driver, device, ATTRIBUTE_SHARED_OPT_IN),
                                  .cache_bytes = attribute(&driver, device, ATTRIBUTE_L2_BYTES),
                                  .has_f64 = true};
    info->index = index;
    info->memory_bytes = info->largest_buffer = (int64_t)memory;
    info->alignment = 256;
    info->fenced = attribute(&driver, device, ATTRIBUTE_VIRTUAL_MEMORY);
    describe_driver(&driver, info);
    return nvrtc_describe(capability, info, error);
}

static void close_device(Device *device) {
    const Driver *driver = &device->driver;
    if (device->start)
        driver->cuEventDestroy_v2(device->start);
    if (device->stop)
        driver->cuEventDestroy_v2(device->stop);
    if (device->stream)
        driver->cuStreamDestroy_v2(device->stream);
    if (device->context)
        driver->cuDevicePrimaryCtxRelease_v2(device->handle);
    free(device);
}

static DeviceStatus open_device(const DeviceInfo *info, Device **opened, Error *error) {
    Driver driver;
    if (driver_load(&driver, error))
        return DEVICE_LACKING;
    Device *device = memory_take(sizeof *device);
    *device = (Device){.driver = driver, .fenced = info->fenced};
    CudaResult result = driver.cuDeviceGet(&device->handle, info->index);
    result = result ? result : driver.cuDevicePrimaryCtxRetain(&device->context, device->handle);
    result = result ? result : driver.cuCtxSetCurrent(device->context);
    result = result ? result : driver.cuStreamCreate(&device->stream, NON_BLOCKING);
    result = result ? result : driver.cuEventCreate(&device->start, 0);
    result = result ? result : driver.cuEventCreate(&device->stop, 0);
    if (driver_check(&driver, result, "opening the GPU", error)) {
        close_device(device);
        return DEVICE_LACKING;
    }
    *opened = device;
    return DEVICE_OK;
}

static DeviceStatus load(Device *device, Bytes binary, Program **program, Error *error) {
    const char *start = binary.data, *end = start;
    while (*end)
        end += strlen(end) + 1;
    const size_t names_size = (size_t)(end + 1 - start);
    // A copy, since the driver wants it aligned.
    void *image = memcpy(memory_take(binary.size - names_size + 1), end + 1, binary.size - names_size), *module = NULL;
    const CudaResult result = device->driver.cuModuleLoadData(&module, image);
    free(image);
    if (result == 0) {
        *program = memory_take(sizeof **program);
        **program = (Program){module, memcpy(memory_take(names_size), start, names_size)};
    }
    return driver_check(&device->driver, result, "loading the kernel", error);
}

static void unload(Device *device, Program *program) {
    device->driver.cuModuleUnload(program->module);
    free(program->names);
    free(program);
}

static const char *lowered_name(const Program *program, const char *entry) {
    for (const char *name = program->names; *name;) {
        const char *lowered = name + strlen(name) + 1;
        if (same(name, entry))
            return lowered;
        name = lowered + strlen(lowered) + 1;
    }
    return entry;
}

static int bytes_passed(const DeviceArgument *argument) {
    return argument->passing == PASS_MAP ? MAP_BYTES : argument->passing == PASS_MEMORY ? 8 : argument->bytes;
}

// The driver reads as many bytes as the kernel declares, whatever was meant.
static DeviceStatus check_arguments(const Driver *driver, const DeviceCall *call, void *function, Error *error) {
    for (int i = 0; driver->cuFuncGetParamInfo && i <= call->argument_count; i++) {
        size_t offset, bytes = 0;
        const bool exists = driver->cuFuncGetParamInfo(function, (size_t)i, &offset, &bytes) == 0;
        if (exists != (i < call->argument_count))
            return DEVICE_FAIL(error, DEVICE_REFUSED, "`%s` takes %s than the %d arguments given; check `args`",
                               call->entry, exists ? "more" : "fewer", call->argument_count);
        const int given = exists ? bytes_passed(&call->arguments[i]) : 0;
        if (exists && (int)bytes != given)
            return DEVICE_FAIL(error, DEVICE_REFUSED,
                               "argument %d of `%s` has %zu bytes, but %d were given; in `args`, %s", i + 1,
                               call->entry, bytes, given,
                               given == MAP_BYTES || bytes == MAP_BYTES ? "a tensor_map() is for a struct of 128 bytes"
                                                                        : "write a number's type as in i32(n)");
    }
    return DEVICE_OK;
}

static DeviceStatus encode_map(const Driver *driver, const DeviceArgument *argument, void *parameter, Error *error) {
    static const uint32_t steps[MOST_MAP_AXES] = {1, 1, 1, 1, 1};
    if (!driver->cuTensorMapEncodeTiled)
        return DEVICE_FAIL(error, DEVICE_LACKING, "`tensor_map` needs NVIDIA's driver 525 or later");
    const TensorMap *map = &argument->map;
    void *start = (void *)(uintptr_t)(argument->memory->address + argument->value + map->offset);
    CudaTensorMap encoded = {0};
    const CudaResult result =
        driver->cuTensorMapEncodeTiled(&encoded, map->data_type, map->rank, start, map->sizes, map->strides, map->box,
                                       steps, MAP_NO_INTERLEAVE, map->swizzle, MAP_L2_PROMOTION, MAP_ZERO_FILL);
    // A launch copies its parameters, which therefore need no alignment here.
    memcpy(parameter, &encoded, sizeof encoded);
    return driver_check(driver, result, "encoding a tensor map", error);
}

static DeviceStatus prepare(const Device *device, Arena *arena, const DeviceCall *call, Prepared *prepared,
                            Error *error) {
    const Driver *driver = &device->driver;
    for (int i = 0; i < call->argument_count; i++) {
        const DeviceArgument *argument = &call->arguments[i];
        prepared->values[i] =
            argument->value + (argument->passing == PASS_MEMORY ? (int64_t)argument->memory->address : 0);
        const bool is_map = argument->passing == PASS_MAP;
        prepared->pointers[i] = is_map ? arena_take(arena, MAP_BYTES) : &prepared->values[i];
        const DeviceStatus status = is_map ? encode_map(driver, argument, prepared->pointers[i], error) : DEVICE_OK;
        if (status)
            return status;
    }
    if (!call->program)
        return DEVICE_OK;
    const int64_t blocks = call->cluster[0] * call->cluster[1] * call->cluster[2];
    prepared->launch = (CudaLaunch){.shared = (unsigned)call->shared,
                                    .stream = device->stream,
                                    .attributes = &prepared->cluster,
                                    .attribute_count = blocks > 1};
    prepared->cluster.id = LAUNCH_CLUSTER_SIZE;
    for (int axis = 0; axis < 3; axis++) {
        prepared->launch.grid[axis] = (unsigned)call->grid[axis];
        prepared->launch.block[axis] = (unsigned)call->block[axis];
        prepared->cluster.value[axis] = (unsigned)call->cluster[axis];
    }
    CudaResult result = driver->cuModuleGetFunction(&prepared->function, call->program->module,
                                                    lowered_name(call->program, call->entry));
    if (!result && call->shared)
        result = driver->cuFuncSetAttribute(prepared->function, FUNCTION_DYNAMIC_SHARED, (int)call->shared);
    if (!result && blocks > PORTABLE_CLUSTER)
        result = driver->cuFuncSetAttribute(prepared->function, FUNCTION_LARGE_CLUSTERS, 1);
    return result ? driver_check(driver, result, call->entry, error)
                  : check_arguments(driver, call, prepared->function, error);
}

static DeviceStatus submit(const Device *device, const DeviceCall *calls, Prepared *prepared, int from, int to,
                           Error *error) {
    const Driver *driver = &device->driver;
    for (int i = from; i < to; i++) {
        const CudaResult result =
            calls[i].program
                ? driver->cuLaunchKernelEx(&prepared[i].launch, prepared[i].function, prepared[i].pointers, NULL)
                : driver->cuMemsetD8Async((CudaAddress)prepared[i].values[0], 0, (size_t)calls[i].clear_bytes,
                                          device->stream);
        if (result)
            return driver_check(driver, result, calls[i].program ? calls[i].entry : "clearing", error);
    }
    return DEVICE_OK;
}

static DeviceStatus run(Device *device, const DeviceCall *calls, int count, int untimed, Timing *timing, Error *error) {
    const Driver *driver = &device->driver;
    Arena *arena = arena_create();
    Prepared *prepared = ARENA_NEW(arena, Prepared, count);
    DeviceStatus status = DEVICE_OK;
    for (int i = 0; i < count && !status; i++)
        status = prepare(device, arena, &calls[i], &prepared[i], error);
    status = status ? status : submit(device, calls, prepared, 0, untimed, error);
    status = status ? status
                    : driver_check(driver, driver->cuEventRecord(device->start, device->stream), "starting the timer",
                                   error);
    const double start = system_seconds();
    status = status ? status : submit(device, calls, prepared, untimed, count, error);
    status =
        status ? status
               : driver_check(driver, driver->cuEventRecord(device->stop, device->stream), "stopping the timer", error);
    // For the whole device, and also after a refusal: earlier launches may still be running.
    const CudaResult ended = driver->cuCtxSynchronize();
    timing->end_to_end_seconds = system_seconds() - start;
    status = ended ? driver_check(driver, ended, "running the kernel", error) : status;
    float milliseconds = 0;
    status = status ? status
                    : driver_check(driver, driver->cuEventElapsedTime(&milliseconds, device->start, device->stop),
                                   "reading the timer", error);
    timing->device_seconds = milliseconds * 1e-3;
    // Lines that a kernel marked as persisting would survive the next flush. Older GPUs refuse this, and have none.
    driver->cuCtxResetPersistingL2Cache();
    arena_free(arena);
    return status;
}

static int function_attribute(const Driver *driver, void *function, int which) {
    int value = 0;
    return driver->cuFuncGetAttribute(&value, which, function) ? 0 : value;
}

static DeviceStatus describe(Device *device, Program *program, const char *entry, Resources *resources, Error *error) {
    const Driver *driver = &device->driver;
    void *function;
    const CudaResult result = driver->cuModuleGetFunction(&function, program->module, lowered_name(program, entry));
    if (!result)
        *resources = (Resources){function_attribute(driver, function, FUNCTION_REGISTERS),
                                 function_attribute(driver, function, FUNCTION_LOCAL),
                                 function_attribute(driver, function, FUNCTION_SHARED),
                                 function_attribute(driver, function, FUNCTION_MOST_THREADS),
                                 attribute(driver, device->handle, ATTRIBUTE_UNIT_REGISTERS),
                                 attribute(driver, device->handle, ATTRIBUTE_UNIT_SHARED),
                                 attribute(driver, device->handle, ATTRIBUTE_UNIT_THREADS),
                                 attribute(driver, device->handle, ATTRIBUTE_UNIT_BLOCKS),
                                 attribute(driver, device->handle, ATTRIBUTE_RESERVED_SHARED)};
    return driver_check(driver, result, entry, error);
}

const Backend cuda_backend = {.probe = probe,
                              .compile = nvrtc_compile,
                              .open = open_device,
                              .close = close_device,
                              .load = load,
                              .unload = unload,
                              .allocate = cuda_allocate,
                              .release = cuda_release,
                              .write = cuda_write,
                              .read = cuda_read,
                              .fill = cuda_fill,
                              .run = run,
                              .allocate_shared = cuda_allocate_shared,
                              .attach = cuda_attach,
                              .copy = cuda_copy,
                              .describe = describe,
                              .pin = cuda_pin};
