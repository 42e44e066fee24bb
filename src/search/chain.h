/* A random walk that prefers lower costs: what annealing and MCMC share. Every trial in flight is a
 * step from where the walk stood when it was asked for. */
#ifndef TFK_SEARCH_CHAIN_H
#define TFK_SEARCH_CHAIN_H

#include "search/points.h"

typedef struct tfk_chain {
    const tfk_search_context *context;
    tfk_random random;
    tfk_point current;
    double cost;     /* of `current`; NaN if it failed or is in flight */
    bool placed;     /* there is a current point */
    size_t refusals; /* results since it last moved */
} tfk_chain;

tfk_chain tfk_chain_start(const tfk_search_context *context);
/* Stands on a point in flight, unless it stands on a correct one. */
void tfk_chain_place(tfk_chain *chain, const tfk_index *point);
/* A new point about `changes` parameters away; any new point while there is nowhere to stand. */
void tfk_chain_propose(tfk_chain *chain, size_t changes, tfk_index *point);
/* Moves to a better point, and by Metropolis's rule to a worse: with chance exp(-d / temperature)
 * if it is worse by the share d. */
void tfk_chain_consider(tfk_chain *chain, const tfk_index *point, double cost, double temperature);

#endif
