/* Parsing a record takes about as long as storing it, so a second thread parses the next ones
 * meanwhile. They change hands in parcels, which keeps the threads from waking each other often. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "formats/formats.h"

enum { PARCEL_SIZE = 256 };

/* One call of a sink: exactly one member is set. */
typedef struct event {
    tfk_run *run;
    tfk_trial *trial;
    char *warning;
} event;

typedef struct parcel {
    event events[PARCEL_SIZE];
    size_t count;
    bool last;
} parcel;

typedef struct relay {
    const char *path;
    parcel filling; /* the reading thread's own, as are the next two until its last parcel */
    tfk_status status;
    tfk_error err;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    parcel ready;
    bool has_ready, cancelled;
} relay;

/* False once the sink has failed. */
static bool send_parcel(relay *shared) {
    pthread_mutex_lock(&shared->lock);
    while (shared->has_ready) pthread_cond_wait(&shared->changed, &shared->lock);
    shared->ready = shared->filling;
    shared->has_ready = true;
    bool wanted = !shared->cancelled;
    pthread_cond_signal(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
    shared->filling.count = 0;
    return wanted;
}

static void receive_parcel(relay *shared, bool cancel, parcel *out) {
    pthread_mutex_lock(&shared->lock);
    shared->cancelled = cancel;
    while (!shared->has_ready) pthread_cond_wait(&shared->changed, &shared->lock);
    *out = shared->ready;
    shared->has_ready = false;
    pthread_cond_signal(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
}

static tfk_status queue(relay *shared, event next, tfk_error *err) {
    shared->filling.events[shared->filling.count++] = next;
    if (shared->filling.count < PARCEL_SIZE || send_parcel(shared)) return TFK_OK;
    return tfk_fail(err, TFK_INTERRUPTED, "the records are no longer wanted");
}

static tfk_status queue_run(void *context, tfk_run *run, tfk_error *err) {
    tfk_run *moved = malloc(sizeof *moved);
    /* The details may share values with the reader, whose reference counts are not for sharing. */
    json_t *details = json_deep_copy(run->details);
    if (!moved || (run->details && !details)) {
        free(moved);
        json_decref(details);
        return tfk_no_memory(err);
    }
    json_decref(run->details);
    *moved = *run;
    moved->details = details;
    *run = (tfk_run){0};
    return queue(context, (event){.run = moved}, err);
}

static tfk_status queue_trial(void *context, tfk_trial *trial, tfk_error *err) {
    /* Storing is the slower half, so this much of it is done here. */
    json_t *config = tfk_config_to_json(trial->config);
    trial->config_json = json_dumps(config, JSON_COMPACT);
    json_decref(config);
    return queue(context, (event){.trial = trial}, err);
}

static void queue_warning(void *context, const char *message) {
    char *copy = strdup(message);
    if (copy) queue(context, (event){.warning = copy}, NULL);
}

static void *read_file(void *context) {
    relay *shared = context;
    tfk_results_sink sink = {shared, queue_run, queue_trial, queue_warning};
    shared->status = tfk_results_read(shared->path, &sink, &shared->err);
    shared->filling.last = true;
    send_parcel(shared);
    return NULL;
}

static tfk_status deliver(event *next, const tfk_results_sink *sink, tfk_error *err) {
    tfk_trial *trial = next->trial;
    next->trial = NULL;
    if (trial) return sink->add(sink->context, trial, err);
    if (next->run) return sink->begin(sink->context, next->run, err);
    if (sink->warn) sink->warn(sink->context, next->warning);
    return TFK_OK;
}

static void release(event *spent) {
    tfk_trial_destroy(spent->trial);
    if (spent->run) tfk_run_clear(spent->run);
    free(spent->run);
    free(spent->warning);
}

/* The thread must not take the signals that the program meant for its own. */
static int start_reading(pthread_t *thread, relay *shared) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int problem = pthread_create(thread, NULL, read_file, shared);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return problem;
}

tfk_status tfk_results_read_ahead(const char *path, const tfk_results_sink *sink, tfk_error *err) {
    relay shared = {
        .path = path, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    pthread_t thread;
    if (start_reading(&thread, &shared) != 0) return tfk_results_read(path, sink, err);
    tfk_status status = TFK_OK;
    parcel received;
    do {
        receive_parcel(&shared, status != TFK_OK, &received);
        /* Records that came with a failure are void, and a short bad file creates no database. */
        bool is_void = received.last && shared.status;
        for (size_t i = 0; i < received.count; i++) {
            event *next = &received.events[i];
            if (!status && !is_void) status = deliver(next, sink, err);
            release(next);
        }
    } while (!received.last);
    pthread_join(thread, NULL);
    if (status) tfk_error_prefix(err, "%s", path);
    if (status || !shared.status) return status;
    return tfk_fail(err, shared.status, "%s", shared.err.message);
}
