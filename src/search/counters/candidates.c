#include "search/counters/candidates.h"

#include "search/counters/fitting.h"

/* The best candidate is 2^sharpness times as likely as one that changes nothing. */
static const double sharpness = 8;
/* A candidate that scores below the cutoff keeps only the least weight. */
static const double cutoff = -0.25, least_weight = 1e-4;

void tfk_candidates_clear(tfk_candidates *pool) {
    tfk_results_clear(&pool->list);
    tfk_table_clear(&pool->listed);
}

static tfk_status offer(tfk_candidates *pool, const tfk_search_context *context,
                        const tfk_index *point, tfk_error *err) {
    tfk_hash key = tfk_space_hash(context->space, point);
    if (tfk_table_find(context->claimed, key, NULL) || tfk_table_find(&pool->listed, key, NULL))
        return TFK_OK;
    if (!tfk_table_put(&pool->listed, key, 0)) return tfk_no_memory(err);
    return tfk_results_add(&pool->list, context->space, point, 1, err);
}

tfk_status tfk_candidates_gather(tfk_candidates *pool, const tfk_search_context *context,
                                 const tfk_index *anchor, size_t neighbours, size_t others,
                                 tfk_random *random, tfk_error *err) {
    tfk_candidates_clear(pool);
    tfk_point point;
    for (size_t tries = 0; tries < 3 * neighbours && pool->list.count < neighbours; tries++) {
        tfk_point_copy(context->space, point.at, anchor);
        for (size_t step = 0; step <= tries % 2; step++)
            tfk_point_step(context->space, random, point.at);
        TFK_TRY(offer(pool, context, point.at, err));
    }
    size_t wanted = pool->list.count + others;
    tfk_rank left = tfk_points_left(context);
    if (left < wanted) wanted = (size_t)left;
    for (size_t tries = 0; tries < 3 * others && pool->list.count < wanted; tries++) {
        tfk_space_sample(context->space, random, point.at);
        TFK_TRY(offer(pool, context, point.at, err));
    }
    return TFK_OK;
}

static double weight_of(double score, double lowest, double highest) {
    if (score < cutoff) return least_weight;
    double level = score > 0 ? 1 + score / highest : score < 0 ? 1 - score / lowest : 1;
    return fmax(pow(level, sharpness), least_weight);
}

/* A failure is a wasted trial, whatever its counters would have been. */
static double discount(double score, double failure) {
    return failure > 0 ? (1 - failure) * score + failure * cutoff : score;
}

void tfk_candidates_weigh(tfk_candidates *pool, const tfk_space *space,
                          const tfk_counter_model *model, const tfk_index *anchor,
                          const tfk_changes *changes) {
    tfk_counter_set which = tfk_changes_counters(changes) | TFK_COUNTER_BIT(TFK_FAILURE);
    tfk_profile from = tfk_counter_model_predict(model, space, anchor, which);
    double *scores = pool->list.costs, lowest = 0, highest = 0;
    for (size_t i = 0; i < pool->list.count; i++) {
        const tfk_index *point = tfk_results_point(&pool->list, i);
        tfk_profile to = tfk_counter_model_predict(model, space, point, which);
        scores[i] = discount(tfk_score_change(changes, &from, &to), to.of[TFK_FAILURE]);
        lowest = fmin(lowest, scores[i]);
        highest = fmax(highest, scores[i]);
    }
    for (size_t i = 0; i < pool->list.count; i++) scores[i] = weight_of(scores[i], lowest, highest);
}

/* The pool's size if no weight is left. */
static size_t pick(const tfk_candidates *pool, tfk_random *random) {
    const double *weights = pool->list.costs;
    double total = 0;
    for (size_t i = 0; i < pool->list.count; i++) total += weights[i];
    double mark = tfk_random_unit(random) * total;
    size_t picked = pool->list.count;
    for (size_t i = 0; i < pool->list.count && mark >= 0; i++) {
        if (weights[i] > 0) picked = i;
        mark -= weights[i];
    }
    return picked;
}

bool tfk_candidates_draw(tfk_candidates *pool, const tfk_search_context *context,
                         tfk_random *random, tfk_index *point) {
    for (size_t i = pick(pool, random); i < pool->list.count; i = pick(pool, random)) {
        pool->list.costs[i] = 0;
        tfk_point_copy(context->space, point, tfk_results_point(&pool->list, i));
        if (!tfk_point_is_claimed(context, point)) return true;
    }
    return false;
}
