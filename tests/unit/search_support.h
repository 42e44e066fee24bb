/* Drives a searcher as the loop does, and checks its side of the contract on the way. */
#ifndef TESTS_SEARCH_SUPPORT_H
#define TESTS_SEARCH_SUPPORT_H

#include <stdio.h>

#include "base/value.h"
#include "search/points.h"
#include "support.h"

typedef double (*objective)(const tfk_index *point);

typedef struct drive {
    tfk_search_context context; /* set what matters; the window defaults to 1 */
    const char *options[4][2];
    objective cost;
    size_t resumed; /* so many points are told before the first is asked for */
    /* What happened. */
    tfk_results told;
    char reason[256], note[256];
} drive;

/* `width` parameters A, B, ... with the values 1 to `count`. */
static inline tfk_space *grid(size_t width, size_t count, const char *constraint) {
    tfk_space *space;
    tfk_value values[64];
    for (size_t i = 0; i < count; i++) values[i] = tfk_int((int64_t)i + 1);
    OK(tfk_space_create(&space, &err));
    for (size_t p = 0; p < width; p++) {
        OK(tfk_space_add_parameter(space, (char[]){(char)('A' + p), 0}, values, count, &err));
    }
    if (constraint) OK(tfk_space_add_constraint(space, constraint, &err));
    OK(tfk_space_build(space, &err));
    return space;
}

/* Of three parameters; 1 at the indices 2, 10, 6. */
static inline double bowl(const tfk_index *point) {
    return 1 + 0.1 * (fabs(point[0] - 2.0) + fabs(point[1] - 10.0) + fabs(point[2] - 6.0));
}

static inline double failing(const tfk_index *point) {
    (void)point;
    return NAN;
}

static inline double best_cost(const drive *run) {
    REQUIRE(run->told.correct > 0, "nothing was correct");
    return run->told.costs[run->told.best];
}

static inline void keep_note(void *user, const char *message) {
    snprintf(((drive *)user)->note, sizeof((drive *)user)->note, "%s", message);
}

static inline void finish_trial(drive *run, const tfk_searcher_ops *ops, void *searcher,
                                const tfk_index *point) {
    double cost = run->cost(point);
    tfk_trial trial = {.outcome = isnan(cost) ? TFK_OUTCOME_CRASH : TFK_OUTCOME_CORRECT,
                       .time_ms = cost,
                       .objective = cost};
    OK(tfk_space_config(run->context.space, point, &trial.config, &err));
    OK(ops->tell(searcher, point, cost, &trial, &err));
    tfk_config_destroy(trial.config);
    OK(tfk_results_add(&run->told, run->context.space, point, cost, &err));
}

static inline void finish_profile(const tfk_searcher_ops *ops, void *searcher,
                                  const tfk_index *point) {
    tfk_figures counters = {0};
    OK(tfk_figures_set(&counters, "dram_utilization", 1 + point[0] % 9, &err));
    OK(tfk_figures_set(&counters, "dram_read_transactions", 1000.0 * (1 + point[1]), &err));
    OK(tfk_figures_set(&counters, "dram_write_transactions", 500.0 * point[2], &err));
    OK(ops->tell_profile(searcher, point, &counters, &err));
    tfk_figures_clear(&counters);
}

/* Results arrive out of order. */
static inline void drive_with(drive *run, const tfk_searcher_ops *ops, const void *settings) {
    static tfk_point flying[128];
    tfk_search_context *context = &run->context;
    tfk_table claimed = {0};
    tfk_random random = tfk_random_seeded(99);
    context->claimed = &claimed;
    context->window += context->window == 0;
    context->can_profile = true;
    context->note = keep_note;
    context->note_user = run;
    tfk_results_clear(&run->told);
    run->reason[0] = 0;
    void *searcher;
    OK(ops->create(context, settings, &searcher, &err));
    while (claimed.count < run->resumed) {
        tfk_point_sample_new(context, &random, flying[0].at);
        assert_true(tfk_table_put(&claimed, tfk_space_hash(context->space, flying[0].at), 0));
        finish_trial(run, ops, searcher, flying[0].at);
    }
    for (size_t count = 0;;) {
        while (count < context->window && !run->reason[0] && tfk_points_left(context) &&
               (!context->max_trials || claimed.count < context->max_trials)) {
            tfk_proposal proposal = {.point = flying[count].at};
            OK(ops->ask(searcher, &proposal, &err));
            if (proposal.request == TFK_REQUEST_DONE) {
                snprintf(run->reason, sizeof run->reason, "%s", proposal.reason);
            }
            REQUIRE(proposal.request != TFK_REQUEST_WAIT || count, "%s waits in vain", ops->name);
            if (proposal.request == TFK_REQUEST_PROFILE) {
                finish_profile(ops, searcher, proposal.point);
                continue;
            }
            if (proposal.request != TFK_REQUEST_TRIAL) break;
            REQUIRE(tfk_point_is_new(context, proposal.point), "%s chose no new point", ops->name);
            assert_true(tfk_table_put(&claimed, tfk_space_hash(context->space, proposal.point), 0));
            count++;
        }
        if (count == 0) break;
        size_t which = tfk_random_below(&random, count);
        finish_trial(run, ops, searcher, flying[which].at);
        flying[which] = flying[--count];
    }
    ops->destroy(searcher);
    tfk_table_clear(&claimed);
    context->claimed = NULL;
}

static inline void drive_named(drive *run, const char *name) {
    const tfk_searcher_ops *ops;
    OK(tfk_searcher_find(name, &ops, &err));
    void *settings = malloc(ops->settings_size + 1);
    REQUIRE(settings, "out of memory");
    if (ops->settings_size) memcpy(settings, ops->default_settings, ops->settings_size);
    for (size_t i = 0; i < TFK_COUNT(run->options) && run->options[i][0]; i++) {
        OK(tfk_option_set(ops->options, settings, run->options[i][0], run->options[i][1], &err));
    }
    drive_with(run, ops, settings);
    free(settings);
}

static inline void drive_clear(drive *run) {
    tfk_results_clear(&run->told);
    tfk_space_destroy((tfk_space *)run->context.space);
}

/* Identifies the sequence of points. */
static inline uint64_t fingerprint(const drive *run) {
    tfk_hash hash = {0};
    tfk_hash_add(&hash, run->told.points, run->told.count * tfk_point_size(run->context.space));
    return hash.low;
}

#endif
