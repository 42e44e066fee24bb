#include "tuner/replay.h"

#include "base/clock.h"
#include "formats/formats.h"
#include "tuner/playback.h"
#include "tuner/summary.h"

static tfk_status search(tfk_loop *loop, tfk_error *err) {
    const tfk_campaign *campaign = loop->campaign;
    const tfk_instance *instance = loop->executor->instance;
    tfk_index point[TFK_MAX_PARAMETERS];
    bool has_default =
        instance && tfk_instance_default(instance, point) && tfk_space_contains(loop->space, point);
    loop->seed += loop->number;
    loop->can_profile = tfk_playback_has_counters(loop->executor);
    if (campaign->settings.budget.time_ms > 0)
        loop->deadline_ms = tfk_clock_ms() + campaign->settings.budget.time_ms;
    tfk_loop_announce(loop, TFK_EVENT_START, "a recording");
    TFK_TRY(tfk_loop_start(loop, campaign->priors.items, campaign->priors.count, err));
    TFK_TRY(tfk_loop_submit_starts(loop, has_default ? point : NULL, err));
    for (bool idle; !tfk_loop_has_ended(loop);) TFK_TRY(tfk_loop_step(loop, 0, &idle, err));
    tfk_loop_end_search(loop);
    loop->result->report = tfk_summary_search(loop);
    tfk_json_put(&loop->result->report, "search_ms", tfk_json_number(loop->search_ms));
    return loop->result->report ? TFK_OK : tfk_no_memory(err);
}

static tfk_status search_each_seed(tfk_campaign *campaign, tfk_executor *playback, tfk_error *err) {
    tfk_status status = TFK_OK;
    bool go_on = true;
    for (int64_t i = 0; !status && go_on && i < campaign->settings.seeds; i++) {
        tfk_loop loop;
        status = tfk_loop_begin(&loop, campaign, playback, err);
        if (!status) status = search(&loop, err);
        go_on = loop.stop < TFK_STOP_LISTENER;
        tfk_loop_clear(&loop);
    }
    return status;
}

static void adopt_recorded_objective(tfk_campaign *campaign, const tfk_run *run) {
    bool named = campaign->settings.objective;
    if (!run->objective || (named && !tfk_campaign_shares_objective(campaign, run))) return;
    campaign->objectives[0] =
        (tfk_objective){.name = run->objective,
                        .maximize = campaign->settings.maximize || run->maximize,
                        .recorded = true};
}

static json_t *describe_optimum(const tfk_campaign *campaign, const tfk_trial *optimum) {
    json_t *json = tfk_summary_trial(optimum);
    if (!optimum) return json;
    double value = tfk_objective_value(&campaign->objectives[0], optimum);
    tfk_json_put(&json, "objective", tfk_json_number(value));
    return json;
}

tfk_status tfk_campaign_replay(tfk_campaign *campaign, const char *path,
                               const tfk_instance *instance, json_t **facts, tfk_error *err) {
    tfk_recording recording = {0};
    tfk_executor *playback = NULL;
    TFK_TRY(tfk_campaign_protect(campaign, path, err));
    TFK_TRY(tfk_recording_read(path, &recording, err));
    adopt_recorded_objective(campaign, &recording.run);
    tfk_status status =
        tfk_playback_create(&recording, instance, campaign->objectives, &playback, err);
    if (status) tfk_error_prefix(err, "%s", path);
    if (!status) status = tfk_campaign_prepare_search(campaign, err);
    if (!status) status = search_each_seed(campaign, playback, err);
    if (!status) {
        tfk_json_put(facts, "recording", tfk_json_text(path));
        tfk_json_put(facts, "space", tfk_summary_space(playback->space));
        tfk_json_put(facts, "optimum", describe_optimum(campaign, tfk_playback_optimum(playback)));
        tfk_summary_add_method(facts, campaign);
    }
    tfk_executor_destroy(playback);
    if (campaign->first) {
        campaign->first->source = recording;
    } else {
        tfk_recording_clear(&recording);
    }
    return status;
}

tfk_status tfk_replay(tfk_tuner *tuner, const char *recording, tfk_result **out, tfk_error *err) {
    if (!tuner || !recording || !out)
        return tfk_fail(err, TFK_INVALID, "tfk_replay needs a tuner, a recording and an output");
    tfk_campaign campaign;
    json_t *summary = json_object();
    tfk_status status = tfk_campaign_begin(&campaign, tuner, NULL, err);
    if (!status) status = tfk_campaign_replay(&campaign, recording, NULL, &summary, err);
    if (!status) {
        json_t *seeds = json_array();
        for (const tfk_result *result = campaign.first; result; result = result->next)
            tfk_json_append(&seeds, json_incref(result->report));
        tfk_json_put(&summary, "seeds", seeds);
        status = tfk_campaign_conclude(&campaign, json_incref(summary), out, err);
    }
    json_decref(summary);
    tfk_campaign_end(&campaign);
    return status;
}
