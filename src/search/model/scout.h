/* Where a model looks for promising points in a space that it cannot list. */
#ifndef TFK_SEARCH_MODEL_SCOUT_H
#define TFK_SEARCH_MODEL_SCOUT_H

#include "search/model/history.h"
#include "search/model/pool.h"

typedef struct tfk_scout {
    const tfk_search_context *context;
    tfk_encoder *encoder;
    const tfk_history *history;
    tfk_pool *pool;
    tfk_index *alternatives; /* room for the values of any parameter */
    tfk_random random;
    size_t openings, outings;
    tfk_hash explored; /* the best point when its neighbours were last offered */
} tfk_scout;

/* As tfk_surrogate_opening(). */
void tfk_scout_opening(tfk_scout *scout, tfk_index *point);
/* Offers points to the pool: a few, or many if `thorough`. The history is ranked, with a correct
 * item. */
void tfk_scout_offer(tfk_scout *scout, bool thorough);

#endif
