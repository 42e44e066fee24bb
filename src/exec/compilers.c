#include "exec/compilers.h"

#include <stdlib.h>
#include <string.h>

#include "backend/host/cpu.h"
#include "backend/surroundings.h"
#include "base/file.h"
#include "build/channel.h"

typedef struct tfk_compiler compiler;

static const double default_deadline_ms = 300e3;
enum { MAX_DEFAULT_JOBS = 64, MAX_WATCHED_HEADERS = 256, MAX_FAILURES_KEPT = 1024 };

static tfk_status start_worker(tfk_compilers *compilers, compiler *worker, tfk_error *err) {
    const tfk_caller *caller = compilers->caller;
    return tfk_worker_start_compiler(&worker->worker, &compilers->nursery, caller->run_folder,
                                     tfk_backend_for(caller->problem->language)->name, err);
}

/* The headers nearest to the source come first, and are the ones that get edited. */
void tfk_compilers_watch(tfk_compilers *compilers, const tfk_strings *headers) {
    for (size_t i = 0; i < headers->count && i < MAX_WATCHED_HEADERS; i++)
        tfk_strings_add(&compilers->watched, headers->items[i]);
    compilers->watched_stamp = tfk_files_stamp(&compilers->watched);
}

tfk_status tfk_compilers_init(tfk_compilers *compilers, const tfk_caller *caller,
                              const tfk_instance *instance, size_t jobs, tfk_error *err) {
    double deadline_ms = caller->settings.compile_timeout_ms;
    *compilers = (tfk_compilers){.caller = caller,
                                 .deadline_ms = deadline_ms > 0 ? deadline_ms : default_deadline_ms,
                                 .headers = {.instance = instance},
                                 .sharing = {.headers = &compilers->headers}};
    tfk_compilers_watch(compilers, tfk_instance_headers(instance));
    if (!jobs) jobs = (size_t)caller->settings.jobs;
    if (!jobs) jobs = (size_t)fmin((double)tfk_cpu_share(1, 1), MAX_DEFAULT_JOBS);
    compilers->workers = calloc(jobs, sizeof *compilers->workers);
    if (!compilers->workers) return tfk_no_memory(err);
    compilers->jobs = jobs;
    const tfk_backend *backend = tfk_backend_for(caller->problem->language);
    for (size_t i = 0; i < jobs && backend->warm_compiler; i++)
        TFK_TRY(start_worker(compilers, &compilers->workers[i], err));
    return TFK_OK;
}

void tfk_compilers_begin_stop(tfk_compilers *compilers) {
    for (size_t i = 0; i < compilers->jobs; i++)
        tfk_worker_begin_stop(&compilers->workers[i].worker);
}

void tfk_compilers_clear(tfk_compilers *compilers) {
    tfk_compilers_begin_stop(compilers);
    for (size_t i = 0; i < compilers->jobs; i++)
        tfk_worker_stop(&compilers->workers[i].worker, NULL);
    tfk_worker_stop(&compilers->nursery, NULL);
    while (compilers->artifacts) tfk_compilers_drop(compilers, compilers->artifacts);
    tfk_table_clear(&compilers->binaries);
    tfk_sharing_clear(&compilers->sharing);
    tfk_headers_clear(&compilers->headers);
    tfk_strings_clear(&compilers->watched);
    free(compilers->workers);
    *compilers = (tfk_compilers){0};
}

/* The worker's first build goes back to wait for another. */
static void withdraw(tfk_compilers *compilers, compiler *worker) {
    tfk_artifact *artifact = worker->building;
    worker->building = artifact->companion;
    artifact->companion = NULL;
    artifact->started = false;
    if (!artifact->users) tfk_compilers_drop(compilers, artifact);
}

/* Only a compile of each by itself can show which member is to blame. */
static void disband(tfk_compilers *compilers, compiler *worker) {
    compilers->bundling.failed_bundles++;
    for (; worker->building; withdraw(compilers, worker)) worker->building->solitary = true;
}

/* The worker's first artifact has its reply, after `compile_ms`. */
static tfk_status settle(tfk_compilers *compilers, compiler *worker, double compile_ms,
                         tfk_error *err) {
    tfk_artifact *artifact = worker->building;
    tfk_build_reply *reply = &artifact->reply;
    tfk_status status = TFK_OK;
    artifact->from_outside = tfk_take_blame(&reply->status);
    artifact->solitary |= reply->declined;
    if (reply->declined || (artifact->from_outside && ++artifact->attempts < TFK_MAX_ATTEMPTS)) {
        tfk_artifact_renew(artifact);
        withdraw(compilers, worker);
        return TFK_OK;
    }
    artifact->done = !reply->status || tfk_is_fault(reply->status);
    if (artifact->done) {
        artifact->compile_ms = compile_ms;
        tfk_hash_add(&artifact->binary_hash, tfk_text_string(&reply->binary.code),
                     reply->binary.code.size);
        compilers->compile_ms += artifact->compile_ms;
    } else {
        status = tfk_fail(err, reply->status, "%s", tfk_text_string(&reply->binary.log));
        tfk_release(tfk_wire_build_reply, reply);
    }
    if (artifact->done && !artifact->internal) {
        ++*(reply->cached ? &compilers->cache_hits : &compilers->builds);
        if (!reply->cached && !artifact->urgent)
            tfk_bundling_note_build(&compilers->bundling, reply);
        if (!reply->status && !tfk_table_put(&compilers->binaries, artifact->binary_hash, 0))
            status = tfk_no_memory(err);
    }
    /* The cache holds only binaries, and other points may have the same source. */
    if (reply->status == TFK_FAULT(COMPILE) && !artifact->from_outside &&
        artifact->request.unit.entry_count && !artifact->request.unit.command.count &&
        compilers->failures_kept++ < MAX_FAILURES_KEPT)
        artifact->users++;
    withdraw(compilers, worker);
    return status;
}

static tfk_status settle_death(tfk_compilers *compilers, compiler *worker, tfk_error *err) {
    tfk_artifact *artifact = worker->building;
    tfk_ending ending;
    tfk_worker_stop(&worker->worker, &ending);
    if (ending.never_started) return tfk_fail(err, TFK_UNAVAILABLE, "%s", ending.description);
    if (artifact->companion) {
        disband(compilers, worker);
        return TFK_OK;
    }
    artifact->reply.status =
        ending.from_outside ? tfk_blame_surroundings(TFK_FAULT(COMPILE)) : TFK_FAULT(COMPILE);
    tfk_text_printf(&artifact->reply.binary.log, "the compiler %s", ending.description);
    return settle(compilers, worker, tfk_clock_ms() - worker->started_ms, err);
}

static tfk_status settle_overdue(tfk_compilers *compilers, compiler *worker, tfk_error *err) {
    tfk_build_reply *reply = &worker->building->reply;
    tfk_worker_stop(&worker->worker, NULL);
    if (worker->building->companion) {
        disband(compilers, worker);
        return TFK_OK;
    }
    tfk_error cause;
    reply->status =
        tfk_overdue(worker->building->deadline_ms, true, &reply->binary.figures, &cause);
    tfk_text_add(&reply->binary.log, cause.message);
    return settle(compilers, worker, tfk_clock_ms() - worker->started_ms, err);
}

static tfk_status settle_replies(tfk_compilers *compilers, compiler *worker,
                                 tfk_build_replies *replies, tfk_error *err) {
    size_t compiled = 0, bundled = 0, declined = 0;
    for (size_t i = 0; i < replies->count; i++) {
        compiled += !replies->items[i].cached;
        bundled += replies->items[i].bundled;
        declined += replies->items[i].declined;
    }
    double spent_ms = tfk_clock_ms() - worker->started_ms;
    compilers->bundling.failed_bundles += declined > 0;
    if (declined) compilers->compile_ms += spent_ms;
    compilers->bundling.good_bundles += bundled > 0;
    compilers->bundled_builds += bundled;
    tfk_status status = TFK_OK;
    for (tfk_build_reply *reply = replies->items; worker->building; reply++) {
        double share_ms = !compiled       ? spent_ms / (double)replies->count
                          : reply->cached ? 0
                                          : spent_ms / (double)compiled;
        worker->building->reply = *reply;
        *reply = (tfk_build_reply){0};
        tfk_status settled = settle(compilers, worker, share_ms, status ? NULL : err);
        if (!status) status = settled;
    }
    return status;
}

static tfk_artifact *next_to_build(const tfk_compilers *compilers) {
    tfk_artifact *oldest = NULL;
    for (tfk_artifact *artifact = compilers->artifacts; artifact; artifact = artifact->next) {
        if (artifact->started || artifact->done) continue;
        if (artifact->urgent) return artifact;
        if (!oldest) oldest = artifact;
    }
    return oldest;
}

static bool can_join_bundle(const tfk_artifact *artifact) {
    return artifact->request.may_bundle && !artifact->urgent && !artifact->solitary &&
           !artifact->started && !artifact->done;
}

/* Writes `first` and those that are to be compiled with it, and returns how many they are. */
static size_t choose_bundle(tfk_compilers *compilers, tfk_artifact *first, tfk_artifact **bundle) {
    size_t waiting = 0, count = 0;
    bundle[count++] = first;
    if (!can_join_bundle(first)) return count;
    for (const tfk_artifact *other = first; other; other = other->next)
        waiting += can_join_bundle(other);
    size_t size =
        tfk_bundling_size(&compilers->bundling, waiting, compilers->jobs, compilers->deadline_ms);
    for (tfk_artifact *other = first->next; other && count < size; other = other->next) {
        if (can_join_bundle(other) && tfk_hash_equal(other->request.kin, first->request.kin))
            bundle[count++] = other;
    }
    return count;
}

static tfk_status assign(tfk_compilers *compilers, compiler *worker, tfk_artifact *const *bundle,
                         size_t count, tfk_error *err) {
    tfk_build_request requests[TFK_MAX_BUNDLE];
    for (size_t i = 0; i < count; i++) {
        requests[i] = bundle[i]->request;
        requests[i].watched = compilers->watched;
        requests[i].watched_stamp = compilers->watched_stamp;
    }
    /* A worker that is gone shows as one when its reply is due. */
    tfk_status sent = tfk_channel_send(worker->worker.channel, tfk_wire_build_requests,
                                       &(tfk_build_requests){requests, count}, err);
    if (sent == TFK_NO_MEMORY) return sent;
    for (size_t i = 0; i < count; i++) {
        bundle[i]->started = true;
        bundle[i]->companion = i + 1 < count ? bundle[i + 1] : NULL;
    }
    worker->building = bundle[0];
    worker->started_ms = tfk_clock_ms();
    worker->woken_ms = 0;
    worker->vigil = (tfk_vigil){0};
    return TFK_OK;
}

static tfk_status hand_out(tfk_compilers *compilers, tfk_error *err) {
    for (compiler *worker = compilers->workers; worker < compilers->workers + compilers->jobs;
         worker++) {
        if (worker->building) continue;
        tfk_artifact *artifact = next_to_build(compilers);
        if (!artifact) break;
        if (!worker->worker.running) TFK_TRY(start_worker(compilers, worker, err));
        tfk_artifact *bundle[TFK_MAX_BUNDLE];
        size_t count = choose_bundle(compilers, artifact, bundle);
        TFK_TRY(assign(compilers, worker, bundle, count, err));
    }
    return TFK_OK;
}

/* A process that is being forked throughout a pause inherits the stop from Linux, but not the
 * signal to continue. So that is sent again for as long as the build lasts. */
static void keep_awake(compiler *worker) {
    if (!worker->woken_ms || tfk_clock_ms() - worker->woken_ms < TFK_TICK_MS) return;
    tfk_worker_pause(&worker->worker, false);
    worker->woken_ms = tfk_clock_ms();
}

static tfk_status take_in(tfk_compilers *compilers, compiler *worker, bool readable,
                          tfk_error *err) {
    if (!readable) {
        keep_awake(worker);
        bool overdue =
            tfk_vigil_is_overdue(&worker->vigil, worker->started_ms, worker->building->deadline_ms);
        return overdue ? settle_overdue(compilers, worker, err) : TFK_OK;
    }
    tfk_build_replies replies = {0};
    tfk_status status =
        tfk_channel_receive(worker->worker.channel, tfk_wire_build_replies, &replies, err);
    if (status == TFK_IO) return settle_death(compilers, worker, err);
    if (!status) status = settle_replies(compilers, worker, &replies, err);
    tfk_release(tfk_wire_build_replies, &replies);
    return status;
}

size_t tfk_compilers_descriptors(const tfk_compilers *compilers, struct pollfd *out, size_t room) {
    size_t count = 0;
    /* A paused worker may be in the middle of its reply. */
    for (size_t i = 0; i < compilers->jobs && count < room && !compilers->paused_since_ms; i++) {
        if (compilers->workers[i].building)
            out[count++] = (struct pollfd){compilers->workers[i].worker.channel, POLLIN, 0};
    }
    return count;
}

tfk_status tfk_compilers_work(tfk_compilers *compilers, double wait_ms, struct pollfd *other,
                              tfk_error *err) {
    if (!compilers->paused_since_ms) TFK_TRY(hand_out(compilers, err));
    struct pollfd watched[TFK_MAX_JOBS + 1];
    size_t count = tfk_compilers_descriptors(compilers, watched, TFK_MAX_JOBS);
    watched[count] = other ? *other : (struct pollfd){.fd = -1};
    if (poll(watched, count + 1, (int)ceil(fmax(wait_ms, 0))) < 0) return TFK_OK;
    if (other) *other = watched[count];
    if (compilers->paused_since_ms) return TFK_OK;
    for (size_t i = 0, at = 0; at < count; i++) {
        if (compilers->workers[i].building)
            TFK_TRY(take_in(compilers, &compilers->workers[i], watched[at++].revents, err));
    }
    return hand_out(compilers, err);
}

tfk_status tfk_compilers_await(tfk_compilers *compilers, const tfk_artifact *artifact,
                               tfk_error *err) {
    tfk_compilers_pause(compilers, false);
    while (!artifact->done) {
        TFK_TRY(tfk_caller_check_interrupt(compilers->caller, err));
        TFK_TRY(tfk_compilers_work(compilers, TFK_TICK_MS, NULL, err));
    }
    return TFK_OK;
}

tfk_status tfk_compilers_ask(tfk_compilers *compilers, tfk_build_request *request,
                             double deadline_ms, tfk_artifact **out, tfk_error *err) {
    TFK_TRY(tfk_compilers_enlist(compilers, request, true, out, err));
    (*out)->internal = true;
    (*out)->deadline_ms = fmin(deadline_ms, compilers->deadline_ms);
    return tfk_compilers_await(compilers, *out, err);
}

void tfk_compilers_pause(tfk_compilers *compilers, bool paused) {
    if (paused == (compilers->paused_since_ms > 0)) return;
    double now_ms = tfk_clock_ms();
    for (compiler *worker = compilers->workers; worker < compilers->workers + compilers->jobs;
         worker++) {
        if (!worker->building) continue;
        tfk_worker_pause(&worker->worker, paused);
        if (paused) continue;
        worker->started_ms += now_ms - compilers->paused_since_ms;
        worker->woken_ms = now_ms;
    }
    compilers->paused_since_ms = paused ? now_ms : 0;
}

static bool is_awaited(const tfk_artifact *bundle) {
    while (bundle && !bundle->users) bundle = bundle->companion;
    return bundle;
}

void tfk_compilers_abandon(tfk_compilers *compilers) {
    for (int pass = 0; pass < 2; pass++) {
        for (compiler *worker = compilers->workers; worker < compilers->workers + compilers->jobs;
             worker++) {
            if (!worker->building || is_awaited(worker->building)) continue;
            tfk_worker_begin_stop(&worker->worker);
            if (pass == 0) continue;
            tfk_worker_stop(&worker->worker, NULL);
            while (worker->building) withdraw(compilers, worker);
        }
    }
}
