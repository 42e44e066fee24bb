#include "search/counters/training.h"

#include <stdlib.h>

#include "base/stats.h"

/* More rows than this no longer improve trees of our size. */
enum { MAX_PROFILES = 20000 };

/* How many of the rows in `order` it takes to have `profiles` with counters. */
static size_t rows_for(const tfk_dataset *table, const size_t *order, size_t profiles) {
    size_t count = 0;
    for (; count < table->count; count++) {
        if (!tfk_profile_has_counters(&table->rows[order[count]].profile)) continue;
        if (profiles-- == 0) break;
    }
    return count;
}

static struct tfk_counter_error measure(const tfk_counter_model *model, tfk_counter counter,
                                        const size_t *rows, size_t count, double *errors) {
    const tfk_counter_trees *fitted = &model->counters[counter];
    size_t measured = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        double truth = model->table.rows[rows[i]].profile.of[counter];
        double guess = tfk_counter_trees_predict(fitted, counter,
                                                 tfk_dataset_features(&model->table, rows[i]));
        if (isnan(truth) || isnan(guess)) continue;
        /* A count where there should be none is wholly wrong, but not infinitely so. */
        double error = fabs(guess - truth);
        if (counter != TFK_FAILURE) error = truth > 0 ? error / truth : error > 0;
        sum += errors[measured++] = error;
    }
    if (measured == 0) return (struct tfk_counter_error){NAN, NAN};
    return (struct tfk_counter_error){tfk_median(errors, measured), sum / (double)measured};
}

static tfk_status train(tfk_counter_model *model, double fraction, const size_t *order,
                        double *scratch, tfk_training *out, tfk_error *err) {
    const tfk_dataset *table = &model->table;
    size_t profiles = tfk_dataset_profiles(table);
    size_t trained = (size_t)fmin(ceil(fraction * (double)profiles), MAX_PROFILES);
    size_t held = trained < profiles ? profiles - trained : profiles / 5;
    size_t split = rows_for(table, order, profiles - held);
    *out = (tfk_training){table->count, profiles, trained, .held_profiles = held};

    TFK_TRY(tfk_counter_model_fit(model, TFK_ALL_COUNTERS, order, split, err));
    for (tfk_counter c = 0; c < TFK_COUNTER_COUNT; c++)
        out->errors[c] = measure(model, c, order + split, table->count - split, scratch);
    if (trained < profiles || held == 0) return TFK_OK;
    return tfk_counter_model_fit(model, TFK_ALL_COUNTERS, NULL, 0, err);
}

tfk_status tfk_counter_model_train(tfk_counter_model *model, double fraction, uint64_t seed,
                                   tfk_training *out, tfk_error *err) {
    size_t *order = tfk_dataset_shuffle(&model->table, seed);
    double *scratch = calloc(model->table.count + 1, sizeof *scratch);
    tfk_status status =
        order && scratch ? train(model, fraction, order, scratch, out, err) : tfk_no_memory(err);
    free(order);
    free(scratch);
    return status;
}
