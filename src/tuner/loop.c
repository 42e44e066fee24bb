#include "tuner/loop.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "search/counters/model.h"

enum { TICK_MS = 100, SHORTEST_PHASE = 20, STRAGGLER_MS = 1000, STRAGGLER_FACTOR = 4 };
enum { SHORT_SEARCH_MS = 30000 };

/* The position of a point that is claimed but not finished. */
static const size_t unfinished = SIZE_MAX - 1;

/* A Pareto front is found piece by piece: its two ends, then the stretches between. */
static const double phase_weights[] = {1, 0, 0.5, 0.75, 0.25};

static size_t count_limit(const tfk_budget *budget, const tfk_space *space) {
    double limit = budget->trials > 0 ? (double)budget->trials : INFINITY;
    if (budget->fraction > 0) {
        /* Without the allowance, 0.07 of 100 would round up to 8. */
        double share = budget->fraction * (double)tfk_space_count(space);
        limit = fmin(limit, ceil(share * (1 - 1e-12)));
    }
    return limit < 1e18 ? (size_t)limit : SIZE_MAX;
}

tfk_status tfk_loop_begin(tfk_loop *loop, tfk_campaign *campaign, tfk_executor *executor,
                          tfk_error *err) {
    const tfk_space *space = executor->space;
    *loop = (tfk_loop){.campaign = campaign,
                       .executor = executor,
                       .space = space,
                       .width = tfk_space_parameter_count(space),
                       .number = campaign->result_count,
                       .seed = (uint64_t)campaign->settings.seed,
                       .weight = phase_weights[0],
                       .limit = count_limit(&campaign->settings.budget, space),
                       .started_ms = tfk_clock_ms()};
    if (campaign->settings.budget.fraction > 0)
        TFK_TRY(tfk_space_need_count(space, "a budget that is a fraction", err));
    TFK_TRY(tfk_campaign_add_result(campaign, err));
    loop->result = campaign->last;
    loop->device = executor->device;
    if (campaign->settings.multiprocessors > 0)
        loop->device.compute_units = campaign->settings.multiprocessors;
    loop->result->lent = executor->recorded;
    loop->result->found.run.device = executor->device;
    if (campaign->model) {
        tfk_status status = tfk_counter_model_check(campaign->model, space, err);
        if (status) tfk_error_prefix(err, "%s", campaign->settings.model);
        TFK_TRY(status);
    }
    TFK_TRY(tfk_logbook_open(&campaign->log, space, err));
    return tfk_logbook_open(&campaign->trace, space, err);
}

void tfk_loop_drop_searcher(tfk_loop *loop) {
    if (loop->searcher) loop->campaign->searcher->destroy(loop->searcher);
    loop->searcher = NULL;
}

static void abandon_flights(tfk_loop *loop) {
    loop->executor->ops->cancel(loop->executor);
    while (loop->in_flight > 0) free(loop->flights[--loop->in_flight].point);
}

void tfk_loop_end_search(tfk_loop *loop) {
    abandon_flights(loop);
    tfk_loop_drop_searcher(loop);
}

/* Points that were abandoned in flight are free again. */
tfk_status tfk_loop_reopen(tfk_loop *loop, tfk_error *err) {
    tfk_table_clear(&loop->claimed);
    for (size_t i = 0; i < tfk_loop_count(loop); i++) {
        if (!tfk_table_put(&loop->claimed, tfk_space_hash(loop->space, tfk_loop_point(loop, i)), i))
            return tfk_no_memory(err);
    }
    loop->stop = TFK_STOP_NONE;
    return TFK_OK;
}

static void clear_tables(tfk_loop *loop) {
    tfk_table_clear(&loop->claimed);
    tfk_table_clear(&loop->profiled);
    tfk_table_clear(&loop->barred);
    tfk_table_clear(&loop->failed);
    tfk_recording_clear(&loop->failures);
}

void tfk_loop_forget(tfk_loop *loop) {
    tfk_loop_end_search(loop);
    tfk_recording *found = &loop->result->found;
    while (found->count > 0) tfk_trial_destroy(found->trials[--found->count]);
    clear_tables(loop);
    loop->result->best = TFK_NO_TRIAL;
    loop->profiles = 0;
    loop->stop = TFK_STOP_NONE;
}

void tfk_loop_clear(tfk_loop *loop) {
    if (!loop->executor) return;
    tfk_loop_drop_searcher(loop);
    for (size_t i = 0; i < loop->in_flight; i++) free(loop->flights[i].point);
    free(loop->flights);
    free(loop->points);
    clear_tables(loop);
    *loop = (tfk_loop){0};
}

void tfk_loop_stop(tfk_loop *loop, tfk_stop stop, const char *reason) {
    if (stop >= TFK_STOP_TARGET) abandon_flights(loop);
    loop->stop = stop;
    snprintf(loop->reason, sizeof loop->reason, "%s", reason ? reason : "the searcher is done");
}

static tfk_status tell(tfk_loop *loop, size_t position, tfk_error *err) {
    const tfk_campaign *campaign = loop->campaign;
    const tfk_trial *trial = tfk_loop_trial(loop, position);
    double cost = campaign->objective_count == 2
                      ? tfk_objective_blend(campaign->objectives, loop->weight, trial)
                      : tfk_loop_cost(loop, position);
    return campaign->searcher->tell(loop->searcher, tfk_loop_point(loop, position), cost, trial,
                                    err);
}

static tfk_status tell_profile(tfk_loop *loop, const tfk_index *point, const tfk_figures *counters,
                               tfk_error *err) {
    const tfk_searcher_ops *ops = loop->campaign->searcher;
    return ops->tell_profile ? ops->tell_profile(loop->searcher, point, counters, err) : TFK_OK;
}

/* Counters of an earlier run were paid for then, and count against this budget like its trials. */
static tfk_status tell_stored_profile(tfk_loop *loop, size_t position, tfk_error *err) {
    const tfk_figures *counters = &tfk_loop_trial(loop, position)->counters;
    const tfk_index *point = tfk_loop_point(loop, position);
    if (!loop->can_profile || counters->count == 0) return TFK_OK;
    tfk_hash key = tfk_space_hash(loop->space, point);
    if (!tfk_table_find(&loop->profiled, key, NULL)) loop->profiles++;
    if (!tfk_table_put(&loop->profiled, key, 0)) return tfk_no_memory(err);
    return tell_profile(loop, point, counters, err);
}

static void pass_note_on(void *loop, const char *message) {
    tfk_loop_announce(loop, TFK_EVENT_NOTE, message);
}

static bool may_end_soon(const tfk_loop *loop) {
    return loop->campaign->settings.budget.target_ms > 0 ||
           (loop->deadline_ms > 0 && loop->deadline_ms - tfk_clock_ms() < SHORT_SEARCH_MS);
}

/* Every trial in flight is one that the searcher chose without knowing the others' results, and one
 * that is lost if the search is cut off. */
static size_t choose_window(const tfk_loop *loop) {
    if (loop->campaign->settings.window > 0) return (size_t)loop->campaign->settings.window;
    size_t deep = loop->executor->deep_window, shallow = loop->executor->shallow_window;
    if (tfk_loop_learns(loop)) return shallow;
    return may_end_soon(loop) && deep > 3 * shallow ? 3 * shallow : deep;
}

tfk_status tfk_loop_start(tfk_loop *loop, const tfk_recording *priors, size_t prior_count,
                          tfk_error *err) {
    const tfk_campaign *campaign = loop->campaign;
    const tfk_searcher_ops *ops = campaign->searcher;
    tfk_loop_drop_searcher(loop);
    loop->waiting = false;
    loop->context = (tfk_search_context){
        .space = loop->space,
        .seed = loop->seed,
        .window = choose_window(loop),
        .max_trials = loop->limit == SIZE_MAX ? 0 : loop->limit,
        .stop_when_done = !tfk_budget_is_set(&campaign->settings.budget),
        .claimed = &loop->claimed,
        .priors = priors,
        .prior_count = prior_count,
        .device = &loop->device,
        .can_profile = loop->can_profile,
        .model = campaign->model,
        .note = pass_note_on,
        .note_user = loop,
    };
    TFK_TRY(ops->create(&loop->context, campaign->searcher_settings, &loop->searcher, err));
    for (size_t i = 0; i < tfk_loop_count(loop); i++) {
        TFK_TRY(tell(loop, i, err));
        TFK_TRY(tell_stored_profile(loop, i, err));
    }
    for (size_t i = 0; ops->claim && i < loop->in_flight; i++) {
        if (loop->flights[i].task == TFK_TASK_TRIAL)
            TFK_TRY(ops->claim(loop->searcher, loop->flights[i].point, err));
    }
    return TFK_OK;
}

static tfk_status submit(tfk_loop *loop, tfk_task task, const tfk_index *point, tfk_error *err) {
    tfk_table *taken = task == TFK_TASK_TRIAL ? &loop->claimed : &loop->profiled;
    tfk_flight flight = {++loop->tickets, task, calloc(loop->width + 1, sizeof *point),
                         tfk_clock_ms()};
    if (!flight.point || !TFK_RESERVE(loop->flights, loop->flight_capacity, loop->in_flight + 1) ||
        !tfk_table_put(taken, tfk_space_hash(loop->space, point), unfinished)) {
        free(flight.point);
        return tfk_no_memory(err);
    }
    memcpy(flight.point, point, loop->width * sizeof *point);
    loop->flights[loop->in_flight++] = flight;
    return loop->executor->ops->submit(loop->executor, flight.ticket, task, point, err);
}

static bool is_claimed(const tfk_loop *loop, const tfk_index *point) {
    return tfk_table_find(&loop->claimed, tfk_space_hash(loop->space, point), NULL);
}

static bool budget_is_spent(const tfk_loop *loop) {
    return tfk_loop_count(loop) + loop->profiles + loop->in_flight >= loop->limit;
}

static bool awaits_trials(const tfk_loop *loop) {
    for (size_t i = 0; i < loop->in_flight; i++) {
        if (loop->flights[i].ticket <= loop->last_awaited) return true;
    }
    return loop->tickets < loop->last_awaited;
}

static void check_limits(tfk_loop *loop) {
    if (tfk_loop_has_ended(loop)) return;
    const tfk_campaign *campaign = loop->campaign;
    const tfk_trial *best = tfk_result_best(loop->result);
    if (tfk_campaign_interrupted(campaign)) {
        tfk_loop_stop(loop, TFK_STOP_INTERRUPTED, "interrupted");
    } else if (campaign->stopped) {
        tfk_loop_stop(loop, TFK_STOP_LISTENER, "the listener asked to stop");
    } else if (best && campaign->settings.budget.target_ms > 0 &&
               best->time_ms <= campaign->settings.budget.target_ms) {
        tfk_loop_stop(loop, TFK_STOP_TARGET, "the target time is reached");
    } else if (loop->deadline_ms > 0 && tfk_loop_count(loop) > 0 &&
               tfk_clock_ms() >= loop->deadline_ms && !awaits_trials(loop)) {
        tfk_loop_stop(loop, TFK_STOP_TIME, "the time is up");
    } else if (loop->claimed.count >= tfk_space_count(loop->space)) {
        tfk_loop_stop(loop, TFK_STOP_EXHAUSTED, "every configuration has been tried");
    } else if (budget_is_spent(loop)) {
        tfk_loop_stop(loop, TFK_STOP_TRIALS, "the budget of trials is spent");
    }
}

static tfk_status submit_unasked(tfk_loop *loop, const tfk_index *point, tfk_error *err) {
    TFK_TRY(submit(loop, TFK_TASK_TRIAL, point, err));
    const tfk_searcher_ops *ops = loop->campaign->searcher;
    return ops->claim ? ops->claim(loop->searcher, point, err) : TFK_OK;
}

static tfk_status submit_own(tfk_loop *loop, const tfk_index *point, tfk_error *err) {
    check_limits(loop);
    return loop->stop || is_claimed(loop, point) ? TFK_OK : submit_unasked(loop, point, err);
}

static tfk_status submit_guests(tfk_loop *loop, tfk_error *err) {
    const tfk_config_list *guests = loop->campaign->settings.guests;
    for (size_t i = 0; guests && i < guests->count; i++) {
        tfk_index point[TFK_MAX_PARAMETERS];
        if (tfk_executor_locate(loop->executor, guests->items[i], point, NULL) ||
            is_claimed(loop, point))
            continue;
        loop->limit += loop->limit != SIZE_MAX;
        TFK_TRY(submit_unasked(loop, point, err));
    }
    return TFK_OK;
}

tfk_status tfk_loop_submit_starts(tfk_loop *loop, const tfk_index *first, tfk_error *err) {
    TFK_TRY(submit_guests(loop, err));
    if (first) TFK_TRY(submit_own(loop, first, err));
    const tfk_strings *starts = &loop->campaign->settings.starts;
    for (size_t i = 0; i < starts->count; i++) {
        tfk_index point[TFK_MAX_PARAMETERS];
        tfk_config *config = NULL;
        tfk_status status = tfk_config_parse(starts->items[i], &config, err);
        if (!status) status = tfk_executor_locate(loop->executor, config, point, err);
        tfk_config_destroy(config);
        if (status) tfk_error_prefix(err, "start %s", starts->items[i]);
        TFK_TRY(status);
        TFK_TRY(submit_own(loop, point, err));
    }
    return TFK_OK;
}

static bool has_phases(const tfk_loop *loop) {
    return loop->campaign->objective_count == 2 && tfk_loop_learns(loop);
}

static tfk_status next_phase(tfk_loop *loop, tfk_error *err) {
    loop->weight = phase_weights[++loop->phase % TFK_COUNT(phase_weights)];
    loop->phase_start = loop->new_trials;
    return tfk_loop_start(loop, NULL, 0, err);
}

static bool phase_is_over(const tfk_loop *loop) {
    if (!has_phases(loop) || loop->context.stop_when_done) return false;
    size_t share = loop->limit == SIZE_MAX ? loop->phase_start / TFK_COUNT(phase_weights)
                                           : loop->limit / TFK_COUNT(phase_weights);
    return loop->new_trials - loop->phase_start >=
           (share > SHORTEST_PHASE ? share : SHORTEST_PHASE);
}

static bool is_allowed(const tfk_loop *loop, const tfk_proposal *proposal) {
    if (proposal->request == TFK_REQUEST_TRIAL)
        return tfk_space_contains(loop->space, proposal->point) &&
               !is_claimed(loop, proposal->point);
    return loop->can_profile && tfk_loop_find(loop, proposal->point) != TFK_NO_TRIAL;
}

static tfk_status ask(tfk_loop *loop, tfk_error *err) {
    tfk_index point[TFK_MAX_PARAMETERS];
    tfk_proposal proposal = {.point = point};
    double before_ms = tfk_clock_ms();
    if (phase_is_over(loop)) TFK_TRY(next_phase(loop, err));
    TFK_TRY(loop->campaign->searcher->ask(loop->searcher, &proposal, err));
    loop->search_ms += tfk_clock_ms() - before_ms;
    TFK_TRY(tfk_space_fault(loop->space, err));
    if (proposal.request == TFK_REQUEST_WAIT && loop->in_flight > 0) {
        loop->waiting = true;
        loop->last_wait = has_phases(loop) ? NULL : proposal.reason;
        return TFK_OK;
    }
    if (proposal.request == TFK_REQUEST_WAIT || proposal.request == TFK_REQUEST_DONE) {
        if (has_phases(loop) && loop->phase + 1 < TFK_COUNT(phase_weights))
            return next_phase(loop, err);
        tfk_loop_stop(loop, TFK_STOP_SEARCHER, proposal.reason);
        return TFK_OK;
    }
    if (proposal.request == TFK_REQUEST_TRIAL && !tfk_space_is_counted(loop->space) &&
        is_claimed(loop, point)) {
        tfk_loop_stop(loop, TFK_STOP_SEARCHER, "no untried configuration could be found");
        return TFK_OK;
    }
    if (!is_allowed(loop, &proposal)) {
        return tfk_fail(err, TFK_INVALID,
                        "the searcher %s asked for an invalid or repeated configuration; this is "
                        "a fault in Tunefork",
                        loop->campaign->chosen->name);
    }
    bool profile = proposal.request == TFK_REQUEST_PROFILE;
    return submit(loop, profile ? TFK_TASK_PROFILE : TFK_TASK_TRIAL, point, err);
}

static bool can_ask(tfk_loop *loop) {
    check_limits(loop);
    return !loop->stop && !loop->waiting && !loop->draining &&
           loop->in_flight < loop->context.window;
}

tfk_status tfk_loop_fill(tfk_loop *loop, tfk_error *err) {
    while (can_ask(loop)) TFK_TRY(ask(loop, err));
    return TFK_OK;
}

/* Takes over the trial. */
static tfk_status land(tfk_loop *loop, const tfk_flight *flight, tfk_trial *trial, tfk_error *err) {
    if (flight->task == TFK_TASK_PROFILE) {
        loop->profiles++;
        tfk_status told = tell_profile(loop, flight->point, &trial->counters, err);
        TFK_TRY(tfk_loop_add_profile(loop, flight->point, trial, err));
        return told;
    }
    TFK_TRY(tfk_loop_add_trial(loop, flight->point, trial, err));
    size_t position = tfk_loop_count(loop) - 1;
    tfk_executor *executor = loop->executor;
    if (position == loop->result->best && executor->ops->set_leader)
        executor->ops->set_leader(executor, trial->time_ms);
    double before_ms = tfk_clock_ms();
    TFK_TRY(tell(loop, position, err));
    loop->search_ms += tfk_clock_ms() - before_ms;
    return TFK_OK;
}

static tfk_status collect(tfk_loop *loop, double wait_ms, bool *got, tfk_error *err) {
    uint64_t ticket = 0;
    tfk_trial *trial = NULL;
    *got = false;
    if (loop->in_flight == 0) return TFK_OK;
    TFK_TRY(loop->executor->ops->collect(loop->executor, wait_ms, &ticket, &trial, err));
    if (!trial) return TFK_OK;
    size_t slot = 0;
    while (slot < loop->in_flight && loop->flights[slot].ticket != ticket) slot++;
    if (slot == loop->in_flight) {
        tfk_trial_destroy(trial);
        return tfk_fail(err, TFK_IO, "a trial came back that was not asked for");
    }
    tfk_flight flight = loop->flights[slot];
    loop->flights[slot] = loop->flights[--loop->in_flight];
    loop->landed_ms += tfk_clock_ms() - flight.started_ms;
    loop->waiting = false;
    *got = true;
    tfk_status status = land(loop, &flight, trial, err);
    free(flight.point);
    return status;
}

/* A replay fills its window and then takes one result, so that a seed and a window fix the order.
 */
static tfk_status step_recorded(tfk_loop *loop, tfk_error *err) {
    bool got;
    TFK_TRY(tfk_loop_fill(loop, err));
    return collect(loop, 0, &got, err);
}

/* One compile that takes minutes must not keep a finished search waiting. */
static void give_up_on_stragglers(tfk_loop *loop) {
    if (!loop->waiting || !loop->last_wait || loop->stop) return;
    double mean_ms = loop->landed_ms / (double)(loop->tickets - loop->in_flight);
    double since_ms = tfk_clock_ms() - fmax(STRAGGLER_MS, STRAGGLER_FACTOR * mean_ms);
    for (size_t i = 0; i < loop->in_flight; i++) {
        if (loop->flights[i].started_ms > since_ms) return;
    }
    abandon_flights(loop);
    tfk_loop_stop(loop, TFK_STOP_SEARCHER, loop->last_wait);
}

/* An ask can take milliseconds, and the executor advances only while it is collected from. */
static tfk_status step_live(tfk_loop *loop, double wait_ms, bool *idle, tfk_error *err) {
    bool asked = can_ask(loop), got;
    if (asked) TFK_TRY(ask(loop, err));
    TFK_TRY(collect(loop, asked ? 0 : wait_ms, &got, err));
    *idle = !asked && !got;
    while (got) {
        check_limits(loop);
        TFK_TRY(collect(loop, 0, &got, err));
    }
    give_up_on_stragglers(loop);
    if (tfk_clock_ms() - loop->last_event_ms >= TICK_MS)
        tfk_loop_announce(loop, TFK_EVENT_TICK, NULL);
    return TFK_OK;
}

tfk_status tfk_loop_step(tfk_loop *loop, double wait_ms, bool *idle, tfk_error *err) {
    *idle = false;
    tfk_status status =
        loop->executor->recorded ? step_recorded(loop, err) : step_live(loop, wait_ms, idle, err);
    if (status != TFK_INTERRUPTED) return status;
    tfk_loop_stop(loop, TFK_STOP_INTERRUPTED, "interrupted");
    return TFK_OK;
}
