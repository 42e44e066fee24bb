/* A model that is fitted once to a list of results, and then predicts any point's. */
#ifndef TFK_SEARCH_MODEL_REGRESSION_H
#define TFK_SEARCH_MODEL_REGRESSION_H

#include "search/model/features.h"
#include "search/model/gp.h"
#include "search/points.h"

typedef struct tfk_regression {
    const tfk_features *features;
    bool linear; /* in the features, with a term of its own for each value of a short list */
    float level, coefficients[TFK_GP_MAX_ROWS];
    tfk_gp gp;
    tfk_gp_block block;
} tfk_regression;

typedef struct tfk_example {
    const tfk_index *point;
    float target;
} tfk_example;

/* Set `features` and `linear` in a zeroed model first. There are from 1 to TFK_GP_MAX_ROWS
 * examples, and far from all of them a non-linear model tends to `level`. */
tfk_status tfk_regression_fit(tfk_regression *model, const tfk_example *examples, size_t count,
                              float level, tfk_error *err);
/* Up to TFK_GP_LANES points at once. */
void tfk_regression_predict(tfk_regression *model, const tfk_point *points, size_t count,
                            float *out);

#endif
