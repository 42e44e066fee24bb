#include "tuner/probe.h"

#include <stdlib.h>
#include <string.h>

tfk_status tfk_probe_open(const tfk_campaign *campaign, const tfk_device *like,
                          const tfk_size *size, bool timing, tfk_executor **out, tfk_error *err) {
    char index[24];
    snprintf(index, sizeof index, "%lld", (long long)like->index);
    tfk_runner_settings settings = campaign->settings.runner;
    settings.device = index;
    settings.time_all = timing;
    settings.bundles = false;
    if (!timing) {
        settings.share_device = true;
        settings.energy = false;
        settings.repeats = 1;
    }
    tfk_executor *probe = NULL;
    tfk_status status = tfk_runner_create(campaign->problem, size, &settings, &probe, err);
    if (!status && strcmp(probe->device.name, like->name) != 0) {
        status = tfk_fail(err, TFK_UNAVAILABLE,
                          "other sizes are tried on this machine, which has no %s", like->name);
    }
    if (!status) status = probe->ops->prepare(probe, NULL, NULL, err);
    if (status) {
        tfk_error_prefix(err, "at size %s", tfk_size_format(size).text);
        tfk_executor_destroy(probe);
        return status;
    }
    *out = probe;
    return TFK_OK;
}

tfk_status tfk_probe_try(const tfk_campaign *campaign, tfk_executor *probe,
                         const tfk_config *config, tfk_trial **out, tfk_error *err) {
    tfk_index point[TFK_MAX_PARAMETERS];
    tfk_trial *trial = NULL;
    if (tfk_space_point(probe->space, config, point, NULL) == TFK_OK &&
        tfk_space_contains(probe->space, point)) {
        TFK_TRY(tfk_executor_try(probe, TFK_TASK_TRIAL, point, &trial, err));
        tfk_status status = tfk_campaign_evaluate(campaign, probe->instance, point, trial, err);
        if (status) tfk_trial_destroy(trial);
        TFK_TRY(status);
    }
    *out = trial;
    return TFK_OK;
}

tfk_checks tfk_campaign_checks(const tfk_campaign *campaign, const tfk_executor *executor) {
    const tfk_settings *settings = &campaign->settings;
    bool harder = !settings->basic_checks && !settings->defers_checks &&
                  executor->reference != TFK_REFERENCE_NONE;
    return (harder ? TFK_CHECKS_HARDER : 0) | (settings->sanitize ? TFK_CHECK_SANITIZER : 0) |
           (campaign->problem->check_sizes.count ? TFK_CHECK_DECLARED : 0);
}

tfk_status tfk_probe_vet(const tfk_campaign *campaign, tfk_executor *probe, const tfk_index *point,
                         tfk_trial *trial, tfk_error *err) {
    tfk_checks checks = tfk_campaign_checks(campaign, probe) & ~TFK_CHECK_DECLARED;
    if (!checks || trial->outcome != TFK_OUTCOME_CORRECT) return TFK_OK;
    tfk_trial *finding = NULL;
    tfk_status status = probe->ops->vet(probe, point, 1, checks, &finding, err);
    if (!status) status = tfk_trial_take_finding(trial, finding, err);
    tfk_trial_destroy(finding);
    return status;
}

tfk_status tfk_probe_recheck(const tfk_campaign *campaign, tfk_executor *probe,
                             const tfk_config *config, bool *correct, tfk_error *err) {
    tfk_index point[TFK_MAX_PARAMETERS];
    tfk_trial *trial = NULL;
    TFK_TRY(tfk_space_point(probe->space, config, point, err));
    tfk_status status = probe->ops->finals(probe, point, 1, &trial, err);
    if (!status) status = tfk_probe_vet(campaign, probe, point, trial, err);
    *correct = !status && trial->outcome == TFK_OUTCOME_CORRECT;
    tfk_trial_destroy(trial);
    return status;
}

tfk_status tfk_checker_check(tfk_checker *checker, const tfk_config *config, json_t **failure,
                             tfk_error *err) {
    const tfk_campaign *campaign = checker->campaign;
    const tfk_sizes *sizes = &campaign->problem->check_sizes;
    if (!checker->probes) checker->probes = calloc(sizes->count + 1, sizeof(tfk_executor *));
    if (!checker->probes) return tfk_no_memory(err);
    *failure = NULL;
    for (size_t i = 0; !*failure && i < sizes->count; i++) {
        tfk_executor **probe = &checker->probes[i];
        if (!*probe)
            TFK_TRY(tfk_probe_open(campaign, checker->device, &sizes->items[i], false, probe, err));
        tfk_trial *trial = NULL;
        TFK_TRY(tfk_probe_try(campaign, *probe, config, &trial, err));
        bool failed = trial && trial->outcome != TFK_OUTCOME_CORRECT;
        if (failed) {
            *failure = json_pack("{so so ss so}", "config", tfk_config_to_json(config), "size",
                                 tfk_size_to_json(&sizes->items[i]), "outcome",
                                 tfk_outcome_name(trial->outcome), "log",
                                 tfk_json_text(tfk_trial_log(trial)));
            if (tfk_trial_is_excused(trial)) tfk_json_put(failure, "surroundings", json_true());
        }
        tfk_trial_destroy(trial);
        if (failed && !*failure) return tfk_no_memory(err);
    }
    return TFK_OK;
}

void tfk_checker_clear(tfk_checker *checker) {
    for (size_t i = 0; checker->probes && i < checker->campaign->problem->check_sizes.count; i++)
        tfk_executor_destroy(checker->probes[i]);
    free(checker->probes);
    checker->probes = NULL;
}
