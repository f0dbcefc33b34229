#include "base/statistics.h"

#include <math.h>

static void sort_into(double *sorted, const double *values, int count) {
    for (int i = 0; i < count; i++) {
        int at = i;
        for (; at > 0 && sorted[at - 1] > values[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = values[i];
    }
}

double statistics_median(const double *values, int count) {
    double sorted[MOST_SAMPLES] = {0};
    sort_into(sorted, values, count);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

double statistics_relative_mad(const double *values, int count) {
    const double median = statistics_median(values, count);
    double deviations[MOST_SAMPLES] = {0};
    for (int i = 0; i < count; i++)
        deviations[i] = fabs(values[i] - median);
    return statistics_median(deviations, count) / median;
}

bool statistics_median_bounds(const double *values, int count, double risk, double *low, double *high) {
    double sorted[MOST_SAMPLES] = {0};
    sort_into(sorted, values, count);
    // The median lies under sorted[k] when at most k values fall below it: a binomial tail.
    int k = -1;
    double term = ldexp(1, -count), tail = term;
    while (tail <= risk) {
        k++;
        term *= (double)(count - k) / (k + 1);
        tail += term;
    }
    *low = sorted[k < 0 ? 0 : k];
    *high = sorted[count - 1 - (k < 0 ? 0 : k)];
    return k >= 0;
}
