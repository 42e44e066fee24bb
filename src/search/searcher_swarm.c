/* Particle swarm over the positions of values in their lists. Particles move in turn, on the best
 * results known by then, so none waits for the rest of its generation. */
#include <stdlib.h>

#include "search/points.h"

typedef struct swarm_settings {
    int64_t particles, iterations;
    double inertia, cognitive, social;
} swarm_settings;

static const swarm_settings defaults = {
    .particles = 12, .inertia = 0.5, .cognitive = 1.5, .social = 1.5};

#define FIELD(name) offsetof(swarm_settings, name)
static const tfk_option options[] = {
    {"particles", TFK_OPTION_INT, FIELD(particles), 1, 10000, NULL, "the size of the swarm"},
    {"iterations", TFK_OPTION_INT, FIELD(iterations), 0, 1e9, NULL,
     "stop after so many trials for each particle; 0 for never"},
    {"inertia", TFK_OPTION_REAL, FIELD(inertia), 0, 2, NULL,
     "the share of its velocity that a particle keeps"},
    {"cognitive", TFK_OPTION_REAL, FIELD(cognitive), 0, 100, NULL, "the pull of its own best"},
    {"social", TFK_OPTION_REAL, FIELD(social), 0, 100, NULL, "the pull of the swarm's best"},
    {"popsize", TFK_OPTION_INT, FIELD(particles), 1, 10000, NULL, "the same as particles"},
    {"maxiter", TFK_OPTION_INT, FIELD(iterations), 0, 1e9, NULL, "the same as iterations"},
    {"w", TFK_OPTION_REAL, FIELD(inertia), 0, 2, NULL, "the same as inertia"},
    {"c1", TFK_OPTION_REAL, FIELD(cognitive), 0, 100, NULL, "the same as cognitive"},
    {"c2", TFK_OPTION_REAL, FIELD(social), 0, 100, NULL, "the same as social"},
    {0},
};

typedef struct record {
    tfk_point point;
    double cost; /* NaN until there is a correct one */
} record;

typedef struct particle {
    tfk_point position;
    float velocity[TFK_MAX_PARAMETERS];
    record best;
} particle;

typedef struct swarm {
    const tfk_search_context *context;
    const swarm_settings *settings;
    tfk_random random;
    tfk_table owners; /* the particle that asked for a point */
    size_t moves;
    record best;
    particle particles[];
} swarm;

static tfk_status swarm_create(const tfk_search_context *context, const void *settings, void **out,
                               tfk_error *err) {
    const swarm_settings *chosen = settings;
    swarm *self = calloc(1, sizeof *self + chosen->particles * sizeof(particle));
    if (!self) return tfk_no_memory(err);
    self->context = context;
    self->settings = chosen;
    self->random = tfk_random_seeded(context->seed);
    self->best.cost = NAN;
    for (int64_t i = 0; i < chosen->particles; i++) self->particles[i].best.cost = NAN;
    *out = self;
    return TFK_OK;
}

static void swarm_destroy(void *searcher) {
    swarm *self = searcher;
    if (self) tfk_table_clear(&self->owners);
    free(self);
}

static double pull(swarm *self, double strength, const record *towards, size_t parameter,
                   double position) {
    if (isnan(towards->cost)) return 0;
    return strength * tfk_random_unit(&self->random) * (towards->point.at[parameter] - position);
}

static void fly(swarm *self, particle *mover) {
    const tfk_space *space = self->context->space;
    for (size_t p = 0; p < tfk_space_parameter_count(space); p++) {
        double at = mover->position.at[p], last = (double)tfk_space_value_count(space, p) - 1;
        double velocity = self->settings->inertia * mover->velocity[p];
        velocity += pull(self, self->settings->cognitive, &mover->best, p, at);
        velocity += pull(self, self->settings->social, &self->best, p, at);
        mover->velocity[p] = (float)fmax(-last, fmin(velocity, last));
        /* Rounding at random lets a small velocity move along a short list. */
        double landing = floor(at + velocity + tfk_random_unit(&self->random));
        mover->position.at[p] = (tfk_index)fmax(0, fmin(landing, last));
    }
    tfk_point_make_new(self->context, &self->random, mover->position.at);
}

static tfk_status swarm_ask(void *searcher, tfk_proposal *proposal, tfk_error *err) {
    swarm *self = searcher;
    const tfk_space *space = self->context->space;
    size_t size = self->settings->particles, iteration = self->moves / size;
    if (self->settings->iterations && iteration >= (size_t)self->settings->iterations) {
        return tfk_propose_end(proposal, "the swarm has made all its iterations");
    }
    size_t turn = self->moves++ % size;
    particle *mover = &self->particles[turn];
    if (iteration == 0 || isnan(self->best.cost)) {
        tfk_point_sample_new(self->context, &self->random, mover->position.at);
    } else {
        fly(self, mover);
    }
    tfk_point_copy(space, proposal->point, mover->position.at);
    if (!tfk_table_put(&self->owners, tfk_space_hash(space, proposal->point), turn)) {
        return tfk_no_memory(err);
    }
    return tfk_propose(proposal, TFK_REQUEST_TRIAL);
}

static void improve(record *best, const tfk_space *space, const tfk_index *point, double cost) {
    if (!tfk_cost_beats(cost, best->cost)) return;
    tfk_point_copy(space, best->point.at, point);
    best->cost = cost;
}

static tfk_status swarm_tell(void *searcher, const tfk_index *point, double cost,
                             const tfk_trial *trial, tfk_error *err) {
    (void)trial, (void)err;
    swarm *self = searcher;
    const tfk_space *space = self->context->space;
    size_t owner;
    if (tfk_table_find(&self->owners, tfk_space_hash(space, point), &owner)) {
        improve(&self->particles[owner].best, space, point, cost);
    }
    improve(&self->best, space, point, cost);
    return TFK_OK;
}

const tfk_searcher_ops tfk_searcher_swarm = {
    .name = "swarm",
    .summary = "particle swarm optimisation",
    .options = options,
    .default_settings = &defaults,
    .settings_size = sizeof defaults,
    .create = swarm_create,
    .destroy = swarm_destroy,
    .ask = swarm_ask,
    .tell = swarm_tell,
};
