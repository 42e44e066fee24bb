/* Which parameters matter, from objectives alone. */
#ifndef TFK_SEARCH_COUNTERS_IMPORTANCE_H
#define TFK_SEARCH_COUNTERS_IMPORTANCE_H

#include "search/counters/dataset.h"

typedef struct tfk_importance {
    /* For each column, how far trees fitted to the objective move when it alone is redrawn. The
     * shares add up to 1, or are all 0 if nothing moves. */
    double shares[TFK_MAX_PARAMETERS];
    /* The share of the variance that such trees predict on rows held out; NaN with too few rows. */
    double fit;
} tfk_importance;

tfk_status tfk_find_importance(const tfk_dataset *dataset, tfk_importance *out, tfk_error *err);

#endif
