// Host memory between unmapped pages, for the devices that run on the CPU.
#ifndef HONE_DEVICE_HOST_MEMORY_H
#define HONE_DEVICE_HOST_MEMORY_H

#include "device/device.h"

typedef struct {
    char *start;
    int64_t bytes;
    void *reservation;
    size_t reserved;
    bool sealed;
} HostMemory;

DeviceStatus host_memory_allocate(HostMemory *memory, int64_t bytes, Extent *extent, Error *error);
void host_memory_release(HostMemory *memory);
// Sealed memory can be read but not written.
void host_memory_seal(HostMemory *memory, bool sealed);

#endif
