#include "generate/writers.h"

const char *matvec_for_cpu(const Product *product, const DeviceLimits *limits) {
    (void)product;
    (void)limits;
    return NULL;
}
