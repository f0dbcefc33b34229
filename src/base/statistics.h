// Order statistics of small samples.
#ifndef HONE_BASE_STATISTICS_H
#define HONE_BASE_STATISTICS_H

#include <stdbool.h>

enum { MOST_SAMPLES = 101 };

// All take from 1 to MOST_SAMPLES values, in any order.
double statistics_median(const double *values, int count);
// The median absolute deviation, over the median.
double statistics_relative_mad(const double *values, int count);
// Bounds on the true median that assume nothing of the distribution (the sign test). Each is wrong with a
// chance of at most `risk`. False, with the extremes, where there are too few values for that.
bool statistics_median_bounds(const double *values, int count, double risk, double *low, double *high);

#endif
