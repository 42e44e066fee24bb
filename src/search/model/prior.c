#include "search/model/prior.h"

#include <stdlib.h>

#include "base/array.h"
#include "search/counters/model.h"
#include "search/model/history.h"
#include "search/model/regression.h"

enum { MODEL_ROWS = 192, LEAST_TO_JUDGE = 96, MAX_ESTIMATES = 8192 };

typedef struct entry {
    double cost;
    double strain; /* how far its values had to move to be among the space's */
    size_t result;
} entry;

struct tfk_prior {
    const tfk_space *space;

    bool known[TFK_MAX_PARAMETERS]; /* the others are at index 0 in its points */
    tfk_results results;            /* a cost here is that of the first trial at the point */
    tfk_table places;               /* of each point among the entries */
    entry *entries;                 /* by result; once ranked, the best first */
    float *merits;                  /* by result */
    size_t entry_capacity, correct;
    tfk_regression model;
};

/* The index of the value, or of the nearest number. False if there is neither. */
static bool place_value(const tfk_space *space, size_t parameter, tfk_value value, tfk_index *index,
                        double *strain) {
    if (tfk_space_find_value(space, parameter, value, index)) return true;
    double wanted = tfk_value_number(value), least = INFINITY;
    size_t count = tfk_space_value_count(space, parameter);
    for (size_t i = 0; i < count; i++) {
        double offered = tfk_value_number(tfk_space_value(space, parameter, i));
        double gap = fabs(offered - wanted) / (fabs(offered) + fabs(wanted));
        if (gap < least) least = gap, *index = i;
    }
    if (count == 1 && least > 1) least = 1, *index = 0;
    *strain += least;
    return least <= 1;
}

static bool place_trial(const tfk_prior *prior, const tfk_config *config, tfk_index *point,
                        double *strain) {
    for (size_t p = 0; p < tfk_space_parameter_count(prior->space); p++) {
        point[p] = 0;
        if (!prior->known[p]) continue;
        const char *name = tfk_space_parameter_name(prior->space, p);
        /* Mostly the order is the same, and no search is needed. */
        const char *same_place = tfk_config_name(config, p);
        const tfk_value *value = same_place && strcmp(same_place, name) == 0
                                     ? tfk_config_value(config, p)
                                     : tfk_config_find(config, name);
        if (!value || !place_value(prior->space, p, *value, &point[p], strain)) return false;
    }
    return true;
}

static double cost_of(const tfk_recording *recording, const tfk_trial *trial) {
    double value = isnan(trial->objective) ? trial->time_ms : trial->objective;
    if (trial->outcome != TFK_OUTCOME_CORRECT || !isfinite(value)) return NAN;
    return recording->run.maximize ? -value : value;
}

/* Of the trials that land on one point, the nearest counts, and of those the best. */
static tfk_status add_point(tfk_prior *prior, const tfk_index *point, double cost, double strain,
                            tfk_error *err) {
    entry fresh = {cost, strain, prior->results.count};
    tfk_hash key = tfk_space_hash(prior->space, point);
    if (prior->entries && tfk_table_find(&prior->places, key, &fresh.result)) {
        entry *old = &prior->entries[fresh.result];
        if (fresh.strain < old->strain ||
            (fresh.strain == old->strain && tfk_cost_beats(cost, old->cost))) {
            *old = fresh;
        }
        return TFK_OK;
    }
    if (!TFK_RESERVE(prior->entries, prior->entry_capacity, fresh.result + 1) ||
        !tfk_table_put(&prior->places, key, fresh.result)) {
        return tfk_no_memory(err);
    }
    prior->entries[fresh.result] = fresh;
    return tfk_results_add(&prior->results, prior->space, point, cost, err);
}

static tfk_status add_trials(tfk_prior *prior, const tfk_recording *recording, tfk_error *err) {
    const tfk_config *last =
        recording->count ? recording->trials[recording->count - 1]->config : NULL;
    bool shared = false;
    for (size_t p = 0; last && p < tfk_space_parameter_count(prior->space); p++) {
        prior->known[p] = tfk_config_find(last, tfk_space_parameter_name(prior->space, p)) != NULL;
        shared |= prior->known[p] && tfk_space_value_count(prior->space, p) > 1;
    }
    for (size_t i = 0; shared && i < recording->count; i++) {
        const tfk_trial *trial = recording->trials[i];
        tfk_point point;
        double strain = 0;
        if (!trial->config || !place_trial(prior, trial->config, point.at, &strain)) continue;
        TFK_TRY(add_point(prior, point.at, cost_of(recording, trial), strain, err));
    }
    return TFK_OK;
}

static tfk_status add_estimates(tfk_prior *prior, const tfk_counter_model *model, tfk_error *err) {
    tfk_random random = tfk_random_seeded(0);
    tfk_rank count = tfk_space_count(prior->space);
    for (size_t p = 0; p < TFK_MAX_PARAMETERS; p++) prior->known[p] = true;
    for (size_t i = 0; i < count && i < MAX_ESTIMATES; i++) {
        tfk_point point;
        if (count <= MAX_ESTIMATES) {
            tfk_space_point_at(prior->space, i, point.at);
        } else {
            tfk_space_sample(prior->space, &random, point.at);
        }
        double estimate = tfk_counter_model_estimate(model, prior->space, point.at);
        if (isnan(estimate)) continue;
        TFK_TRY(add_point(prior, point.at, isinf(estimate) ? NAN : estimate, 0, err));
    }
    return TFK_OK;
}

static int by_cost(const void *left, const void *right) {
    const entry *a = left, *b = right;
    int order = tfk_cost_beats(b->cost, a->cost) - tfk_cost_beats(a->cost, b->cost);
    /* Ties are scattered, so that evenly spaced picks do not follow the recording's order. */
    return order ? order : tfk_mix(a->result) < tfk_mix(b->result) ? -1 : 1;
}

static tfk_status rank_entries(tfk_prior *prior, tfk_error *err) {
    size_t count = prior->results.count;
    qsort(prior->entries, count, sizeof *prior->entries, by_cost);
    prior->merits = malloc((count + 1) * sizeof *prior->merits);
    if (!prior->merits) return tfk_no_memory(err);
    double costs[MODEL_ROWS];
    size_t picks = prior->correct < MODEL_ROWS ? prior->correct : MODEL_ROWS;
    for (size_t i = 0; i < picks; i++) costs[i] = prior->entries[i * prior->correct / picks].cost;
    tfk_merit_scale scale = tfk_merit_scale_of(costs, picks);
    for (size_t i = 0; i < count; i++) {
        prior->merits[prior->entries[i].result] = (float)tfk_merit(&scale, prior->entries[i].cost);
    }
    return TFK_OK;
}

static const tfk_index *point_in_place(const tfk_prior *prior, size_t place) {
    return tfk_results_point(&prior->results, prior->entries[place].result);
}

static tfk_status fit_model(tfk_prior *prior, tfk_error *err) {
    size_t count = prior->results.count, rows = count < MODEL_ROWS ? count : MODEL_ROWS;
    tfk_example examples[MODEL_ROWS] = {0};
    for (size_t i = 0; i < rows; i++) {
        size_t result = prior->entries[tfk_ranked_pick(i, rows, count)].result;
        examples[i] =
            (tfk_example){tfk_results_point(&prior->results, result), prior->merits[result]};
    }
    /* Far from all that was tried, expect little. */
    return tfk_regression_fit(&prior->model, examples, rows, examples[rows * 3 / 4].target, err);
}

static size_t nearest_row(const tfk_gp *gp, size_t row) {
    size_t nearest = 0;
    float least = INFINITY;
    for (size_t j = 0; j < gp->count; j++) {
        float distance = 1e-6F * (float)(tfk_mix(row * gp->count + j) % 64); /* breaks ties */
        for (size_t f = 0; f < gp->channels; f++) {
            distance += gp->usual[f] * tfk_gp_gap(gp->inputs[row][f], gp->inputs[j][f]);
        }
        if (j != row && distance < least) least = distance, nearest = j;
    }
    return nearest;
}

/* Whether a row's place in the ranking says something about its nearest neighbour's. */
static bool neighbours_agree(const tfk_gp *gp) {
    double middle = (double)(gp->count - 1) / 2, together = 0, alone = 0;
    for (size_t i = 0; i < gp->count; i++) {
        together += ((double)i - middle) * ((double)nearest_row(gp, i) - middle);
        alone += ((double)i - middle) * ((double)i - middle);
    }
    return together / alone >= 0.2;
}

/* Whether the parameter's values differ in their mean place far beyond chance (Kruskal and Wallis's
 * test). Without memory to find out, they are taken to. */
static bool parameter_matters(const tfk_prior *prior, size_t parameter) {
    size_t values = tfk_space_value_count(prior->space, parameter);
    struct {
        double sum, count;
    } *groups = calloc(values, sizeof *groups);
    if (!groups) return true;
    double n = (double)prior->correct, statistic = 0, used = 0;
    for (size_t i = 0; i < prior->correct; i++) {
        tfk_index value = point_in_place(prior, i)[parameter];
        groups[value].sum += (double)i - (n - 1) / 2;
        groups[value].count++;
    }
    for (size_t v = 0; v < values; v++) {
        if (groups[v].count == 0) continue;
        statistic += groups[v].sum * groups[v].sum / groups[v].count * 12 / (n * (n + 1));
        used++;
    }
    free(groups);
    return statistic > used + 5 * sqrt(2 * used);
}

/* Whether there are enough results to tell, and their ranking follows no parameter. */
static bool is_noise(const tfk_prior *prior) {
    if (prior->correct < LEAST_TO_JUDGE) return false;
    for (size_t p = 0; p < prior->results.width; p++) {
        if (parameter_matters(prior, p)) return false;
    }
    return !neighbours_agree(&prior->model.gp);
}

static tfk_prior *prior_new(const tfk_space *space, const tfk_features *features) {
    tfk_prior *prior = calloc(1, sizeof *prior);
    if (!prior) return NULL;
    prior->space = space;
    prior->model.features = features;
    return prior;
}

/* Takes over a prior whose points were added with that status. */
static tfk_status finish(tfk_prior *prior, tfk_status status, tfk_prior **out, tfk_error *err) {
    for (size_t i = 0; i < prior->results.count; i++)
        prior->correct += !isnan(prior->entries[i].cost);
    if (status == TFK_OK && prior->correct) status = rank_entries(prior, err);
    if (status == TFK_OK && prior->correct) status = fit_model(prior, err);
    bool useful = status == TFK_OK && prior->correct && !is_noise(prior);
    if (status == TFK_OK) *out = useful ? prior : NULL;
    if (!useful) tfk_prior_destroy(prior);
    return status;
}

tfk_status tfk_prior_create(const tfk_recording *recording, const tfk_space *space,
                            const tfk_features *features, tfk_prior **out, tfk_error *err) {
    tfk_prior *prior = prior_new(space, features);
    return prior ? finish(prior, add_trials(prior, recording, err), out, err) : tfk_no_memory(err);
}

tfk_status tfk_prior_from_model(const tfk_counter_model *model, const tfk_space *space,
                                const tfk_features *features, tfk_prior **out, tfk_error *err) {
    tfk_prior *prior = prior_new(space, features);
    return prior ? finish(prior, add_estimates(prior, model, err), out, err) : tfk_no_memory(err);
}

void tfk_prior_destroy(tfk_prior *prior) {
    if (!prior) return;
    tfk_results_clear(&prior->results);
    tfk_table_clear(&prior->places);
    free(prior->entries);
    free(prior->merits);
    free(prior);
}

void tfk_prior_rate(tfk_prior *prior, const tfk_point *points, size_t count, float *merits) {
    tfk_point untried[TFK_GP_LANES];
    size_t places[TFK_GP_LANES], lanes = 0, result;
    for (size_t i = 0; i < count; i++) {
        tfk_index *point = untried[lanes].at;
        for (size_t p = 0; p < prior->results.width; p++)
            point[p] = prior->known[p] ? points[i].at[p] : 0;
        if (tfk_table_find(&prior->places, tfk_space_hash(prior->space, point), &result)) {
            merits[i] = prior->merits[result];
        } else {
            places[lanes++] = i;
        }
    }
    if (lanes == 0) return;
    float predicted[TFK_GP_LANES];
    tfk_regression_predict(&prior->model, untried, lanes, predicted);
    for (size_t i = 0; i < lanes; i++) merits[places[i]] = fminf(fmaxf(predicted[i], 0), 1);
}

const tfk_index *tfk_prior_favourite(const tfk_prior *prior, size_t place) {
    return place < prior->correct ? point_in_place(prior, place) : NULL;
}
