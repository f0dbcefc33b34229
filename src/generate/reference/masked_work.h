// The work of a workload whose attention has masks.
#ifndef HONE_GENERATE_REFERENCE_MASKED_WORK_H
#define HONE_GENERATE_REFERENCE_MASKED_WORK_H

#include "task/work.h"

// As work_count, less the products for the scores that are hidden, whose share is found by sampling.
Work work_count_unmasked(const Workload *workload);

#endif
