// Python functions as kernels: the worker loads an interpreter, and they work on its buffers through PyTorch.
#ifndef HONE_DEVICE_PYTHON_H
#define HONE_DEVICE_PYTHON_H

#include "device/host_code.h"

// What stands for a binary: this, and then the JSON that python/hone/worker.py reads.
#define PYTHON_MAGIC "#!python\n"

// `prepare` comes before the timer for each call, in order, and `finish` after it. That returns what went wrong, or
// null.
typedef struct HostCalls {
    Thunk prepare, call;
    const char *(*finish)(void);
} HostCalls;

// The interpreter is that of HONE_PYTHON_LIBRARY and HONE_PYTHON_PATH. It stays, so a worker loads only one such
// kernel.
DeviceStatus python_load(Bytes binary, HostCalls *calls, Error *error);

static inline bool python_is_binary(Bytes binary) {
    return binary.size > strlen(PYTHON_MAGIC) && memcmp(binary.data, PYTHON_MAGIC, strlen(PYTHON_MAGIC)) == 0;
}

// Of the calls of one run, which belong to one kernel.
DeviceStatus python_finish(const DeviceCall *calls, int count, Error *error);

#endif
