/* The most probable weights: the marginal likelihood, with the amplitude solved for, times a
 * log-normal prior on each weight. Steps follow only the gradient's sign (Rprop), which needs no
 * line search and does not mind the scale of a weight. */
#include <stdlib.h>
#include <string.h>

#include "search/model/gp.h"

/* Of a weight's logarithm around the usual one. */
#define PRIOR_DEVIATION 0.85
#define FIRST_STEP 0.3
/* Keeps the covariance matrix well within what floats can factor. */
#define LEAST_NOISE 1e-3F

/* Matrices are n by n, and only their lower triangles are used. */
typedef struct workspace {
    size_t n;
    float *columns;  /* the inputs, a channel at a time */
    float *slopes;   /* of each covariance by its distance, negated; then times `pull` */
    double *inverse; /* of the covariances; then `pull`, the likelihood's slope by each of them */
} workspace;

TFK_VECTORISED static void fill_covariances(const tfk_gp *gp, workspace *work) {
    size_t n = work->n;
    for (size_t i = 0; i < n; i++) {
        float distances[TFK_GP_MAX_ROWS], linear[TFK_GP_MAX_ROWS];
        for (size_t j = 0; j <= i; j++) distances[j] = 0, linear[j] = TFK_GP_LEVEL;
        for (size_t f = 0; f < gp->channels; f++) {
            const float *column = work->columns + f * n, weight = gp->weights[f], own = column[i];
            for (size_t j = 0; j <= i; j++) distances[j] += weight * tfk_gp_gap(own, column[j]);
        }
        for (size_t f = gp->channels; f < tfk_gp_width(gp); f++) {
            const float *column = work->columns + f * n, slope = gp->weights[f] * column[i];
            for (size_t j = 0; j <= i; j++) linear[j] += slope * column[j];
        }
        for (size_t j = 0; j <= i; j++) {
            float decayed = tfk_gp_decay(distances[j]);
            work->slopes[i * n + j] = decayed / (1 + distances[j] / 8);
            work->inverse[i * n + j] = decayed + linear[j];
        }
        work->inverse[i * n + i] += gp->weights[tfk_gp_width(gp)];
    }
}

static inline double symmetric(const double *matrix, size_t n, size_t i, size_t j) {
    return i >= j ? matrix[i * n + j] : matrix[j * n + i];
}

/* In place, by bordering: each row extends the inverse of the rows above it. */
TFK_VECTORISED static void invert(double *matrix, size_t n) {
    for (size_t k = 0; k < n; k++) {
        double solved[TFK_GP_MAX_ROWS], *border = matrix + k * n, rest = border[k];
        for (size_t i = 0; i < k; i++) {
            const double *row = matrix + i * n;
            double sums[4] = {0}, own = border[i], sum = row[i] * own;
            size_t j = 0;
            for (; j + 4 <= i; j += 4) {
                for (size_t l = 0; l < 4; l++) sums[l] += row[j + l] * border[j + l];
            }
            for (; j < i; j++) sum += row[j] * border[j];
            for (j = 0; j < i; j++) solved[j] += row[j] * own;
            solved[i] = sum + (sums[0] + sums[2]) + (sums[1] + sums[3]);
        }
        for (size_t i = 0; i < k; i++) rest -= solved[i] * border[i];
        border[k] = 1 / fmax(rest, LEAST_NOISE / 2);
        for (size_t i = 0; i < k; i++) {
            double *row = matrix + i * n, scaled = solved[i] * border[k];
            for (size_t j = 0; j <= i; j++) row[j] += scaled * solved[j];
            border[i] = -scaled;
        }
    }
}

/* False if the targets are all zero, and so say nothing. */
static bool turn_inverse_into_pull(workspace *work, const float *targets) {
    size_t n = work->n;
    double solved[TFK_GP_MAX_ROWS], energy = 0;
    for (size_t i = 0; i < n; i++) {
        solved[i] = 0;
        for (size_t j = 0; j < n; j++) solved[i] += symmetric(work->inverse, n, i, j) * targets[j];
        energy += solved[i] * targets[i];
    }
    if (!(energy > 1e-20)) return false;
    for (size_t i = 0; i < n; i++) {
        double *row = work->inverse + i * n, scaled = solved[i] * (double)n / energy;
        for (size_t j = 0; j <= i; j++) {
            row[j] = scaled * solved[j] - row[j];
            work->slopes[i * n + j] *= (float)row[j];
        }
        row[i] /= 2;
    }
    return true;
}

TFK_VECTORISED static double channel_slope(const workspace *work, const float *column) {
    float sums[TFK_GP_MAX_ROWS] = {0};
    for (size_t i = 1; i < work->n; i++) {
        const float *slopes = work->slopes + i * work->n, own = column[i];
        for (size_t j = 0; j < i; j++) sums[j] += slopes[j] * tfk_gp_gap(own, column[j]);
    }
    double sum = 0;
    for (size_t j = 0; j < work->n; j++) sum -= sums[j];
    return sum;
}

/* Of the log-likelihood by weight `f`. */
static double likelihood_slope(const tfk_gp *gp, const workspace *work, size_t f) {
    size_t n = work->n;
    const float *column = work->columns + f * n;
    if (f < gp->channels) return channel_slope(work, column);
    double sum = 0;
    for (size_t i = 0; i < n; i++) {
        const double *pull = work->inverse + i * n;
        if (f == tfk_gp_width(gp)) {
            sum += pull[i];
        } else {
            for (size_t j = 0; j <= i; j++) sum += pull[j] * column[i] * column[j];
        }
    }
    return sum;
}

static void climb(tfk_gp *gp, workspace *work, const float *targets, size_t steps) {
    size_t width = tfk_gp_width(gp);
    double moves[TFK_GP_MAX_WIDTH + 1] = {0};
    for (size_t step = 0; step < steps; step++) {
        fill_covariances(gp, work);
        invert(work->inverse, work->n);
        if (!turn_inverse_into_pull(work, targets)) return;
        for (size_t f = 0; f <= width; f++) {
            double strayed = log((double)gp->weights[f] / gp->usual[f]);
            double slope = gp->weights[f] * likelihood_slope(gp, work, f) -
                           strayed / (PRIOR_DEVIATION * PRIOR_DEVIATION);
            double size = fabs(moves[f]) * (slope * moves[f] > 0 ? 1.2 : 0.5);
            moves[f] = copysign(step ? fmin(size, 1) : FIRST_STEP, slope);
            gp->weights[f] *= (float)exp(moves[f]);
        }
        gp->weights[width] = fmaxf(gp->weights[width], LEAST_NOISE);
    }
}

tfk_status tfk_gp_fit(tfk_gp *gp, const float *const *inputs, const float *targets, size_t count,
                      size_t steps, tfk_error *err) {
    if (count < 3) return TFK_OK;
    size_t width = tfk_gp_width(gp);
    workspace work = {
        .n = count,
        .columns = calloc((width + 1) * count, sizeof *work.columns),
        .slopes = malloc(count * count * sizeof *work.slopes),
        .inverse = malloc(count * count * sizeof *work.inverse),
    };
    bool ready = work.columns && work.slopes && work.inverse;
    if (ready) {
        for (size_t i = 0; i < count; i++) {
            for (size_t f = 0; f < width; f++) work.columns[f * count + i] = inputs[i][f];
        }
        climb(gp, &work, targets, steps);
    }
    free(work.columns);
    free(work.slopes);
    free(work.inverse);
    return ready ? TFK_OK : tfk_no_memory(err);
}
