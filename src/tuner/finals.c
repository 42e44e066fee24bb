/* The search times each candidate once, in its own moment, so its order among near equals is
 * partly luck. Here every leader that luck could have kept from first place is checked again and
 * timed interleaved with the others. The best few then meet once more, so that the winner's time
 * is not the luckiest of many. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/stats.h"
#include "tuner/live_search.h"
#include "tuner/summary.h"
#include "tuner/verdict.h"

enum {
    PROMOTED = 2,             /* from a wide heat, by each of three measures */
    LAST_HEAT = 3 * PROMOTED, /* the most that meet at the end, besides the default */
    FEWEST_LEADERS = 3,
    WIDEST_HEAT = 64,
    TRIFLING_MS = 50,
    ROUNDS = 15, /* about how often the runner times each; only for estimating the cost */
};

typedef struct entrant {
    size_t position;
    double cost;
} entrant;

typedef struct history {
    double searched_ms; /* its time before the finals */
    bool rechecked;
} history;

typedef struct finals {
    tfk_live_search *live;
    tfk_loop *loop;
    entrant *ranking; /* the eligible trials, best first */
    size_t eligible;
    history *histories; /* by position */
    size_t heat[WIDEST_HEAT + 1], heat_size;
    size_t failures;
    double reach; /* the highest cost that was let into the latest round */
} finals;

static int compare_entrants(const void *left, const void *right) {
    const entrant *a = left, *b = right;
    if (a->cost != b->cost) return a->cost < b->cost ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static void enter(finals *self, size_t position) {
    double cost = tfk_loop_cost(self->loop, position);
    if (!isnan(cost)) self->ranking[self->eligible++] = (entrant){position, cost};
}

static void rank_everyone(finals *self) {
    self->eligible = 0;
    for (size_t i = 0; i < tfk_loop_count(self->loop); i++) enter(self, i);
    qsort(self->ranking, self->eligible, sizeof *self->ranking, compare_entrants);
}

static void rank_heat(finals *self) {
    self->eligible = 0;
    for (size_t i = 0; i < self->heat_size; i++) enter(self, self->heat[i]);
    qsort(self->ranking, self->eligible, sizeof *self->ranking, compare_entrants);
}

static void add_to_heat(finals *self, size_t position) {
    if (isnan(tfk_loop_cost(self->loop, position))) return;
    for (size_t i = 0; i < self->heat_size; i++) {
        if (self->heat[i] == position) return;
    }
    self->heat[self->heat_size++] = position;
}

static double fastest_ms(const tfk_trial *trial) {
    double fastest = trial->time_ms;
    for (size_t i = 0; i < trial->sample_count; i++) fastest = fmin(fastest, trial->samples_ms[i]);
    return fastest;
}

/* The cost that a trial would have without noise, which only ever adds time. */
static double at_its_best(const finals *self, size_t position) {
    const tfk_objective *objective = &self->live->campaign->objectives[0];
    if (objective->name || objective->maximize) return tfk_loop_cost(self->loop, position);
    return fastest_ms(tfk_loop_trial(self->loop, position));
}

/* The largest of its samples over the smallest, less one. */
static double scatter(const tfk_trial *trial) {
    double low = fastest_ms(trial), high = 0;
    for (size_t i = 0; i < trial->sample_count; i++) high = fmax(high, trial->samples_ms[i]);
    return low > 0 && high > low ? high / low - 1 : 0;
}

/* How far behind the leader, as a share, a trial may be and still be the best. A CPU is shared
 * with the rest of the machine, which can slow a whole trial without scattering its samples. */
static double doubt(const finals *self) {
    double scatters[16];
    size_t count = self->eligible < TFK_COUNT(scatters) ? self->eligible : TFK_COUNT(scatters);
    for (size_t i = 0; i < count; i++)
        scatters[i] = scatter(tfk_loop_trial(self->loop, self->ranking[i].position));
    tfk_figures statistics = {0};
    tfk_executor *executor = self->live->executor;
    executor->ops->statistics(executor, &statistics, NULL);
    double drift = tfk_figures_get(&statistics, "drift");
    tfk_figures_clear(&statistics);
    double least = strcmp(executor->device.type, "GPU") == 0 ? 0.02 : 0.3;
    if (executor->device_count > 1) least += 0.05;
    return fmin(1, fmax(least, fmax(2 * tfk_median(scatters, count), 1.5 * drift)));
}

/* What the wider heat may cost: little beside a long search, and a small part of a time limit. */
static double allowance_ms(const finals *self) {
    double limit_ms = self->live->campaign->settings.budget.time_ms;
    double searched_ms = tfk_clock_ms() - self->loop->started_ms;
    return limit_ms > 0 ? limit_ms / 5 : fmax(4e3, searched_ms / 2);
}

/* Configurations that build the same binary were measured once, and one can stand for them all. */
static bool are_twins(const finals *self, size_t a, size_t b) {
    const tfk_trial *first = tfk_loop_trial(self->loop, a), *second = tfk_loop_trial(self->loop, b);
    return self->histories[a].searched_ms == self->histories[b].searched_ms &&
           (tfk_figures_get(&first->figures, "same_binary") == 1 ||
            tfk_figures_get(&second->figures, "same_binary") == 1);
}

static double timing_cost_ms(const finals *self, size_t position) {
    return ROUNDS * fmax(0.2, tfk_loop_trial(self->loop, position)->time_ms);
}

/* The cost that is worse by this factor. That of a maximised objective is negative. */
static double worse_by(double cost, double factor) {
    return cost < 0 ? cost / factor : cost * factor;
}

/* No noise explains a factor of two. */
static bool is_outclassed(const finals *self, size_t position) {
    return tfk_loop_cost(self->loop, position) > worse_by(self->ranking[0].cost, 2);
}

/* The gain over a slow default is clear enough without timing it again. */
static void add_default(finals *self) {
    size_t position = tfk_loop_find(self->loop, self->live->standard);
    if (position == TFK_NO_TRIAL) return;
    if (!is_outclassed(self, position) || timing_cost_ms(self, position) < TRIFLING_MS)
        add_to_heat(self, position);
}

static void choose_leaders(finals *self) {
    self->reach = worse_by(self->ranking[0].cost, 1 + doubt(self));
    double left_ms = allowance_ms(self);
    /* Once a leader has failed, its likes are suspect, so more are taken at a time. */
    size_t fewest = FEWEST_LEADERS + self->failures;
    self->heat_size = 0;
    for (size_t i = 0; i < self->eligible && self->heat_size < WIDEST_HEAT; i++) {
        size_t position = self->ranking[i].position;
        if (i > 0 && !self->failures && are_twins(self, self->ranking[i - 1].position, position))
            continue;
        bool within_reach = at_its_best(self, position) <= self->reach && left_ms > 0;
        bool needed =
            self->heat_size < fewest && (self->failures || !is_outclassed(self, position));
        if (needed || within_reach) {
            add_to_heat(self, position);
            left_ms -= timing_cost_ms(self, position);
        }
    }
}

static void warn_of_relapse(const finals *self, const tfk_trial *trial) {
    char *config = self->failures < FEWEST_LEADERS ? tfk_config_text(trial->config) : NULL;
    if (!config) return;
    const char *log = tfk_trial_log(trial);
    tfk_campaign_say(self->live->campaign, TFK_EVENT_WARNING,
                     "%s passed once but not in the finals (%s), and cannot win: %.*s", config,
                     tfk_outcome_name(trial->outcome), (int)strcspn(log, "\n"), log);
    tfk_free(config);
}

/* The new trial keeps what only the first one found out, such as its cost and its counters. */
static tfk_status inherit_findings(tfk_trial *fresh, const tfk_trial *old, tfk_error *err) {
    fresh->elapsed_s = old->elapsed_s;
    for (size_t i = 0; i < old->figures.count; i++) {
        const struct tfk_figure *figure = &old->figures.items[i];
        if (isnan(tfk_figures_get(&fresh->figures, figure->name)) ||
            strcmp(figure->name, "compile_ms") == 0)
            TFK_TRY(tfk_figures_set(&fresh->figures, figure->name, figure->value, err));
    }
    if (fresh->outcome == TFK_OUTCOME_CORRECT && tfk_trial_is_confined(old))
        TFK_TRY(tfk_trial_take_finding(fresh, old, err));
    return tfk_figures_merge(&fresh->counters, &old->counters, err);
}

/* Takes over the trial. */
static tfk_status replace(finals *self, size_t position, tfk_trial *fresh, tfk_error *err) {
    tfk_loop *loop = self->loop;
    tfk_trial *old = tfk_loop_trial(loop, position);
    loop->result->found.trials[position] = fresh;
    self->histories[position].rechecked = true;
    tfk_status status = inherit_findings(fresh, old, err);
    tfk_trial_destroy(old);
    TFK_TRY(status);
    if (fresh->outcome != TFK_OUTCOME_CORRECT) {
        warn_of_relapse(self, fresh);
        self->failures++;
    }
    tfk_status derived = tfk_campaign_evaluate(loop->campaign, loop->executor->instance,
                                               tfk_loop_point(loop, position), fresh, err);
    if (loop->keep) TFK_TRY(loop->keep(loop->keeper, fresh, err));
    return derived;
}

static tfk_status run_heat(finals *self, tfk_error *err) {
    tfk_loop *loop = self->loop;
    tfk_trial *trials[TFK_COUNT(self->heat)] = {0};
    tfk_index *points = tfk_loop_gather_points(loop, self->heat, self->heat_size);
    if (!points) return tfk_no_memory(err);
    tfk_status status =
        loop->executor->ops->finals(loop->executor, points, self->heat_size, trials, err);
    free(points);
    /* Every finding is recorded, whatever becomes of the others. */
    for (size_t i = 0; i < self->heat_size; i++) {
        if (!trials[i]) continue;
        tfk_status replaced = replace(self, self->heat[i], trials[i], status ? NULL : err);
        if (!status) status = replaced;
    }
    return status;
}

static tfk_status vet(finals *self, const size_t *positions, size_t count, tfk_checks checks,
                      tfk_error *err) {
    tfk_vetting *vetting = &self->live->vetting;
    size_t fallen = vetting->fallen;
    tfk_status status = tfk_vetting_run(vetting, positions, count, checks, err);
    self->failures += vetting->fallen - fallen;
    return status;
}

/* Timing is wasted on those that share the fault of a fallen leader. */
static tfk_status vet_heat(finals *self, tfk_error *err) {
    tfk_checks checks = (self->live->vetting.telling & ~TFK_CHECK_SANITIZER) | TFK_CHECK_DECLARED;
    return vet(self, self->heat, self->heat_size, checks, err);
}

static bool ties_with_winner(const finals *self, size_t rank) {
    return tfk_verdict_is_tie(&self->live->campaign->objectives[0],
                              tfk_loop_trial(self->loop, self->ranking[0].position),
                              tfk_loop_trial(self->loop, self->ranking[rank].position));
}

/* Ties are offered as equals, and cost little while the device has the other inputs anyway. */
static tfk_status vet_winner(finals *self, tfk_error *err) {
    size_t equals[TFK_COUNT(self->heat)], count = 0;
    for (size_t i = 0; i < self->eligible; i++) {
        if (i == 0 || ties_with_winner(self, i)) equals[count++] = self->ranking[i].position;
    }
    /* This comes first so that all that were built in bundles are built again side by side. */
    TFK_TRY(vet(self, equals, count, TFK_CHECK_SECOND, err));
    TFK_TRY(vet(self, equals, count > 0, TFK_CHECK_REPEATS, err));
    TFK_TRY(vet(self, equals, count, TFK_CHECKS_INPUTS, err));
    return vet(self, equals, count > 0, TFK_CHECKS_ALL, err);
}

/* A wide heat has few rounds, so no one measure decides who goes on: the search's favourites do,
 * and the best by their median, and by their fastest sample. */
static void narrow_heat(finals *self) {
    rank_heat(self);
    self->heat_size = PROMOTED;
    for (size_t i = 0; i < self->eligible && i < PROMOTED; i++)
        add_to_heat(self, self->ranking[i].position);
    for (size_t i = 0; i < self->eligible; i++)
        self->ranking[i].cost = at_its_best(self, self->ranking[i].position);
    qsort(self->ranking, self->eligible, sizeof *self->ranking, compare_entrants);
    for (size_t i = 0; i < self->eligible && i < PROMOTED; i++)
        add_to_heat(self, self->ranking[i].position);
}

/* Ends early if a leader fails, since others then move up. */
static tfk_status hold_round(finals *self, tfk_error *err) {
    size_t failures = self->failures;
    choose_leaders(self);
    TFK_TRY(vet_heat(self, err));
    if (self->failures > failures) return TFK_OK;
    if (self->heat_size > LAST_HEAT) {
        TFK_TRY(run_heat(self, err));
        if (self->failures > failures) return TFK_OK;
        narrow_heat(self);
    }
    add_default(self);
    TFK_TRY(vet_heat(self, err));
    return run_heat(self, err);
}

/* Each member is offered as an answer, so each is checked again. New times can change the front. */
static tfk_status check_front(finals *self, tfk_error *err) {
    for (;;) {
        size_t *front, count;
        TFK_TRY(tfk_pareto_front(self->loop, &front, &count, err));
        self->heat_size = 0;
        for (size_t i = 0; i < count && self->heat_size < WIDEST_HEAT; i++) {
            if (!self->histories[front[i]].rechecked ||
                tfk_vetting_owed(&self->live->vetting, front[i], TFK_CHECKS_ALL))
                add_to_heat(self, front[i]);
        }
        free(front);
        if (self->heat_size == 0) return TFK_OK;
        TFK_TRY(run_heat(self, err));
        TFK_TRY(vet(self, self->heat, self->heat_size, TFK_CHECKS_ALL, err));
    }
}

static tfk_status declare_winner(finals *self, tfk_error *err) {
    tfk_live_search *live = self->live;
    tfk_loop *loop = self->loop;
    size_t winner = self->eligible > 0 ? self->ranking[0].position : TFK_NO_TRIAL;
    loop->result->best = winner;
    if (winner == TFK_NO_TRIAL) {
        live->verdict = json_object();
        return live->verdict ? TFK_OK : tfk_no_memory(err);
    }
    const tfk_trial *best = tfk_loop_trial(loop, winner);
    json_t *ties = json_array();
    for (size_t i = 1; i < self->eligible; i++) {
        const tfk_trial *other = tfk_loop_trial(loop, self->ranking[i].position);
        if (ties_with_winner(self, i)) tfk_json_append(&ties, tfk_config_to_json(other->config));
    }
    live->verdict = tfk_verdict_describe(best);
    tfk_json_put(&live->verdict, "ties", ties);
    return live->verdict ? TFK_OK : tfk_no_memory(err);
}

/* Ranks everyone, once the leader is clear of the faults that have been seen so far. */
static tfk_status sift(finals *self, tfk_error *err) {
    rank_everyone(self);
    self->loop->result->best = self->eligible > 0 ? self->ranking[0].position : TFK_NO_TRIAL;
    TFK_TRY(tfk_vetting_sift(&self->live->vetting, 0, err));
    rank_everyone(self);
    return TFK_OK;
}

/* A round is held again if a leader failed. So it is, once, if even its winner turned out worse
 * than some who were kept out: the leader that set the standard was a fluke. */
static tfk_status compete(finals *self, tfk_error *err) {
    for (bool had_fluke = false;;) {
        TFK_TRY(sift(self, err));
        if (self->eligible == 0) return declare_winner(self, err);
        size_t failures = self->failures;
        TFK_TRY(hold_round(self, err));
        if (self->failures > failures) continue;
        rank_heat(self);
        if (!had_fluke && self->eligible > 0 && self->ranking[0].cost > self->reach) {
            had_fluke = true;
            continue;
        }
        TFK_TRY(vet_winner(self, err));
        if (self->failures == failures) break;
    }
    if (self->live->campaign->objective_count == 2) TFK_TRY(check_front(self, err));
    return declare_winner(self, err);
}

tfk_status tfk_finals_hold(tfk_live_search *live, tfk_error *err) {
    tfk_loop *loop = &live->loop;
    size_t count = tfk_loop_count(loop);
    finals self = {.live = live,
                   .loop = loop,
                   .ranking = calloc(count + 1, sizeof *self.ranking),
                   .histories = calloc(count + 1, sizeof *self.histories)};
    bool allocated = self.ranking && self.histories;
    for (size_t i = 0; allocated && i < count; i++)
        self.histories[i].searched_ms = tfk_loop_trial(loop, i)->time_ms;
    if (tfk_result_best(loop->result)) tfk_loop_announce(loop, TFK_EVENT_FINALS, NULL);
    tfk_status status = allocated ? compete(&self, err) : tfk_no_memory(err);
    if (status && allocated) {
        rank_everyone(&self);
        loop->result->best = self.eligible > 0 ? self.ranking[0].position : TFK_NO_TRIAL;
    }
    free(self.ranking);
    free(self.histories);
    return status;
}
