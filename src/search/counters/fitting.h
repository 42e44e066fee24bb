/* The inside of a counter model, for the code that makes, stores and reads one. */
#ifndef TFK_SEARCH_COUNTERS_FITTING_H
#define TFK_SEARCH_COUNTERS_FITTING_H

#include "search/counters/dataset.h"
#include "search/counters/model.h"
#include "search/counters/trees.h"

/* Counts span many decades and are often zero, so the trees predict log(value + offset). */
typedef struct tfk_counter_trees {
    tfk_trees trees; /* empty if the counter was never seen */
    double offset;   /* 0: the trees predict the value itself */
} tfk_counter_trees;

struct tfk_counter_model {
    tfk_dataset table; /* its rows are the exact answers; a trained model has only the schema */
    tfk_counter_trees counters[TFK_COUNTER_COUNT];
};

/* Replaces the trees of the counters in `which` by ones fitted to the table. Only rows
 * `order[0..count)` are used, or all if `order` is NULL. */
tfk_status tfk_counter_model_fit(tfk_counter_model *model, tfk_counter_set which,
                                 const size_t *order, size_t count, tfk_error *err);
/* By the trees alone; NaN if the counter was never seen. */
double tfk_counter_trees_predict(const tfk_counter_trees *fitted, tfk_counter counter,
                                 const double *features);

/* The point in the model's terms. The model has passed tfk_counter_model_check(). */
void tfk_counter_model_encode(const tfk_counter_model *model, const tfk_space *space,
                              const tfk_index *point, double features[TFK_MAX_PARAMETERS]);
/* What the table says, and for the rest of `which`, what the trees say. */
tfk_profile tfk_counter_model_predict(const tfk_counter_model *model, const tfk_space *space,
                                      const tfk_index *point, tfk_counter_set which);

/* Holds the recording's rows and no trees yet. TFK_INVALID if no trial has counters. */
tfk_status tfk_counter_model_tabulate(const tfk_recording *recording, tfk_counter_model **out,
                                      tfk_error *err);
/* Writes the schema and the trees. `about` is kept in the file for people to read. */
tfk_status tfk_counter_model_save(const tfk_counter_model *model, json_t *about, const char *path,
                                  tfk_error *err);

#endif
