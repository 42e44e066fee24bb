/* Markov chain Monte Carlo: a Metropolis walk at one temperature, from the best of a few samples.
 */
#include <stdlib.h>

#include "search/chain.h"

typedef struct mcmc_settings {
    int64_t boot, differences;
    double temperature, escape;
} mcmc_settings;

static const mcmc_settings defaults = {
    .boot = 10, .differences = 2, .temperature = 0.03, .escape = 0.02};

#define FIELD(name) offsetof(mcmc_settings, name)
static const tfk_option options[] = {
    {"boot", TFK_OPTION_INT, FIELD(boot), 0, 1e9, NULL, "random trials before the walk"},
    {"differences", TFK_OPTION_INT, FIELD(differences), 1, TFK_MAX_PARAMETERS, NULL,
     "the most parameters that a step sets out to change"},
    {"temperature", TFK_OPTION_REAL, FIELD(temperature), 1e-12, 1e12, NULL,
     "a result worse by this share is accepted one time in e"},
    {"escape", TFK_OPTION_REAL, FIELD(escape), 0, 1, NULL,
     "the chance of accepting a correct result however bad"},
    {0},
};

typedef struct walker {
    const mcmc_settings *settings;
    tfk_chain chain;
    size_t told;
} walker;

static tfk_status mcmc_create(const tfk_search_context *context, const void *settings, void **out,
                              tfk_error *err) {
    walker *self = malloc(sizeof *self);
    if (!self) return tfk_no_memory(err);
    *self = (walker){settings, tfk_chain_start(context), 0};
    *out = self;
    return TFK_OK;
}

static tfk_status mcmc_ask(void *searcher, tfk_proposal *proposal, tfk_error *err) {
    (void)err;
    walker *self = searcher;
    tfk_chain *chain = &self->chain;
    if (chain->context->claimed->count < (size_t)self->settings->boot) {
        tfk_point_sample_new(chain->context, &chain->random, proposal->point);
    } else {
        size_t changes = 1 + tfk_random_below(&chain->random, self->settings->differences);
        tfk_chain_propose(chain, changes, proposal->point);
    }
    return tfk_propose(proposal, TFK_REQUEST_TRIAL);
}

static tfk_status mcmc_claim(void *searcher, const tfk_index *point, tfk_error *err) {
    (void)err;
    tfk_chain_place(&((walker *)searcher)->chain, point);
    return TFK_OK;
}

static tfk_status mcmc_tell(void *searcher, const tfk_index *point, double cost,
                            const tfk_trial *trial, tfk_error *err) {
    (void)trial, (void)err;
    walker *self = searcher;
    double temperature = self->settings->temperature;
    if (tfk_random_unit(&self->chain.random) < self->settings->escape) temperature = INFINITY;
    if (self->told++ < (size_t)self->settings->boot) temperature = 0;
    tfk_chain_consider(&self->chain, point, cost, temperature);
    return TFK_OK;
}

const tfk_searcher_ops tfk_searcher_mcmc = {
    .name = "mcmc",
    .summary = "a Markov chain over neighbouring configurations",
    .options = options,
    .default_settings = &defaults,
    .settings_size = sizeof defaults,
    .create = mcmc_create,
    .destroy = free,
    .ask = mcmc_ask,
    .claim = mcmc_claim,
    .tell = mcmc_tell,
};
