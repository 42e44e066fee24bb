/* A steady-state genetic algorithm: a child replaces the worst member as soon as its result is in,
 * so no trial waits for the rest of its generation. */
#include <stdlib.h>

#include "search/points.h"

enum { UNIFORM, SINGLE_POINT, TWO_POINT, DISRUPTIVE_UNIFORM };
#define CROSSOVERS "uniform|single_point|two_point|disruptive_uniform"

typedef struct genetic_settings {
    int64_t population, generations, mutation_chance, tournament;
    int crossover;
} genetic_settings;

static const genetic_settings defaults = {
    .population = 16, .mutation_chance = 4, .tournament = 2, .crossover = UNIFORM};

#define FIELD(name) offsetof(genetic_settings, name)
static const tfk_option options[] = {
    {"population", TFK_OPTION_INT, FIELD(population), 2, 10000, NULL, "how many members breed"},
    {"generations", TFK_OPTION_INT, FIELD(generations), 0, 1e9, NULL,
     "stop after so many trials for each member; 0 for never"},
    {"crossover", TFK_OPTION_CHOICE, FIELD(crossover), 0, 0, CROSSOVERS,
     "how parents' parameters are mixed"},
    {"mutation_chance", TFK_OPTION_INT, FIELD(mutation_chance), 1, 1e9, NULL,
     "one child in so many mutates"},
    {"tournament", TFK_OPTION_INT, FIELD(tournament), 1, 10000, NULL,
     "a parent is the best of so many members"},
    {"popsize", TFK_OPTION_INT, FIELD(population), 2, 10000, NULL, "the same as population"},
    {"maxiter", TFK_OPTION_INT, FIELD(generations), 0, 1e9, NULL, "the same as generations"},
    {"method", TFK_OPTION_CHOICE, FIELD(crossover), 0, 0, CROSSOVERS, "the same as crossover"},
    {0},
};

typedef struct member {
    tfk_point genes;
    double cost;
} member;

typedef struct breeder {
    const tfk_search_context *context;
    const genetic_settings *settings;
    tfk_random random;
    size_t asked, count;
    member members[]; /* all correct */
} breeder;

static tfk_status genetic_create(const tfk_search_context *context, const void *settings,
                                 void **out, tfk_error *err) {
    const genetic_settings *chosen = settings;
    breeder *self = malloc(sizeof *self + chosen->population * sizeof(member));
    if (!self) return tfk_no_memory(err);
    *self = (breeder){context, chosen, tfk_random_seeded(context->seed), 0, 0};
    *out = self;
    return TFK_OK;
}

static const tfk_index *select_parent(breeder *self) {
    const member *winner = &self->members[tfk_random_below(&self->random, self->count)];
    for (int64_t round = 1; round < self->settings->tournament; round++) {
        const member *rival = &self->members[tfk_random_below(&self->random, self->count)];
        if (rival->cost < winner->cost) winner = rival;
    }
    return winner->genes.at;
}

/* Gives the child, a copy of one parent, some genes of the other. */
static void cross(breeder *self, const tfk_index *other, tfk_index *child) {
    size_t differing[TFK_MAX_PARAMETERS], count = 0;
    for (size_t p = 0; p < tfk_space_parameter_count(self->context->space); p++) {
        if (child[p] != other[p]) differing[count++] = p;
    }
    if (count < 2) return;
    size_t from = 1 + tfk_random_below(&self->random, count - 1), to = count;
    int method = self->settings->crossover;
    if (method == TWO_POINT) to = from + 1 + tfk_random_below(&self->random, count - from);
    size_t owed = count / 2; /* disruptive: exactly half */
    for (size_t i = 0; i < count; i++) {
        bool take = i >= from && i < to;
        if (method == UNIFORM) take = tfk_random_below(&self->random, 2);
        if (method == DISRUPTIVE_UNIFORM) {
            take = tfk_random_below(&self->random, count - i) < owed;
            owed -= take;
        }
        if (take) child[differing[i]] = other[differing[i]];
    }
}

static void breed(breeder *self, tfk_index *child) {
    const tfk_space *space = self->context->space;
    tfk_point_copy(space, child, select_parent(self));
    cross(self, select_parent(self), child);
    if (!tfk_space_contains(space, child)) tfk_space_repair(space, &self->random, SIZE_MAX, child);
    if (tfk_random_below(&self->random, self->settings->mutation_chance) == 0) {
        tfk_point_step(space, &self->random, child);
    }
    tfk_point_make_new(self->context, &self->random, child);
}

static tfk_status genetic_ask(void *searcher, tfk_proposal *proposal, tfk_error *err) {
    (void)err;
    breeder *self = searcher;
    size_t size = self->settings->population, generations = self->settings->generations;
    if (generations && self->asked++ / size >= generations) {
        return tfk_propose_end(proposal, "the last generation has been bred");
    }
    if (self->context->claimed->count < size || self->count < 2) {
        tfk_point_sample_new(self->context, &self->random, proposal->point);
    } else {
        breed(self, proposal->point);
    }
    return tfk_propose(proposal, TFK_REQUEST_TRIAL);
}

static tfk_status genetic_tell(void *searcher, const tfk_index *point, double cost,
                               const tfk_trial *trial, tfk_error *err) {
    (void)trial, (void)err;
    breeder *self = searcher;
    if (isnan(cost)) return TFK_OK;
    member *place = self->members;
    if (self->count < (size_t)self->settings->population) {
        place += self->count++;
    } else {
        for (size_t i = 1; i < self->count; i++) {
            if (self->members[i].cost > place->cost) place = &self->members[i];
        }
        if (cost > place->cost) return TFK_OK;
    }
    tfk_point_copy(self->context->space, place->genes.at, point);
    place->cost = cost;
    return TFK_OK;
}

const tfk_searcher_ops tfk_searcher_genetic = {
    .name = "genetic",
    .summary = "a genetic algorithm",
    .options = options,
    .default_settings = &defaults,
    .settings_size = sizeof defaults,
    .create = genetic_create,
    .destroy = free,
    .ask = genetic_ask,
    .tell = genetic_tell,
};
