/* Turning a table of counters into a model of trees, and measuring how good they are. */
#ifndef TFK_SEARCH_COUNTERS_TRAINING_H
#define TFK_SEARCH_COUNTERS_TRAINING_H

#include "search/counters/fitting.h"

typedef struct tfk_training {
    size_t rows, profiles;                  /* in the table; a profile is a row with counters */
    size_t trained_profiles, held_profiles; /* behind the model, and behind its errors */
    /* Relative to the true value, or for a failure, absolute. NaN if no row could be held out. */
    struct tfk_counter_error {
        double median, mean;
    } errors[TFK_COUNTER_COUNT];
} tfk_training;

/* Fits the trees of a tabulated model to a random `fraction` of its rows. The errors are those on
 * the other rows or, for all rows, those of trees that had a fifth withheld. */
tfk_status tfk_counter_model_train(tfk_counter_model *model, double fraction, uint64_t seed,
                                   tfk_training *out, tfk_error *err);

#endif
