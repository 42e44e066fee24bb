/* The default: after a short opening, the point with the largest expected improvement. */
#include <stdio.h>
#include <stdlib.h>

#include "results/checks.h"
#include "search/model/surrogate.h"
#include "search/points.h"

typedef struct auto_settings {
    int64_t opening, patience;
    double tolerance;
} auto_settings;

static const auto_settings defaults = {.opening = 5, .tolerance = 0.05};

static const tfk_option options[] = {
    {"opening", TFK_OPTION_INT, offsetof(auto_settings, opening), 1, 1e9, NULL,
     "trials before the model takes over"},
    {"patience", TFK_OPTION_INT, offsetof(auto_settings, patience), 0, 1e9, NULL,
     "without a budget: trials without progress before it may stop; 0 suits it to the space"},
    {"tolerance", TFK_OPTION_REAL, offsetof(auto_settings, tolerance), 0, 1, NULL,
     "without a budget: the share by which the result may miss the optimum"},
    {0},
};

enum { LEAST_PATIENCE = 65, PATIENCE_PER_PARAMETER = 6, LEAST_RESULTS = 3 };
/* Times the patience: when it stops whatever the model hopes, or though nothing was correct. */
enum { LONGEST_WAIT = 5 };

#define PROGRESS 0.01 /* the share by which a result must improve to count */
#define FAINT_HOPE 0.03

typedef struct guided {
    const tfk_search_context *context;
    const auto_settings *settings;
    tfk_surrogate *surrogate;
    size_t told, correct, patience;
    size_t told_at_progress;
    /* Trials that passed in the search and failed a harder check. They were chosen to improve on a
     * wrong leader, so they say nothing of whether the right one can be improved. */
    size_t fallen_since_progress;
    double cost_at_progress;
    char reason[200];

} guided;

static size_t usual_patience(const tfk_space *space) {
    size_t patience = 0;
    for (size_t p = 0; p < tfk_space_parameter_count(space); p++) {
        if (tfk_space_value_count(space, p) > 1) patience += PATIENCE_PER_PARAMETER;
    }
    return patience > LEAST_PATIENCE ? patience : LEAST_PATIENCE;
}

static tfk_status auto_create(const tfk_search_context *context, const void *settings, void **out,
                              tfk_error *err) {
    guided *self = malloc(sizeof *self);
    if (!self) return tfk_no_memory(err);
    *self = (guided){.context = context, .settings = settings, .cost_at_progress = NAN};
    self->patience = self->settings->patience ? (size_t)self->settings->patience
                                              : usual_patience(context->space);
    tfk_status status = tfk_surrogate_create(context, &self->surrogate, err);
    if (status == TFK_OK) {
        *out = self;
    } else {
        free(self);
    }
    return status;
}

static void auto_destroy(void *searcher) {
    guided *self = searcher;
    if (self) tfk_surrogate_destroy(self->surrogate);
    free(self);
}

/* How many of the pool's points are expected to beat the best by more than the tolerance. */
static double hope(const guided *self, const tfk_forecast *forecasts, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += tfk_surrogate_chance(self->surrogate, &forecasts[i], self->settings->tolerance);
    }
    return sum;
}

/* If so, writes the reason. Trials in flight count as idle, since it waits for them before it
 * stops. */
static bool should_stop(guided *self, const tfk_forecast *forecasts, size_t count) {
    size_t idle = self->context->claimed->count - self->told_at_progress;
    bool weary = idle >= LONGEST_WAIT * self->patience;
    bool patient = !weary && idle - self->fallen_since_progress < self->patience;
    if (!self->context->stop_when_done || patient) return false;
    if (self->correct == 0) {
        snprintf(self->reason, sizeof self->reason, "none of %zu trials was correct", self->told);
        return weary;
    }
    bool hopeless = hope(self, forecasts, count) < FAINT_HOPE;
    snprintf(self->reason, sizeof self->reason,
             "more search is unlikely to pay: the last %zu trials gained less than 1 %%%s", idle,
             hopeless ? ", and the model expects nothing much better" : "");
    return hopeless || weary;
}

static tfk_status auto_ask(void *searcher, tfk_proposal *proposal, tfk_error *err) {
    guided *self = searcher;
    const tfk_search_context *context = self->context;
    const tfk_forecast *forecasts = NULL;
    size_t count = 0;
    if (context->claimed->count >= (size_t)self->settings->opening && self->told >= LEAST_RESULTS) {
        TFK_TRY(tfk_surrogate_forecast(self->surrogate, &forecasts, &count, err));
        if (should_stop(self, forecasts, count)) {
            /* What is still in flight may change the picture. */
            bool waits = self->told < context->claimed->count;
            proposal->reason = self->reason;
            return tfk_propose(proposal, waits ? TFK_REQUEST_WAIT : TFK_REQUEST_DONE);
        }
    }
    if (count == 0) {
        tfk_surrogate_opening(self->surrogate, proposal->point);
    } else {
        const tfk_forecast *best = forecasts;
        for (size_t i = 1; i < count; i++) {
            if (forecasts[i].gain > best->gain) best = &forecasts[i];
        }
        tfk_point_copy(context->space, proposal->point, best->point);
    }
    tfk_surrogate_claim(self->surrogate, proposal->point);

    return tfk_propose(proposal, TFK_REQUEST_TRIAL);
}

static tfk_status auto_claim(void *searcher, const tfk_index *point, tfk_error *err) {
    (void)err;
    tfk_surrogate_claim(((guided *)searcher)->surrogate, point);
    return TFK_OK;
}

static tfk_status auto_tell(void *searcher, const tfk_index *point, double cost,
                            const tfk_trial *trial, tfk_error *err) {
    (void)err;
    guided *self = searcher;
    tfk_surrogate_tell(self->surrogate, point, cost);
    self->told++;
    self->correct += isfinite(cost);
    if (trial && !isfinite(cost) && tfk_trial_failed(trial) & ~TFK_CHECK_OUTPUT)
        self->fallen_since_progress++;
    if (tfk_cost_beats(cost + PROGRESS * fabs(cost), self->cost_at_progress)) {
        self->cost_at_progress = cost;
        self->told_at_progress = self->told;
        self->fallen_since_progress = 0;
    }
    return TFK_OK;
}

const tfk_searcher_ops tfk_searcher_auto = {
    .name = "auto",
    .summary = "a model of the results, and of earlier runs, picks each trial",
    .options = options,
    .default_settings = &defaults,
    .settings_size = sizeof defaults,
    .follows_priors = true,
    .create = auto_create,
    .destroy = auto_destroy,
    .ask = auto_ask,
    .claim = auto_claim,
    .tell = auto_tell,
};
