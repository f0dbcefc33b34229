#include "generate/writers.h"

const char *columns_for_cpu(const Pipeline *pipeline, const DeviceLimits *limits) {
    (void)pipeline;
    (void)limits;
    return NULL;
}
