/* The configurations that a batch is drawn from, weighted by how well a model expects them to ease
 * the bottlenecks of one that was measured. */
#ifndef TFK_SEARCH_COUNTERS_CANDIDATES_H
#define TFK_SEARCH_COUNTERS_CANDIDATES_H

#include "search/counters/bottlenecks.h"
#include "search/counters/model.h"
#include "search/points.h"

/* A zeroed pool is empty. */
typedef struct tfk_candidates {
    tfk_results list; /* the costs hold the weights, 0 once drawn */
    tfk_table listed;
} tfk_candidates;

/* Replaces the pool by up to `neighbours` unclaimed points within two steps of `anchor` and up to
 * `others` from anywhere, all of equal weight. */
tfk_status tfk_candidates_gather(tfk_candidates *pool, const tfk_search_context *context,
                                 const tfk_index *anchor, size_t neighbours, size_t others,
                                 tfk_random *random, tfk_error *err);
/* The anchor's counters come from the model too, so that its device and input size cancel out. */
void tfk_candidates_weigh(tfk_candidates *pool, const tfk_space *space,
                          const tfk_counter_model *model, const tfk_index *anchor,
                          const tfk_changes *changes);
/* Takes out an unclaimed point, by weight. False if none is left. */
bool tfk_candidates_draw(tfk_candidates *pool, const tfk_search_context *context,
                         tfk_random *random, tfk_index *point);
void tfk_candidates_clear(tfk_candidates *pool);

#endif
