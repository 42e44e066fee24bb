/* Summaries of samples. */
#ifndef TFK_BASE_STATS_H
#define TFK_BASE_STATS_H

#include <stddef.h>

void tfk_sort(double *samples, size_t count);
/* Interpolates in sorted samples; NaN if there are none. */
double tfk_quantile(const double *sorted, size_t count, double fraction);
/* Sorts the samples. */
double tfk_median(double *samples, size_t count);
/* A 95 % interval for the median that assumes no distribution; with fewer than six samples, their
 * range. `count` must be positive. */
void tfk_median_interval(const double *sorted, size_t count, double *low, double *high);

#endif
