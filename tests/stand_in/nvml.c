// A stand-in for NVML: steady clocks for the devices of the stand-in driver.
#include "nvml.h"

#include "machine/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct nvml_device {
    char unused;
};

static struct nvml_device devices[MAX_DEVICES];
static int users;

static enum nvml_result check(const struct nvml_device *device, const void *result) {
    if (!users)
        return NVML_UNINITIALIZED;
    for (int i = 0; result && i < MAX_DEVICES; i++)
        if (device == &devices[i])
            return NVML_SUCCESS;
    return NVML_INVALID_ARGUMENT;
}

enum nvml_result nvmlInit_v2(void) {
    users++;
    return NVML_SUCCESS;
}

enum nvml_result nvmlShutdown(void) {
    if (!users)
        return NVML_UNINITIALIZED;
    users--;
    return NVML_SUCCESS;
}

enum nvml_result nvmlSystemGetDriverVersion(char *version, unsigned length) {
    static const char text[] = "580.00";
    if (!users || !version)
        return users ? NVML_INVALID_ARGUMENT : NVML_UNINITIALIZED;
    if (length < sizeof text)
        return NVML_INSUFFICIENT_SIZE;
    memcpy(version, text, sizeof text);
    return NVML_SUCCESS;
}

enum nvml_result nvmlDeviceGetHandleByPciBusId_v2(const char *identifier, struct nvml_device **device) {
    if (!users || !identifier || !device)
        return users ? NVML_INVALID_ARGUMENT : NVML_UNINITIALIZED;
    const char *setting = getenv("CUDA_STAND_IN_DEVICES");
    const long count = setting && *setting ? strtol(setting, NULL, 10) : 1;
    for (int i = 0; i < count && i < MAX_DEVICES; i++) {
        // NVML writes the domain with eight digits, and CUDA with four.
        char own[32];
        snprintf(own, sizeof own, "00000000:%02X:00.0", i + 1);
        if (strcmp(identifier, own) == 0 || strcmp(identifier, own + 4) == 0) {
            *device = &devices[i];
            return NVML_SUCCESS;
        }
    }
    return NVML_NOT_FOUND;
}

enum nvml_result nvmlDeviceGetClockInfo(struct nvml_device *device, enum nvml_clock clock, unsigned *megahertz) {
    static const unsigned clocks[] = {CLOCK_MEGAHERTZ, CLOCK_MEGAHERTZ, 2619, 1755};
    const enum nvml_result status = check(device, megahertz);
    if (status || clock > NVML_CLOCK_VIDEO)
        return status ? status : NVML_INVALID_ARGUMENT;
    *megahertz = clocks[clock];
    return NVML_SUCCESS;
}

enum nvml_result nvmlDeviceGetCurrentClocksEventReasons(struct nvml_device *device, unsigned long long *reasons) {
    const enum nvml_result status = check(device, reasons);
    if (status)
        return status;
    const char *setting = getenv("CUDA_STAND_IN_REASONS");
    *reasons = setting ? strtoull(setting, NULL, 0) : 0;
    return NVML_SUCCESS;
}

enum nvml_result nvmlDeviceGetCurrentClocksThrottleReasons(struct nvml_device *device, unsigned long long *reasons) {
    return nvmlDeviceGetCurrentClocksEventReasons(device, reasons);
}
