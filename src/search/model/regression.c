#include "search/model/regression.h"

enum { FITTED_ROWS = 64, FIT_STEPS = 8, SHORT_LIST = 16 };

/* Returns how many terms there are. */
static size_t linear_terms(const tfk_features *features, const tfk_index *point, float *terms) {
    tfk_features_encode(features, point, terms);
    size_t count = features->count;
    for (size_t f = 0; f < features->count; f++) {
        const tfk_feature *feature = &features->items[f];
        if (feature->kind != TFK_FEATURE_IDENTITY) continue;
        terms[f] = point[feature->parameter] == 0;
        if (feature->value_count > SHORT_LIST) continue;
        for (size_t i = 1; i < feature->value_count && count < TFK_GP_MAX_WIDTH; i++) {
            terms[count++] = point[feature->parameter] == i;
        }
    }
    return count;
}

static size_t encode(const tfk_regression *model, const tfk_index *point, float *input) {
    if (model->linear) return linear_terms(model->features, point, input);
    tfk_features_encode(model->features, point, input);
    return model->features->count;
}

static tfk_status fit_weights(tfk_gp *gp, const float *targets, size_t count, tfk_error *err) {
    const float *inputs[FITTED_ROWS];
    float picked[FITTED_ROWS];
    size_t fitted = count < FITTED_ROWS ? count : FITTED_ROWS;
    for (size_t i = 0; i < fitted; i++) {
        inputs[i] = gp->inputs[i * count / fitted];
        picked[i] = targets[i * count / fitted];
    }
    return tfk_gp_fit(gp, inputs, picked, fitted, FIT_STEPS, err);
}

tfk_status tfk_regression_fit(tfk_regression *model, const tfk_example *examples, size_t count,
                              float level, tfk_error *err) {
    tfk_gp *gp = &model->gp;
    float targets[TFK_GP_MAX_ROWS];
    size_t width = 0;
    model->level = level;
    for (size_t i = 0; i < count; i++) {
        width = encode(model, examples[i].point, gp->inputs[i]);
        targets[i] = examples[i].target - level;
    }
    /* A process of trends alone is ridge regression. */
    gp->channels = model->linear ? 0 : width;
    gp->trends = width - gp->channels;
    for (size_t f = 0; f < width; f++) {
        gp->usual[f] = model->linear ? 0.2F : model->features->items[f].weight;
    }
    gp->usual[width] = model->linear ? 0.2F : 0.02F;
    tfk_gp_reset(gp);
    TFK_TRY(fit_weights(gp, targets, count, err));
    for (size_t i = 0; i < count; i++) tfk_gp_add(gp, gp->inputs[i]);
    tfk_gp_set_targets(gp, targets);
    tfk_gp_coefficients(gp, model->coefficients);
    return TFK_OK;
}

void tfk_regression_predict(tfk_regression *model, const tfk_point *points, size_t count,
                            float *out) {
    if (count == 0) return;
    for (size_t i = 0; i < count; i++) {
        float input[TFK_GP_MAX_WIDTH];
        encode(model, points[i].at, input);
        tfk_gp_block_set(&model->gp, &model->block, i, input);
    }
    tfk_gp_predict_means(&model->gp, model->coefficients, &model->block);
    for (size_t i = 0; i < count; i++) out[i] = model->level + model->block.mean[i];
}
