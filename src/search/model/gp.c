#include "search/model/gp.h"

#include <string.h>

enum { LANES = TFK_GP_LANES };

void tfk_gp_reset(tfk_gp *gp) {
    gp->count = 0;
    memcpy(gp->weights, gp->usual, sizeof gp->weights);
}

/* Eight running sums, because a compiler may not reorder a single one. */
static inline float dot(const float *a, const float *b, size_t count) {
    float sums[8] = {0}, sum = 0;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        for (size_t l = 0; l < 8; l++) sums[l] += a[i + l] * b[i + l];
    }
    for (; i < count; i++) sum += a[i] * b[i];
    return sum + ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
           ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

static inline float covariance(const tfk_gp *gp, const float *a, const float *b) {
    float gaps[TFK_GP_MAX_WIDTH], linear = TFK_GP_LEVEL;
    for (size_t f = 0; f < gp->channels; f++) gaps[f] = tfk_gp_gap(a[f], b[f]);
    for (size_t f = gp->channels; f < tfk_gp_width(gp); f++) linear += gp->weights[f] * a[f] * b[f];
    return tfk_gp_decay(dot(gaps, gp->weights, gp->channels)) + linear;
}

TFK_VECTORISED static void extend_factor(tfk_gp *gp, size_t n) {
    const float *input = gp->inputs[n];
    float *row = gp->factor[n], noise = gp->weights[tfk_gp_width(gp)];
    for (size_t i = 0; i < n; i++) row[i] = covariance(gp, input, gp->inputs[i]);
    for (size_t i = 0; i < n; i++) {
        row[i] = (row[i] - dot(row, gp->factor[i], i)) * gp->factor[i][i];
    }
    row[n] = 1 / sqrtf(noise + fmaxf(covariance(gp, input, input) - dot(row, row, n), 0));
}

void tfk_gp_add(tfk_gp *gp, const float *input) {
    memmove(gp->inputs[gp->count], input, tfk_gp_width(gp) * sizeof *input);
    extend_factor(gp, gp->count++);
}

void tfk_gp_set_targets(tfk_gp *gp, float *targets) {
    double squares = 0;
    size_t known = 0;
    for (size_t i = 0; i < gp->count; i++) {
        float predicted = dot(gp->factor[i], gp->whitened, i);
        if (isnan(targets[i])) {
            targets[i] = predicted;
        } else {
            known++;
        }
        gp->whitened[i] = (targets[i] - predicted) * gp->factor[i][i];
        squares += gp->whitened[i] * gp->whitened[i];
    }
    gp->amplitude = (float)sqrt(squares / fmax((double)known - 1, 1));
}

void tfk_gp_block_set(const tfk_gp *gp, tfk_gp_block *block, size_t lane, const float *input) {
    for (size_t f = 0; f < tfk_gp_width(gp); f++) block->inputs[f][lane] = input[f];
    block->rows = 0;
}

void tfk_gp_block_move(const tfk_gp *gp, tfk_gp_block *to, size_t to_lane, const tfk_gp_block *from,
                       size_t from_lane) {
    for (size_t f = 0; f < tfk_gp_width(gp); f++) {
        to->inputs[f][to_lane] = from->inputs[f][from_lane];
    }
    for (size_t i = 0; i < from->rows; i++) {
        to->projections[i][to_lane] = from->projections[i][from_lane];
    }
    to->mean[to_lane] = from->mean[from_lane];
    to->variance[to_lane] = from->variance[from_lane];
}

TFK_VECTORISED static void covariances(const tfk_gp *gp, const float *input,
                                       const tfk_gp_block *block, float *out) {
    float sums[LANES] = {0};
    for (size_t f = 0; f < gp->channels; f++) {
        for (size_t l = 0; l < LANES; l++) {
            sums[l] += gp->weights[f] * tfk_gp_gap(input[f], block->inputs[f][l]);
        }
    }
    for (size_t l = 0; l < LANES; l++) sums[l] = tfk_gp_decay(sums[l]) + TFK_GP_LEVEL;
    for (size_t f = gp->channels; f < tfk_gp_width(gp); f++) {
        float slope = gp->weights[f] * input[f];
        for (size_t l = 0; l < LANES; l++) sums[l] += slope * block->inputs[f][l];
    }
    memcpy(out, sums, sizeof sums);
}

/* The sum of the block's first `count` projections, each times its factor. */
TFK_VECTORISED static void combine(const tfk_gp_block *block, const float *factors, size_t count,
                                   float *out) {
    float sums[LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t l = 0; l < LANES; l++) sums[l] += factors[i] * block->projections[i][l];
    }
    memcpy(out, sums, sizeof sums);
}

static void set_variances_before_any_row(const tfk_gp *gp, tfk_gp_block *block) {
    for (size_t l = 0; l < LANES; l++) block->variance[l] = 1 + TFK_GP_LEVEL;
    for (size_t f = gp->channels; f < tfk_gp_width(gp); f++) {
        for (size_t l = 0; l < LANES; l++) {
            block->variance[l] += gp->weights[f] * block->inputs[f][l] * block->inputs[f][l];
        }
    }
}

void tfk_gp_predict(const tfk_gp *gp, tfk_gp_block *block) {
    if (block->rows == 0) set_variances_before_any_row(gp, block);
    for (size_t i = block->rows; i < gp->count; i++) {
        float whole[LANES], explained[LANES], scale = gp->factor[i][i];
        covariances(gp, gp->inputs[i], block, whole);
        combine(block, gp->factor[i], i, explained);
        for (size_t l = 0; l < LANES; l++) {
            float projection = (whole[l] - explained[l]) * scale;
            block->projections[i][l] = projection;
            block->variance[l] -= projection * projection;
        }
    }
    block->rows = gp->count;
    combine(block, gp->whitened, gp->count, block->mean);
}

void tfk_gp_coefficients(const tfk_gp *gp, float *coefficients) {
    memcpy(coefficients, gp->whitened, gp->count * sizeof *coefficients);
    for (size_t i = gp->count; i-- > 0;) {
        float solved = coefficients[i] *= gp->factor[i][i];
        for (size_t j = 0; j < i; j++) coefficients[j] -= solved * gp->factor[i][j];
    }
}

void tfk_gp_predict_means(const tfk_gp *gp, const float *coefficients, tfk_gp_block *block) {
    for (size_t i = 0; i < gp->count; i++) {
        covariances(gp, gp->inputs[i], block, block->projections[i]);
    }
    combine(block, coefficients, gp->count, block->mean);
    block->rows = 0;
}
