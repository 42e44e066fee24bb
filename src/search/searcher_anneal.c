/* Simulated annealing. It cools over the budget or, without a count of trials, again and again. */
#include <stdlib.h>

#include "search/chain.h"

typedef struct anneal_settings {
    double temperature, final_temperature, cooling;
    int64_t steps, restart;
} anneal_settings;

static const anneal_settings defaults = {
    .temperature = 0.1, .final_temperature = 0.001, .steps = 1, .restart = 60};

#define FIELD(name) offsetof(anneal_settings, name)
static const tfk_option options[] = {
    {"temperature", TFK_OPTION_REAL, FIELD(temperature), 1e-12, 1e12, NULL,
     "at first, a result worse by this share is accepted one time in e"},
    {"final_temperature", TFK_OPTION_REAL, FIELD(final_temperature), 1e-12, 1e12, NULL,
     "where cooling ends"},
    {"cooling", TFK_OPTION_REAL, FIELD(cooling), 0, 1, NULL,
     "the factor from one temperature to the next; 0 fits it to the budget"},
    {"steps", TFK_OPTION_INT, FIELD(steps), 1, 1e9, NULL, "trials at each temperature"},
    {"restart", TFK_OPTION_INT, FIELD(restart), 0, 1e9, NULL,
     "start elsewhere after so many trials without a move; 0 for never"},
    {"T", TFK_OPTION_REAL, FIELD(temperature), 1e-12, 1e12, NULL, "the same as temperature"},
    {"T_min", TFK_OPTION_REAL, FIELD(final_temperature), 1e-12, 1e12, NULL,
     "the same as final_temperature"},
    {"alpha", TFK_OPTION_REAL, FIELD(cooling), 0, 1, NULL, "the same as cooling"},
    {"maxiter", TFK_OPTION_INT, FIELD(steps), 1, 1e9, NULL, "the same as steps"},
    {0},
};

enum { TRIALS_TO_COOL_WITHOUT_BUDGET = 300 };

typedef struct annealer {
    const anneal_settings *settings;
    tfk_chain chain;
    double temperature, cooling;
    size_t told;
} annealer;

static tfk_status anneal_create(const tfk_search_context *context, const void *settings, void **out,
                                tfk_error *err) {
    const anneal_settings *chosen = settings;
    annealer *self = malloc(sizeof *self);
    if (!self) return tfk_no_memory(err);
    *self = (annealer){chosen, tfk_chain_start(context), chosen->temperature, chosen->cooling, 0};
    if (self->cooling == 0) {
        size_t trials = context->max_trials ? context->max_trials : TRIALS_TO_COOL_WITHOUT_BUDGET;
        self->cooling = pow(fmin(chosen->final_temperature / chosen->temperature, 1),
                            (double)chosen->steps / (double)trials);
    }
    *out = self;
    return TFK_OK;
}

static tfk_status anneal_ask(void *searcher, tfk_proposal *proposal, tfk_error *err) {
    (void)err;
    annealer *self = searcher;
    if (self->settings->restart && self->chain.refusals >= (size_t)self->settings->restart) {
        self->chain.placed = false;
        self->chain.cost = NAN;
    }
    tfk_chain_propose(&self->chain, 1, proposal->point);
    return tfk_propose(proposal, TFK_REQUEST_TRIAL);
}

static tfk_status anneal_claim(void *searcher, const tfk_index *point, tfk_error *err) {
    (void)err;
    tfk_chain_place(&((annealer *)searcher)->chain, point);
    return TFK_OK;
}

static tfk_status anneal_tell(void *searcher, const tfk_index *point, double cost,
                              const tfk_trial *trial, tfk_error *err) {
    (void)trial, (void)err;
    annealer *self = searcher;
    const anneal_settings *settings = self->settings;
    tfk_chain_consider(&self->chain, point, cost, self->temperature);
    if (++self->told % settings->steps == 0) self->temperature *= self->cooling;
    if (self->temperature < settings->final_temperature) {
        bool counted = self->chain.context->max_trials > 0;
        self->temperature = counted ? settings->final_temperature : settings->temperature;
    }
    return TFK_OK;
}

const tfk_searcher_ops tfk_searcher_anneal = {
    .name = "anneal",
    .summary = "simulated annealing",
    .options = options,
    .default_settings = &defaults,
    .settings_size = sizeof defaults,
    .create = anneal_create,
    .destroy = free,
    .ask = anneal_ask,
    .claim = anneal_claim,
    .tell = anneal_tell,
};
