#include "generate/writers.h"

const char *scan_for_gpu(const Pipeline *pipeline, const DeviceLimits *limits) {
    (void)pipeline;
    (void)limits;
    return NULL;
}
