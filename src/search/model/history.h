/* The points that a model learns from. When it is full, it keeps the best, those in flight and a
 * random part of the rest. */
#ifndef TFK_SEARCH_MODEL_HISTORY_H
#define TFK_SEARCH_MODEL_HISTORY_H

#include "search/model/gp.h"
#include "search/model/merit.h"
#include "search/points.h"

typedef struct tfk_observation {
    tfk_hash key;
    double cost; /* NaN for a failure, and while pending */
    bool pending;
    tfk_point point;
} tfk_observation;

/* Zeroed, it is empty. */
typedef struct tfk_history {
    size_t count;
    size_t thinnings; /* how often items were dropped, which renumbers the others */
    /* Set by tfk_history_rank(): the finished items, best first and failures last. */
    size_t order[TFK_GP_MAX_ROWS], finished, correct;
    tfk_observation items[TFK_GP_MAX_ROWS];
} tfk_history;

/* The item of that point; a pending one is added if there is none. */
tfk_observation *tfk_history_item(tfk_history *history, const tfk_space *space, tfk_random *random,
                                  const tfk_index *point);
void tfk_history_rank(tfk_history *history);
/* Of a ranked history with a correct item. */
tfk_merit_scale tfk_history_scale(const tfk_history *history);

/* The position of the i-th of `wanted` picks among `count` ranked items: the best ones first, then
 * evenly over the rest. */
static inline size_t tfk_ranked_pick(size_t i, size_t wanted, size_t count) {
    size_t head = wanted / 3;
    return i < head ? i : head + (i - head) * (count - head) / (wanted - head);
}

#endif
