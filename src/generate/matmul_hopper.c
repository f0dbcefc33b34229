#include "generate/writers.h"

const char *matmul_for_hopper(const Product *product, const DeviceLimits *limits) {
    (void)product;
    (void)limits;
    return NULL;
}
