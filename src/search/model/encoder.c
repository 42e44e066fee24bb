#include "search/model/encoder.h"

/* The merit that is expected of a point for being the priors' favourite, and of a round size. */
#define PRIOR_HUNCH 0.1F
#define ROUND_HUNCH 0.15F

/* An input is: the features; each prior's opinion as a channel; each again as a trend; roundness.
 */
_Static_assert(TFK_MAX_FEATURES + 2 * TFK_MAX_PRIORS + 1 <= TFK_GP_MAX_WIDTH, "inputs must fit");

tfk_status tfk_encoder_init(tfk_encoder *out, const tfk_search_context *context, tfk_error *err) {
    TFK_TRY(tfk_features_init(&out->features, context->space, err));
    tfk_prior *prior = NULL;
    if (context->model)
        TFK_TRY(tfk_prior_from_model(context->model, context->space, &out->features, &prior, err));
    if (prior) out->priors[out->prior_count++] = prior;
    for (size_t i = 0; i < context->prior_count && out->prior_count < TFK_MAX_PRIORS; i++) {
        TFK_TRY(tfk_prior_create(&context->priors[i], context->space, &out->features, &prior, err));
        if (prior) out->priors[out->prior_count++] = prior;
    }
    return TFK_OK;
}

void tfk_encoder_clear(tfk_encoder *encoder) {
    while (encoder->prior_count) tfk_prior_destroy(encoder->priors[--encoder->prior_count]);
    tfk_features_clear(&encoder->features);
}

void tfk_encoder_shape(const tfk_encoder *encoder, tfk_gp *gp) {
    size_t features = encoder->features.count, priors = encoder->prior_count;
    gp->channels = features + priors;
    gp->trends = priors + 1;
    /* What the priors leave unexplained is rougher than the whole, and they act mostly linearly. */
    float *usual = gp->usual, roughness = priors ? 2 : 1;
    for (size_t f = 0; f < features; f++) *usual++ = roughness * encoder->features.items[f].weight;
    for (size_t i = 0; i < priors; i++) *usual++ = 0.08F / (float)priors;
    for (size_t i = 0; i < priors; i++) *usual++ = 1 / (float)priors;
    *usual++ = 0.05F; /* roundness */
    *usual = 0.01F;   /* noise */
    tfk_gp_reset(gp);
}

void tfk_encoder_encode(tfk_encoder *encoder, const tfk_point *points, size_t count,
                        tfk_encoded *out) {
    size_t features = encoder->features.count, priors = encoder->prior_count;
    for (size_t i = 0; i < count; i++) {
        float roundness = tfk_features_roundness(&encoder->features, points[i].at);
        tfk_features_encode(&encoder->features, points[i].at, out[i].input);
        out[i].input[features + 2 * priors] = roundness;
        out[i].hunch = ROUND_HUNCH * roundness;
    }
    for (size_t k = 0; k < priors; k++) {
        float merits[TFK_GP_LANES];
        tfk_prior_rate(encoder->priors[k], points, count, merits);
        for (size_t i = 0; i < count; i++) {
            out[i].input[features + k] = merits[i];
            out[i].input[features + priors + k] = merits[i] - 0.5F;
            out[i].hunch += PRIOR_HUNCH * merits[i] / (float)priors;
        }
    }
}
