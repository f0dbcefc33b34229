// The part of NVML that the stand-in provides. The toolkit does not always come with NVML's own header.
#ifndef STAND_IN_NVML_H
#define STAND_IN_NVML_H

enum nvml_result {
    NVML_SUCCESS = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7
};
enum nvml_clock { NVML_CLOCK_GRAPHICS, NVML_CLOCK_SM, NVML_CLOCK_MEMORY, NVML_CLOCK_VIDEO };
struct nvml_device;

#pragma GCC visibility push(default)
enum nvml_result nvmlInit_v2(void);
enum nvml_result nvmlShutdown(void);
enum nvml_result nvmlSystemGetDriverVersion(char *version, unsigned length);
enum nvml_result nvmlDeviceGetHandleByPciBusId_v2(const char *identifier, struct nvml_device **device);
enum nvml_result nvmlDeviceGetClockInfo(struct nvml_device *device, enum nvml_clock clock, unsigned *megahertz);
// Both give the number in CUDA_STAND_IN_REASONS, or 0.
enum nvml_result nvmlDeviceGetCurrentClocksEventReasons(struct nvml_device *device, unsigned long long *reasons);
enum nvml_result nvmlDeviceGetCurrentClocksThrottleReasons(struct nvml_device *device, unsigned long long *reasons);
#pragma GCC visibility pop

#endif
