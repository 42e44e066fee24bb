/* How long a candidate may run, and whether one that ran out of time deserves another try. */
#include "exec/state.h"

static const double default_timeout_ms = 60e3, default_command_timeout_ms = 600e3;
/* A cut-off costs a worker, so it pays only for what would run much longer than that takes. */
static const double hopeless_after_ms = 2e3, hopeless_factor = 100;

void tfk_runner_set_leader(tfk_runner *runner, double time_ms) {
    runner->leader_ms = fmin(runner->leader_ms, time_ms);
}

/* Whether the leader's time says how long a good run takes on the wall clock. */
static bool leader_is_wall_time(const tfk_runner *runner) {
    const tfk_problem *problem = runner->problem;
    bool is = runner->leader_ms > 0 && !runner->settings.time_all && !problem->launcher &&
              problem->language != TFK_LANGUAGE_COMMAND;
    for (size_t i = 0; is && i < problem->kernel_count; i++)
        is = !problem->kernels[i]->returns_time;
    return is;
}

double tfk_runner_run_deadline_ms(const tfk_runner *runner) {
    if (runner->settings.timeout_ms > 0) return runner->settings.timeout_ms;
    if (!runner->problem || runner->problem->language == TFK_LANGUAGE_COMMAND)
        return default_command_timeout_ms;
    if (!leader_is_wall_time(runner)) return default_timeout_ms;
    return fmin(default_timeout_ms, fmax(hopeless_after_ms, hopeless_factor * runner->leader_ms));
}

bool tfk_runner_can_reuse(const tfk_runner *runner, const tfk_trial *trial) {
    if (trial->outcome != TFK_OUTCOME_TIMEOUT) return true;
    double missed_ms = tfk_figures_get(&trial->figures, "deadline_ms");
    if (tfk_figures_get(&trial->figures, "in_compile") > 0)
        return missed_ms >= runner->pool.deadline_ms;
    bool was_hopeless = tfk_figures_get(&trial->figures, "hopeless") > 0;
    if (runner->settings.timeout_ms > 0) return missed_ms >= runner->settings.timeout_ms;
    return was_hopeless || missed_ms >= tfk_runner_run_deadline_ms(runner);
}
