#include "search/chain.h"

enum { FAILURES_BEFORE_LEAVING = 8 };

tfk_chain tfk_chain_start(const tfk_search_context *context) {
    return (tfk_chain){.context = context, .random = tfk_random_seeded(context->seed), .cost = NAN};
}

void tfk_chain_place(tfk_chain *chain, const tfk_index *point) {
    if (!isnan(chain->cost)) return;
    tfk_point_copy(chain->context->space, chain->current.at, point);
    chain->placed = true;
}

void tfk_chain_propose(tfk_chain *chain, size_t changes, tfk_index *point) {
    const tfk_space *space = chain->context->space;
    if (!chain->placed || (isnan(chain->cost) && chain->refusals >= FAILURES_BEFORE_LEAVING)) {
        tfk_point_sample_new(chain->context, &chain->random, point);
        return;
    }
    tfk_point_copy(space, point, chain->current.at);
    /* The current point is claimed, so making it new is the one change that is always made. */
    for (size_t i = 0; changes > 1 && i < changes; i++)
        tfk_point_step(space, &chain->random, point);
    tfk_point_make_new(chain->context, &chain->random, point);
}

void tfk_chain_consider(tfk_chain *chain, const tfk_index *point, double cost, double temperature) {
    double worse = (cost - chain->cost) / fmax(fmin(fabs(cost), fabs(chain->cost)), 1e-300);
    if (tfk_cost_beats(cost, chain->cost) ||
        tfk_random_unit(&chain->random) < exp(-worse / temperature)) {
        tfk_point_copy(chain->context->space, chain->current.at, point);
        chain->cost = cost;
        chain->placed = true;
        chain->refusals = 0;
    } else {
        chain->refusals++;
    }
}
