#include "device/cuda/monitor.h"

#include "base/system.h"

#include <stdlib.h>

enum { MULTIPROCESSOR_CLOCK = 1 };

struct Monitor {
    int (*start)(void);
    int (*stop)(void);
    int (*find)(const char *, void **);
    int (*clock)(void *, int, unsigned *);
    int (*reasons)(void *, unsigned long long *);
    int (*older_reasons)(void *, unsigned long long *);
    void *device;
};

Monitor *monitor_create(const DeviceInfo *info) {
    static const char *const files[] = {"libnvidia-ml.so.1", NULL};
    static const Symbol symbols[] = {
        {"nvmlInit_v2", offsetof(Monitor, start), false},
        {"nvmlShutdown", offsetof(Monitor, stop), false},
        {"nvmlDeviceGetHandleByPciBusId_v2", offsetof(Monitor, find), false},
        {"nvmlDeviceGetClockInfo", offsetof(Monitor, clock), false},
        {"nvmlDeviceGetCurrentClocksEventReasons", offsetof(Monitor, reasons), true},
        {"nvmlDeviceGetCurrentClocksThrottleReasons", offsetof(Monitor, older_reasons), true}};
    Monitor monitor = {0};
    Error ignored;
    if (!info->bus[0] || !system_load_library(files, symbols, COUNT_OF(symbols), &monitor, &ignored) || monitor.start())
        return NULL;
    if (monitor.find(info->bus, &monitor.device)) {
        monitor.stop();
        return NULL;
    }
    monitor.reasons = monitor.reasons ? monitor.reasons : monitor.older_reasons;
    return memcpy(memory_take(sizeof monitor), &monitor, sizeof monitor);
}

void monitor_free(Monitor *monitor) {
    if (monitor)
        monitor->stop();
    free(monitor);
}

void monitor_read(const Monitor *monitor, unsigned *megahertz, uint64_t *reasons) {
    unsigned long long bits = 0;
    if (!monitor || !monitor->reasons || monitor->clock(monitor->device, MULTIPROCESSOR_CLOCK, megahertz) ||
        monitor->reasons(monitor->device, &bits))
        *megahertz = 0;
    *reasons = bits;
}
