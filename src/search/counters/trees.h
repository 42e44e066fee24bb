/* Gradient-boosted regression trees for one quantity. */
#ifndef TFK_SEARCH_COUNTERS_TREES_H
#define TFK_SEARCH_COUNTERS_TREES_H

#include "base/error.h"
#include "base/json.h"

/* A zeroed set predicts 0. */
typedef struct tfk_trees {
    struct tfk_trees_node *nodes;
    size_t count, capacity;
} tfk_trees;

/* `features` has `width` finite numbers for each of the `count` rows; a row whose target is NaN is
 * left out. The result depends on nothing else. */
tfk_status tfk_trees_fit(const double *features, size_t width, const double *targets, size_t count,
                         tfk_trees *out, tfk_error *err);
double tfk_trees_predict(const tfk_trees *trees, const double *features);
void tfk_trees_clear(tfk_trees *trees);

/* A list of trees, each a number or [feature, threshold, tree up to it, tree above it]. NULL if
 * memory ran out. */
json_t *tfk_trees_to_json(const tfk_trees *trees);
tfk_status tfk_trees_from_json(const json_t *json, size_t width, tfk_trees *out, tfk_error *err);

#endif
