// Observes an NVIDIA GPU's clock through NVML. It changes nothing.
#ifndef HONE_DEVICE_CUDA_MONITOR_H
#define HONE_DEVICE_CUDA_MONITOR_H

#include "device/device.h"

typedef struct Monitor Monitor;

// Null where the device has no NVML.
Monitor *monitor_create(const DeviceInfo *info);
void monitor_free(Monitor *monitor);
// Gives zeros with no monitor.
void monitor_read(const Monitor *monitor, unsigned *megahertz, uint64_t *reasons);

#endif
