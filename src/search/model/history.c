#include "search/model/history.h"

enum { KEPT_BEST = 96, KEPT_PENDING = 64, DROPPED = 64 };

void tfk_history_rank(tfk_history *history) {
    /* The order of the last call is kept, so inserting has little to move. */
    bool ranked[TFK_GP_MAX_ROWS] = {false};
    for (size_t i = 0; i < history->finished; i++) ranked[history->order[i]] = true;
    for (size_t i = 0; i < history->count; i++) {
        if (!ranked[i] && !history->items[i].pending) history->order[history->finished++] = i;
    }
    history->correct = 0;
    for (size_t i = 0; i < history->finished; i++) {
        size_t item = history->order[i], at = i;
        double cost = history->items[item].cost;
        for (; at > 0 && tfk_cost_beats(cost, history->items[history->order[at - 1]].cost); at--) {
            history->order[at] = history->order[at - 1];
        }
        history->order[at] = item;
        history->correct += !isnan(cost);
    }
}

static void thin(tfk_history *history, tfk_random *random) {
    bool safe[TFK_GP_MAX_ROWS] = {false};
    size_t exposed = history->count, pending = 0;
    tfk_history_rank(history);
    for (size_t i = 0; i < history->correct && i < KEPT_BEST; i++, exposed--) {
        safe[history->order[i]] = true;
    }
    for (size_t i = history->count; i-- > 0 && pending < KEPT_PENDING;) {
        safe[i] |= history->items[i].pending;
        pending += history->items[i].pending;
    }
    exposed -= pending;
    size_t kept = 0, to_drop = DROPPED;
    for (size_t i = 0; i < history->count; i++) {
        if (!safe[i] && tfk_random_below(random, exposed--) < to_drop) {
            to_drop--;
        } else {
            history->items[kept++] = history->items[i];
        }
    }
    history->count = kept;
    history->finished = history->correct = 0;
    history->thinnings++;
}

tfk_observation *tfk_history_item(tfk_history *history, const tfk_space *space, tfk_random *random,
                                  const tfk_index *point) {
    tfk_hash key = tfk_space_hash(space, point);
    for (size_t i = history->count; i-- > 0;) {
        if (tfk_hash_equal(history->items[i].key, key)) return &history->items[i];
    }
    if (history->count == TFK_GP_MAX_ROWS) thin(history, random);
    tfk_observation *item = &history->items[history->count++];
    *item = (tfk_observation){.key = key, .cost = NAN, .pending = true};
    tfk_point_copy(space, item->point.at, point);
    return item;
}

tfk_merit_scale tfk_history_scale(const tfk_history *history) {
    double costs[TFK_GP_MAX_ROWS] = {0};
    for (size_t i = 0; i < history->correct; i++) costs[i] = history->items[history->order[i]].cost;
    return tfk_merit_scale_of(costs, history->correct);
}
