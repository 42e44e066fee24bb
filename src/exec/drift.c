/* Notices a device that changes speed during a run, by timing one configuration again and again. */
#include "exec/state.h"

static const double interval_ms = 3000, largest_share_of_time = 0.02;
static const double notable_drift = 0.1, notable_cpu_drift = 0.3;
/* Anything longer would hold up the trial that is waiting to be handed over. */
static const double longest_sentinel_ms = 50;

static tfk_status time_sentinel(tfk_runner *runner, double *time_ms, tfk_error *err) {
    struct tfk_sentinel *sentinel = &runner->sentinel;
    double started_ms = tfk_clock_ms();
    json_t *reply,
        *request = json_pack("{ss sb sb}", "do", "turns", "timed", true, "briefly", true);
    TFK_TRY(tfk_site_perform(runner, &runner->main, TFK_SITE_CHECKING, request, &sentinel->job, 1,
                             &reply, err));
    const json_t *samples = json_array_get(json_object_get(reply, "samples"), 0);
    *time_ms = NAN;
    for (size_t i = 0; i < json_array_size(samples); i++)
        *time_ms = fmin(*time_ms, json_number_value(json_array_get(samples, i)));
    json_decref(reply);
    double now_ms = tfk_clock_ms();
    runner->busy_ms += now_ms - started_ms;
    sentinel->due_ms = now_ms + fmax(interval_ms, (now_ms - started_ms) / largest_share_of_time);
    return TFK_OK;
}

static void judge(tfk_runner *runner, double time_ms) {
    struct tfk_sentinel *sentinel = &runner->sentinel;
    double change = time_ms / sentinel->baseline_ms - 1;
    bool notable = fabs(change) >
                   (tfk_device_is_cpu(&runner->main.device) ? notable_cpu_drift : notable_drift);
    sentinel->drift = fmax(sentinel->drift, fabs(change));
    /* Once may be chance. */
    sentinel->suspicious = notable && !sentinel->suspicious;
    if (!notable || sentinel->suspicious) return;
    tfk_runner_warn(
        runner,
        "the speed of %s drifts: a fixed configuration changed its time during the run. "
        "The finalists are timed again side by side, but other times are less certain",
        runner->main.device.name);
    /* Or a slower device would make every later candidate look like a clear loser. */
    runner->leader_ms *= fmax(1, 1 + change);
    sentinel->baseline_ms = time_ms;
}

tfk_status tfk_watch_drift(tfk_runner *runner, tfk_job *job, const tfk_trial *trial,
                           tfk_error *err) {
    struct tfk_sentinel *sentinel = &runner->sentinel;
    double cost_ms = tfk_figures_get(&trial->figures, "check_ms");
    if (!sentinel->job && trial->time_ms > 0 && cost_ms < longest_sentinel_ms &&
        runner->problem->language != TFK_LANGUAGE_COMMAND) {
        *sentinel = (struct tfk_sentinel){job, .baseline_ms = INFINITY,
                                          .due_ms = tfk_clock_ms() + interval_ms};
        for (size_t i = 0; i < trial->sample_count; i++)
            sentinel->baseline_ms = fmin(sentinel->baseline_ms, trial->samples_ms[i]);
        return TFK_OK;
    }
    tfk_job_destroy(runner, job);
    if (!sentinel->job || runner->measuring || !runner->main.open ||
        tfk_clock_ms() < sentinel->due_ms)
        return TFK_OK;
    double time_ms;
    TFK_TRY(time_sentinel(runner, &time_ms, err));
    if (isnan(time_ms)) {
        /* It failed this time, which the finals will find if it matters. */
        tfk_job_destroy(runner, sentinel->job);
        sentinel->job = NULL;
    } else {
        judge(runner, time_ms);
    }
    return TFK_OK;
}
