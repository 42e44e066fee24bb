#include "search/counters/importance.h"

#include <stdlib.h>
#include <string.h>

#include "search/counters/trees.h"

enum { MAX_ROWS = 8192, MIN_ROWS_TO_HOLD_OUT = 20, REDRAWS = 2048 };

/* The correct rows, in random order. */
typedef struct sample {
    size_t width, count;
    double *features, *targets;
} sample;

/* Standardised, since trees overlook small absolute differences; and logarithmic where it can be,
 * so that a few very slow configurations do not decide everything. */
static void rescale(double *targets, size_t count) {
    bool positive = true;
    for (size_t i = 0; i < count; i++) positive = positive && targets[i] > 0;
    double largest = 0, mean = 0, variance = 0;
    for (size_t i = 0; i < count; i++) {
        if (positive) targets[i] = log(targets[i]);
        largest = fmax(largest, fabs(targets[i]));
    }
    for (size_t i = 0; largest > 0 && i < count; i++) {
        targets[i] /= largest;
        mean += targets[i] / (double)count;
    }
    for (size_t i = 0; i < count; i++) variance += pow(targets[i] - mean, 2) / (double)count;
    for (size_t i = 0; i < count; i++)
        targets[i] = variance > 1e-24 ? (targets[i] - mean) / sqrt(variance) : 0;
}

static void take_sample(const tfk_dataset *dataset, const size_t *order, sample *out) {
    for (size_t i = 0; i < dataset->count && out->count < MAX_ROWS; i++) {
        double objective = dataset->rows[order[i]].objective;
        if (!isfinite(objective)) continue;
        memcpy(out->features + out->count * out->width, tfk_dataset_features(dataset, order[i]),
               out->width * sizeof *out->features);
        out->targets[out->count++] = objective;
    }
    rescale(out->targets, out->count);
}

static tfk_status measure_fit(const sample *rows, double *out, tfk_error *err) {
    *out = NAN;
    if (rows->count < MIN_ROWS_TO_HOLD_OUT) return TFK_OK;
    size_t trained = rows->count - rows->count / 5;
    tfk_trees trees;
    TFK_TRY(tfk_trees_fit(rows->features, rows->width, rows->targets, trained, &trees, err));
    double missed = 0, total = 0;
    for (size_t r = trained; r < rows->count; r++) {
        double guess = tfk_trees_predict(&trees, rows->features + r * rows->width);
        missed += pow(guess - rows->targets[r], 2);
        total += pow(rows->targets[r], 2);
    }
    tfk_trees_clear(&trees);
    if (total > 0) *out = fmax(0, 1 - missed / total);
    return TFK_OK;
}

static tfk_status measure_shares(const sample *rows, double *shares, tfk_error *err) {
    if (rows->count < 2) return TFK_OK;
    tfk_trees trees;
    TFK_TRY(tfk_trees_fit(rows->features, rows->width, rows->targets, rows->count, &trees, err));
    tfk_random random = tfk_random_seeded(0);
    double features[TFK_MAX_PARAMETERS], total = 0;
    for (size_t draw = 0; draw < REDRAWS; draw++) {
        const double *own = rows->features + draw % rows->count * rows->width;
        const double *other = rows->features + tfk_random_below(&random, rows->count) * rows->width;
        double before = tfk_trees_predict(&trees, own);
        memcpy(features, own, rows->width * sizeof *features);
        for (size_t c = 0; c < rows->width; c++) {
            features[c] = other[c];
            double moved = pow(tfk_trees_predict(&trees, features) - before, 2);
            features[c] = own[c];
            shares[c] += moved;
            total += moved;
        }
    }
    tfk_trees_clear(&trees);
    for (size_t c = 0; total > 0 && c < rows->width; c++) shares[c] /= total;
    return TFK_OK;
}

tfk_status tfk_find_importance(const tfk_dataset *dataset, tfk_importance *out, tfk_error *err) {
    size_t width = dataset->schema.width;
    size_t room = (dataset->count < MAX_ROWS ? dataset->count : MAX_ROWS) + 1;
    size_t *order = tfk_dataset_shuffle(dataset, 0);
    sample rows = {width, 0, calloc(room * width + 1, sizeof(double)),
                   calloc(room, sizeof(double))};
    tfk_status status = order && rows.features && rows.targets ? TFK_OK : tfk_no_memory(err);
    *out = (tfk_importance){0};
    if (status == TFK_OK) {
        take_sample(dataset, order, &rows);
        status = measure_fit(&rows, &out->fit, err);
    }
    if (status == TFK_OK) status = measure_shares(&rows, out->shares, err);
    free(order);
    free(rows.features);
    free(rows.targets);
    return status;
}
