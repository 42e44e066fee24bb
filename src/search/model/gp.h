/* Gaussian-process regression on vectors of floats.
 *
 * An input holds `channels` coordinates and then `trends`. Two inputs covary by
 *     tfk_gp_decay(sum of weight * min(|difference|, 1) over the channels)
 *     + sum of weight * product over the trends + TFK_GP_LEVEL,
 * so a channel of whole numbers only asks "equal or not", and a trend is a linear term. The factor
 * grows a row at a time and does not depend on the targets, which may change freely. */
#ifndef TFK_SEARCH_MODEL_GP_H
#define TFK_SEARCH_MODEL_GP_H

#include <math.h>

#include "base/error.h"

/* Both versions do the same operations in the same order, so their results are equal. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define TFK_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define TFK_VECTORISED
#endif

enum { TFK_GP_LANES = 32, TFK_GP_MAX_ROWS = 320, TFK_GP_MAX_WIDTH = 192 };

/* The variance of the unknown constant. */
#define TFK_GP_LEVEL 1.0F

typedef struct tfk_gp {
    size_t channels, trends, count;
    /* One for each channel and trend, then the noise; `usual` is where fitting pulls them. */
    float weights[TFK_GP_MAX_WIDTH + 1], usual[TFK_GP_MAX_WIDTH + 1];
    float inputs[TFK_GP_MAX_ROWS][TFK_GP_MAX_WIDTH];
    float factor[TFK_GP_MAX_ROWS][TFK_GP_MAX_ROWS]; /* Cholesky, with the diagonal inverted */
    float whitened[TFK_GP_MAX_ROWS];                /* the targets, solved against the factor */
    float amplitude;                                /* the deviation that a weight of 1 means */
} tfk_gp;

/* Queries side by side, with what has been worked out for them so far. */
typedef struct tfk_gp_block {
    size_t rows; /* of the process that are accounted for; set to 0 when it or an input changes */
    float mean[TFK_GP_LANES], variance[TFK_GP_LANES]; /* the variance is in units of amplitude² */
    float inputs[TFK_GP_MAX_WIDTH][TFK_GP_LANES];
    float projections[TFK_GP_MAX_ROWS][TFK_GP_LANES];
} tfk_gp_block;

static inline size_t tfk_gp_width(const tfk_gp *gp) {
    return gp->channels + gp->trends;
}

static inline float tfk_gp_gap(float a, float b) {
    float gap = fabsf(a - b);
    return gap < 1 ? gap : 1;
}

/* (1 + d/8)^-8: a mixture of exponentials, close to exp(-d), that compilers can vectorise. */
static inline float tfk_gp_decay(float distance) {
    float power = 1 / (1 + distance / 8);
    power *= power;
    power *= power;
    return power * power;
}

/* No rows, and the usual weights, which the caller has filled in. */
void tfk_gp_reset(tfk_gp *gp);
/* Adds a row; there must be room. After the weights change, set `count` to 0 and add all again. */
void tfk_gp_add(tfk_gp *gp, const float *input);
/* One target for each row. A NaN stands for a result still to come: it is taken to be what the rows
 * before it predict, and is replaced by that. */
void tfk_gp_set_targets(tfk_gp *gp, float *targets);

void tfk_gp_block_set(const tfk_gp *gp, tfk_gp_block *block, size_t lane, const float *input);
/* Copies one query with its prediction; both blocks must be up to date. */
void tfk_gp_block_move(const tfk_gp *gp, tfk_gp_block *to, size_t to_lane, const tfk_gp_block *from,
                       size_t from_lane);
/* Brings means and variances up to date, at a cost of `count` for each new row and lane. */
void tfk_gp_predict(const tfk_gp *gp, tfk_gp_block *block);

/* For many means and no variances: after tfk_gp_set_targets(), take the coefficients once. */
void tfk_gp_coefficients(const tfk_gp *gp, float *coefficients);
void tfk_gp_predict_means(const tfk_gp *gp, const float *coefficients, tfk_gp_block *block);

/* Moves the weights towards the most probable ones for `count` inputs
 * and their targets. Costs `steps` times count³. The rows are then out of date. */
tfk_status tfk_gp_fit(tfk_gp *gp, const float *const *inputs, const float *targets, size_t count,
                      size_t steps, tfk_error *err);

#endif
