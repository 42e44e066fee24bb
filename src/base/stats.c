#include "base/stats.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void tfk_sort(double *samples, size_t count) {
    if (count) qsort(samples, count, sizeof *samples, ascending);
}

double tfk_quantile(const double *sorted, size_t count, double fraction) {
    if (!count) return NAN;
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place;
    if (below + 1 >= count) return sorted[count - 1];
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

double tfk_median(double *samples, size_t count) {
    tfk_sort(samples, count);
    return tfk_quantile(samples, count, 0.5);
}

void tfk_median_interval(const double *sorted, size_t count, double *low, double *high) {
    /* The number of samples below the median is binomial; this is its normal approximation. */
    double outside = floor(((double)count - 1.96 * sqrt((double)count) - 1) / 2);
    size_t skipped = outside > 0 ? (size_t)outside : 0;
    *low = sorted[skipped];
    *high = sorted[count - 1 - skipped];
}
