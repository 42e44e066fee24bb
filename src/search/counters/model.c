#include <stdlib.h>

#include "base/stats.h"
#include "search/counters/fitting.h"

/* A table's trees only fill its gaps, so they need not see all of a large one. */
enum { MAX_ROWS_FOR_GAPS = 1024 };

void tfk_counter_model_destroy(tfk_counter_model *model) {
    if (!model) return;
    for (tfk_counter c = 0; c < TFK_COUNTER_COUNT; c++) tfk_trees_clear(&model->counters[c].trees);
    tfk_dataset_clear(&model->table);
    free(model);
}

/* A hundredth of the typical value that is not zero. */
static double choose_offset(const tfk_dataset *table, tfk_counter counter, const size_t *order,
                            size_t count, double *scratch) {
    size_t positive = 0;
    for (size_t i = 0; i < count; i++) {
        double value = table->rows[order ? order[i] : i].profile.of[counter];
        if (value > 0) scratch[positive++] = value;
    }
    return positive && counter != TFK_FAILURE ? tfk_median(scratch, positive) / 100 : 0;
}

tfk_status tfk_counter_model_fit(tfk_counter_model *model, tfk_counter_set which,
                                 const size_t *order, size_t count, tfk_error *err) {
    const tfk_dataset *table = &model->table;
    if (!order) count = table->count;
    double *targets = calloc(table->count + 1, sizeof *targets);
    if (!targets) return tfk_no_memory(err);
    tfk_status status = TFK_OK;
    for (tfk_counter c = 0; status == TFK_OK && c < TFK_COUNTER_COUNT; c++) {
        if (!(which & TFK_COUNTER_BIT(c))) continue;
        tfk_counter_trees *fitted = &model->counters[c];
        tfk_trees_clear(&fitted->trees);
        fitted->offset = choose_offset(table, c, order, count, targets);
        for (size_t r = 0; r < table->count; r++) targets[r] = NAN;
        for (size_t i = 0; i < count; i++) {
            size_t r = order ? order[i] : i;
            double value = table->rows[r].profile.of[c];
            targets[r] = fitted->offset > 0 ? log(value + fitted->offset) : value;
        }
        status = tfk_trees_fit(table->features, table->schema.width, targets, table->count,
                               &fitted->trees, err);
    }
    free(targets);
    return status;
}

double tfk_counter_trees_predict(const tfk_counter_trees *fitted, tfk_counter counter,
                                 const double *features) {
    if (fitted->trees.count == 0) return NAN;
    double value = tfk_trees_predict(&fitted->trees, features);
    if (fitted->offset > 0) {
        value = exp(value) - fitted->offset;
        /* Scores are relative, so the noise around a true zero would count as a large change. */
        if (value < fitted->offset / 2) return 0;
    }
    return fmin(fmax(value, 0), tfk_counter_is_fraction(counter) ? 1 : 1e30);
}

void tfk_counter_model_encode(const tfk_counter_model *model, const tfk_space *space,
                              const tfk_index *point, double features[TFK_MAX_PARAMETERS]) {
    const tfk_schema *schema = &model->table.schema;
    for (size_t c = 0; c < schema->width; c++) {
        size_t p = 0;
        tfk_space_find_parameter(space, schema->columns[c].name, &p);
        features[c] = tfk_column_encode(&schema->columns[c], tfk_space_value(space, p, point[p]));
    }
}

tfk_profile tfk_counter_model_predict(const tfk_counter_model *model, const tfk_space *space,
                                      const tfk_index *point, tfk_counter_set which) {
    double features[TFK_MAX_PARAMETERS];
    tfk_counter_model_encode(model, space, point, features);
    const tfk_row *row = tfk_dataset_find(&model->table, features);
    tfk_profile profile;
    for (tfk_counter c = 0; c < TFK_COUNTER_COUNT; c++) {
        profile.of[c] = row ? row->profile.of[c] : NAN;
        if (isnan(profile.of[c]) && (which & TFK_COUNTER_BIT(c)))
            profile.of[c] = tfk_counter_trees_predict(&model->counters[c], c, features);
    }
    return profile;
}

double tfk_counter_model_estimate(const tfk_counter_model *model, const tfk_space *space,
                                  const tfk_index *point) {
    tfk_counter_set which = TFK_COUNTER_BIT(TFK_WARP_INSTRUCTIONS) |
                            TFK_COUNTER_BIT(TFK_ISSUE_USE) | TFK_COUNTER_BIT(TFK_ACTIVITY) |
                            TFK_COUNTER_BIT(TFK_FAILURE);
    tfk_profile profile = tfk_counter_model_predict(model, space, point, which);
    const double *of = profile.of;
    if (of[TFK_FAILURE] > 0.5) return INFINITY;
    /* The instructions, over the rate at which they are issued. */
    double rate = of[TFK_ISSUE_USE] * (isnan(of[TFK_ACTIVITY]) ? 1 : of[TFK_ACTIVITY]);
    return rate > 0 && of[TFK_WARP_INSTRUCTIONS] > 0 ? of[TFK_WARP_INSTRUCTIONS] / rate : NAN;
}

tfk_status tfk_counter_model_tabulate(const tfk_recording *recording, tfk_counter_model **out,
                                      tfk_error *err) {
    tfk_counter_model *model = calloc(1, sizeof *model);
    if (!model) return tfk_no_memory(err);
    tfk_status status = tfk_dataset_from_recording(recording, &model->table, err);
    if (status == TFK_OK && tfk_dataset_profiles(&model->table) == 0)
        status = tfk_fail(err, TFK_INVALID,
                          "none of the %zu trials has hardware counters under nvprof's or Nsight's "
                          "names; `tunefork tune --profile all` collects them",
                          recording->count);
    if (status == TFK_OK) {
        *out = model;
    } else {
        tfk_counter_model_destroy(model);
    }
    return status;
}

static tfk_status fit_for_gaps(tfk_counter_model *model, tfk_error *err) {
    const tfk_dataset *table = &model->table;
    size_t *order = tfk_dataset_shuffle(table, 0);
    if (!order) return tfk_no_memory(err);
    size_t count = 0;
    for (size_t profiles = 0; count < table->count && profiles < MAX_ROWS_FOR_GAPS; count++)
        profiles += tfk_profile_has_counters(&table->rows[order[count]].profile);
    tfk_status status = tfk_counter_model_fit(model, TFK_ALL_COUNTERS, order, count, err);
    free(order);
    return status;
}

tfk_status tfk_counter_model_from_recording(const tfk_recording *recording, tfk_counter_model **out,
                                            tfk_error *err) {
    tfk_counter_model *model = NULL;
    TFK_TRY(tfk_counter_model_tabulate(recording, &model, err));
    tfk_status status = fit_for_gaps(model, err);
    if (status == TFK_OK) {
        *out = model;
    } else {
        tfk_counter_model_destroy(model);
    }
    return status;
}

static void list_name(tfk_text *list, const char *heading, const char *name) {
    tfk_text_printf(list, "%s%s", list->size ? ", " : heading, name);
}

tfk_status tfk_counter_model_check(const tfk_counter_model *model, const tfk_space *space,
                                   tfk_error *err) {
    const tfk_schema *schema = &model->table.schema;
    tfk_text extra = {0}, lacking = {0};
    size_t p;
    for (size_t c = 0; c < schema->width; c++)
        if (!tfk_space_find_parameter(space, schema->columns[c].name, &p))
            list_name(&extra, "; the problem lacks its ", schema->columns[c].name);
    for (p = 0; p < tfk_space_parameter_count(space); p++) {
        const char *name = tfk_space_parameter_name(space, p);
        if (tfk_space_value_count(space, p) > 1 && tfk_schema_find(schema, name) == schema->width &&
            tfk_strings_find(&schema->fixed, name) == schema->fixed.count)
            list_name(&lacking, "; it does not know ", name);
    }
    tfk_status status = TFK_OK;
    if (extra.failed || lacking.failed) {
        status = tfk_no_memory(err);
    } else if (extra.size || lacking.size) {
        status = tfk_fail(err, TFK_INVALID,
                          "the model is for other parameters%s%s. Train one on this problem with "
                          "`tunefork train`",
                          tfk_text_string(&lacking), tfk_text_string(&extra));
    }
    tfk_text_clear(&extra);
    tfk_text_clear(&lacking);
    return status;
}
