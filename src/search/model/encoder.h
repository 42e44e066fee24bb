/* Points as inputs of a Gaussian process: their features, and the hints that exist before anything
 * is measured (the opinions of earlier runs, and round sizes). */
#ifndef TFK_SEARCH_MODEL_ENCODER_H
#define TFK_SEARCH_MODEL_ENCODER_H

#include "search/model/prior.h"

enum { TFK_MAX_PRIORS = 8 };

typedef struct tfk_encoder {
    tfk_features features;
    tfk_prior *priors[TFK_MAX_PRIORS];
    size_t prior_count;
} tfk_encoder;

typedef struct tfk_encoded {
    float input[TFK_GP_MAX_WIDTH];
    float hunch; /* how much merit the hints promise, up to a constant */
} tfk_encoded;

/* Takes the context's counter model, and its first priors that are of use. `out` starts zeroed and
 * must not move; clear it also on failure. */
tfk_status tfk_encoder_init(tfk_encoder *out, const tfk_search_context *context, tfk_error *err);
void tfk_encoder_clear(tfk_encoder *encoder);
/* Gives the process its channels, trends and usual weights, and no rows. */
void tfk_encoder_shape(const tfk_encoder *encoder, tfk_gp *gp);
/* Up to TFK_GP_LANES points at once. */
void tfk_encoder_encode(tfk_encoder *encoder, const tfk_point *points, size_t count,
                        tfk_encoded *out);

#endif
