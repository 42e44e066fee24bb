/* A whole run: for each size, a search on each kind of device, side by side. */
#include <stdlib.h>
#include <string.h>

#include "backend/process.h"
#include "base/clock.h"
#include "base/file.h"
#include "tuner/cluster/cluster.h"
#include "tuner/compromise.h"
#include "tuner/live_search.h"
#include "tuner/range.h"
#include "tuner/replay.h"
#include "tuner/summary.h"

enum { WAIT_MS = 50 };

typedef struct tuning {
    tfk_campaign campaign;
    tfk_cluster cluster;
    tfk_store *store;
    char *temporary_folder; /* of the store, if it is not to be kept */
    json_t *summary;

    /* At the current size. */
    tfk_executors kinds; /* one for each kind of device */
    tfk_live_search *searches;
    size_t search_count;
} tuning;

/* The keys of a problem with callbacks never match, but its runners are all in this process. */
static bool share_a_search(const tfk_executor *a, const tfk_executor *b) {
    if (tfk_executor_is_runner(a) && tfk_executor_is_runner(b))
        return tfk_devices_are_equal(&a->device, &b->device);
    return tfk_hash_equal(a->key, b->key);
}

/* Moves the executors that are like the one at `first` next to it, and returns how many they are.
 */
static size_t gather_alike(tfk_executors *list, size_t first) {
    size_t end = first + 1;
    for (size_t i = end; i < list->count; i++) {
        tfk_executor *other = list->items[i];
        if (!share_a_search(list->items[first], other)) continue;
        list->items[i] = list->items[end];
        list->items[end++] = other;
    }
    return end - first;
}

static tfk_status team_up_equal_devices(tuning *self, tfk_error *err) {
    tfk_executors *list = &self->kinds;
    for (size_t i = 0; i < list->count; i++) {
        size_t alike = gather_alike(list, i);
        if (alike == 1) continue;
        tfk_executor **group = &list->items[i];
        TFK_TRY(
            tfk_executor_create_team(group, alike, &self->campaign.settings.runner, group, err));
        memmove(group + 1, group + alike, (list->count - i - alike) * sizeof(tfk_executor *));
        list->count -= alike - 1;
    }
    return TFK_OK;
}

static tfk_status open_searches(tuning *self, const tfk_size *size, double deadline_ms,
                                tfk_error *err) {
    tfk_campaign *campaign = &self->campaign;
    const tfk_settings *settings = &campaign->settings;
    TFK_TRY(tfk_remotes_request(&self->cluster, size, err));
    TFK_TRY(tfk_executors_open(&self->kinds, campaign->problem, size, &settings->runner,
                               (size_t)settings->slot, (size_t)settings->slots, err));
    const tfk_strings *inputs = tfk_instance_files(self->kinds.items[0]->instance);
    for (size_t i = 0; i < inputs->count; i++)
        TFK_TRY(tfk_campaign_protect(campaign, inputs->items[i], err));
    TFK_TRY(tfk_remotes_add(&self->cluster, size, &self->kinds, err));
    TFK_TRY(team_up_equal_devices(self, err));
    self->searches = calloc(self->kinds.count + 1, sizeof *self->searches);
    if (!self->searches) return tfk_no_memory(err);
    for (size_t i = 0; i < self->kinds.count; i++) {
        self->search_count++;
        TFK_TRY(tfk_live_open(&self->searches[i], campaign, self->kinds.items[i], self->store,
                              deadline_ms, err));
    }
    return TFK_OK;
}

static void close_searches(tuning *self) {
    for (size_t i = 0; i < self->search_count; i++) tfk_live_clear(&self->searches[i]);
    free(self->searches);
    self->searches = NULL;
    self->search_count = 0;
    tfk_executors_clear(&self->kinds);
}

static tfk_status search_side_by_side(tuning *self, tfk_error *err) {
    for (bool searching = true; searching;) {
        bool all_idle = true;
        searching = false;
        for (size_t i = 0; i < self->search_count; i++) {
            tfk_live_search *live = &self->searches[i];
            if (tfk_loop_has_ended(&live->loop)) continue;
            bool idle;
            TFK_TRY(tfk_live_refresh_priors(live, err));
            TFK_TRY(tfk_live_step(live, 0, &idle, err));
            all_idle &= idle;
            searching = true;
        }
        if (searching && all_idle)
            tfk_executors_wait(self->kinds.items, self->kinds.count, WAIT_MS);
    }
    return TFK_OK;
}

static tfk_status vet_guests(tfk_live_search *live, tfk_error *err) {
    const tfk_settings *settings = &live->campaign->settings;
    tfk_executor *executor = live->executor;
    if (!settings->vets_guests || tfk_campaign_interrupted(live->campaign)) return TFK_OK;
    if (!live->prepared) TFK_TRY(executor->ops->prepare(executor, live->standard, NULL, err));
    for (size_t i = 0; i < settings->guests->count; i++) {
        tfk_index point[TFK_MAX_PARAMETERS];
        if (tfk_executor_locate(executor, settings->guests->items[i], point, NULL)) continue;
        size_t position = tfk_loop_find(&live->loop, point);
        if (position != TFK_NO_TRIAL)
            TFK_TRY(tfk_vetting_run(&live->vetting, &position, 1, TFK_CHECKS_ALL, err));
    }
    return TFK_OK;
}

/* `status` is that of opening the searches. */
static tfk_status search_and_conclude(tuning *self, tfk_status status, tfk_error *err) {
    if (!status) {
        status = self->search_count == 1 ? tfk_live_search_alone(self->searches, err)
                                         : search_side_by_side(self, err);
    }
    for (size_t i = 0; !status && i < self->search_count; i++)
        status = vet_guests(&self->searches[i], err);
    if (status != TFK_INTERRUPTED) TFK_TRY(status);
    /* Searchers go first, since finals replace the trials that others hold as priors. */
    for (size_t i = 0; i < self->search_count; i++) tfk_loop_end_search(&self->searches[i].loop);
    for (size_t i = 0; i < self->search_count; i++)
        TFK_TRY(tfk_live_conclude(&self->searches[i], err));
    return TFK_OK;
}

static tfk_status tune_size(tuning *self, const tfk_size *size, double deadline_ms,
                            tfk_error *err) {
    tfk_status status = search_and_conclude(self, open_searches(self, size, deadline_ms, err), err);
    close_searches(self);
    return status;
}

static tfk_status visit_size(void *user, const tfk_size *size, double search_ms, tfk_error *err) {
    tuning *self = user;
    tfk_status status = open_searches(self, size, 0, err);
    for (size_t i = 0; search_ms > 0 && i < self->search_count; i++) {
        tfk_loop *loop = &self->searches[i].loop;
        loop->deadline_ms = tfk_clock_ms() + search_ms;
        /* A size's share may be shorter than one compilation, and would then yield nothing. */
        loop->last_awaited = loop->tickets + loop->context.window;
    }
    status = search_and_conclude(self, status, err);
    close_searches(self);
    return status;
}

/* Each size gets an equal share of the time that is left. */
static tfk_status tune_each_size(tuning *self, tfk_error *err) {
    const tfk_campaign *campaign = &self->campaign;
    const tfk_sizes *sizes = &campaign->problem->sizes;
    size_t count = sizes->count > 0 ? sizes->count : 1;
    double limit_ms = campaign->settings.budget.time_ms;
    tfk_status status = TFK_OK;
    for (size_t i = 0; !status && i < count && (i == 0 || tfk_campaign_goes_on(&self->campaign));
         i++) {
        double now_ms = tfk_clock_ms(), left_ms = campaign->started_ms + limit_ms - now_ms;
        double deadline_ms = limit_ms > 0 ? now_ms + left_ms / (double)(count - i) : 0;
        status = tune_size(self, sizes->count > 0 ? &sizes->items[i] : NULL, deadline_ms, err);
    }
    return status;
}

/* One for each kind of device; the first size's results name them all. */
static tfk_status find_compromises(tuning *self, tfk_error *err) {
    tfk_campaign *campaign = &self->campaign;
    if (campaign->problem->sizes.count < 2 || !tfk_campaign_goes_on(&self->campaign)) return TFK_OK;
    const tfk_size *first_size = &campaign->first->found.run.size;
    for (tfk_result *result = campaign->first;
         result && tfk_size_equal(&result->found.run.size, first_size); result = result->next) {
        json_t *compromise = NULL;
        tfk_error why;
        tfk_status status = tfk_compromise_find(campaign, result, &compromise, &why);
        if (status == TFK_INTERRUPTED) break;
        if (status == TFK_UNAVAILABLE) {
            tfk_campaign_say(campaign, TFK_EVENT_WARNING, "no compromise: %s", why.message);
            continue;
        }
        if (status) return tfk_fail(err, status, "%s", why.message);
        if (json_object_set_new(result->report, "compromise", compromise))
            return tfk_no_memory(err);
    }
    return TFK_OK;
}

/* For a run over a range, which learns from look-up even if it is to keep nothing. */
static tfk_status open_temporary_store(tuning *self, tfk_error *err) {
    char *folder = tfk_format("%s/tunefork-range-XXXXXX", tfk_scratch_folder());
    if (!folder) return tfk_no_memory(err);
    if (!(self->temporary_folder = mkdtemp(folder))) {
        (tfk_fail)(err, TFK_IO, "cannot create %s: %m", folder);
        free(folder);
        return TFK_IO;
    }
    char *path = tfk_format("%s/results.db", folder);
    tfk_status status =
        path ? tfk_store_open(path, TFK_STORE_WRITE, &self->store, err) : tfk_no_memory(err);
    free(path);
    return status;
}

/* Its many short visits share one measuring worker. */
static tfk_status tune_range(tuning *self, tfk_error *err) {
    tfk_runner_settings *runner = &self->campaign.settings.runner;
    tfk_spare own = {0}, *given = runner->spare;
    if (!self->store) TFK_TRY(open_temporary_store(self, err));
    if (!given) runner->spare = &own;
    tfk_status status = tfk_range_tune(&self->campaign, self->store, visit_size, self, err);
    runner->spare = given;
    tfk_spare_clear(&own);
    return status;
}

static bool keeps_nothing(const char *db) {
    const char *name = db ? db : getenv("TUNEFORK_DB");
    return name && strcmp(name, ":memory:") == 0;
}

static tfk_status tune_live(tuning *self, tfk_error *err) {
    tfk_campaign *campaign = &self->campaign;
    const char *db = campaign->settings.db;
    TFK_TRY(tfk_campaign_prepare_search(campaign, err));
    if (!keeps_nothing(db)) {
        TFK_TRY(tfk_store_open_interruptible(db, TFK_STORE_WRITE, &campaign->tuner->interrupted,
                                             &self->store, err));
        TFK_TRY(tfk_campaign_protect(campaign, tfk_store_path(self->store), err));
        tfk_json_put(&self->summary, "db", tfk_json_text(tfk_store_path(self->store)));
    }
    tfk_summary_add_method(&self->summary, campaign);
    TFK_TRY(tfk_cluster_begin(&self->cluster, campaign, err));
    if (campaign->problem->sizes.range.low.rank) return tune_range(self, err);
    /* The visits of a range are too short for bundles, and may put their harder checks off. */
    campaign->settings.runner.bundles = !campaign->settings.basic_checks;
    TFK_TRY(tune_each_size(self, err));
    return find_compromises(self, err);
}

static tfk_status simulate(tuning *self, tfk_error *err) {
    tfk_campaign *campaign = &self->campaign;
    tfk_instance *instance = NULL;
    campaign->settings.seeds = 1;
    tfk_status status = tfk_instance_create_bare(campaign->problem, &instance, err);
    if (!status) status = tfk_instance_bind(instance, NULL, err);
    if (!status) {
        status = tfk_campaign_replay(campaign, campaign->settings.simulate, instance,
                                     &self->summary, err);
    }
    tfk_instance_destroy(instance);
    return status;
}

static void add_count(json_t **totals, const char *key, json_int_t count) {
    tfk_json_put(totals, key, json_integer(tfk_json_get_int(*totals, key) + count));
}

/* The first search's report, with the counts of all and, if there are several, each of them. */
static tfk_status summarise(tuning *self, tfk_error *err) {
    tfk_campaign *campaign = &self->campaign;
    json_t **summary = &self->summary;
    if (!campaign->first) {
        /* It was interrupted before any search began. */
        TFK_TRY(tfk_campaign_add_result(campaign, err));
        campaign->last->report =
            json_pack("{sn si si s{}}", "best", "trials", 0, "new_trials", 0, "outcomes");
    }
    if (!*summary || json_object_update(*summary, campaign->first->report))
        return tfk_no_memory(err);
    tfk_json_put(summary, "name",
                 tfk_json_text(campaign->problem->name ? campaign->problem->name : ""));
    if (tfk_campaign_interrupted(campaign)) {
        tfk_json_put(summary, "stop", json_string("interrupted"));
        tfk_json_put(summary, "reason", json_string("interrupted"));
    }
    if (!campaign->first->next) return TFK_OK;
    json_t *searches = json_array(), *outcomes = json_object();
    for (const tfk_result *result = campaign->first; result; result = result->next) {
        tfk_json_append(&searches, json_incref(result->report));
        for (size_t i = 0; i < result->found.count; i++)
            add_count(&outcomes, tfk_outcome_name(result->found.trials[i]->outcome), 1);
        if (result == campaign->first) continue;
        add_count(summary, "trials", tfk_json_get_int(result->report, "trials"));
        add_count(summary, "new_trials", tfk_json_get_int(result->report, "new_trials"));
    }
    tfk_json_put(summary, "outcomes", outcomes);
    tfk_json_put(summary, "searches", searches);
    return TFK_OK;
}

/* When the database itself has failed or is locked, this is all that is left of the latest trials.
 */
static void mention_leaders(tfk_campaign *campaign) {
    for (const tfk_result *result = campaign->first; result; result = result->next) {
        const tfk_trial *best = tfk_result_best(result);
        char *config = best ? tfk_config_text(best->config) : NULL;
        if (!config) continue;
        tfk_campaign_say(campaign, TFK_EVENT_WARNING,
                         "the run has failed; its best so far was %s at %.4g ms", config,
                         best->time_ms);
        tfk_free(config);
    }
}

static tfk_status run(tuning *self, tfk_result **out, tfk_error *err) {
    tfk_campaign *campaign = &self->campaign;
    TFK_TRY(tfk_campaign_protect(campaign, campaign->problem->path, err));
    TFK_TRY(campaign->settings.simulate ? simulate(self, err) : tune_live(self, err));
    TFK_TRY(summarise(self, err));
    return tfk_campaign_conclude(campaign, json_incref(self->summary), out, err);
}

tfk_status tfk_tune(tfk_tuner *tuner, const tfk_problem *problem, tfk_result **out,
                    tfk_error *err) {
    if (!tuner || !problem || !out) {
        if (tuner && !tuner->running) tfk_peers_dismiss(&tuner->peers);
        return tfk_fail(err, TFK_INVALID, "tfk_tune needs a tuner, a problem and an output");
    }
    tuning self = {.summary = json_object()};
    tfk_status status = tfk_campaign_begin(&self.campaign, tuner, problem, err);
    if (!status) status = run(&self, out, err);
    if (status == TFK_IO || status == TFK_INTERRUPTED || status == TFK_UNAVAILABLE)
        mention_leaders(&self.campaign);
    if (self.campaign.tuner) tfk_peers_dismiss(&tuner->peers);
    tfk_cluster_clear(&self.cluster);
    tfk_store_close(self.store);
    if (self.temporary_folder) tfk_folder_remove(self.temporary_folder);
    free(self.temporary_folder);
    json_decref(self.summary);
    tfk_campaign_end(&self.campaign);
    return status;
}
