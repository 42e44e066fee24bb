/* Writing a live run from a thread, so that measuring never waits for the disk or for a lock. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "store/records.h"

/* Between commits: long enough to leave the lock to other writers, short enough that a trial is on
 * the disk well within a second. */
enum { PAUSE_MS = 250 };

typedef struct queue {
    tfk_record *records;
    size_t count, capacity;
    json_t *details;
} queue;

struct tfk_recorder {
    tfk_store *store; /* the thread's own, except while it has nothing to write */
    tfk_run_row run;
    tfk_run description; /* with its UUID */
    tfk_error diversion; /* says where the trials are, if not in the database */
    uint64_t added;
    double last_recorded_unix_s;

    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    queue waiting;
    bool writing, hurried, stopping;
    tfk_error failure;
};

static bool is_empty(const queue *work) {
    return work->count == 0 && !work->details;
}

static void clear_queue(queue *work) {
    for (size_t i = 0; i < work->count; i++) tfk_record_clear(&work->records[i]);
    free(work->records);
    json_decref(work->details);
    *work = (queue){0};
}

/* `latest_unix_s` is just after the series' last record. Ours must supersede those of a machine
 * whose clock runs ahead. */
static tfk_status write_run(tfk_recorder *recorder, double *latest_unix_s, tfk_error *err) {
    tfk_store *store = recorder->store;
    const tfk_run *run = &recorder->description;
    int64_t latest_ms = 0;
    tfk_status status = tfk_db_begin(store, TFK_DB_WRITE, err);
    if (!status) status = tfk_run_write(store, run, run->uuid, false, &recorder->run, NULL, err);
    if (!status) {
        status = tfk_db_number(store, &latest_ms, err,
                               "SELECT max(recorded) * 1000 FROM standings WHERE series = ?", "i",
                               recorder->run.series);
    }
    if (latest_unix_s) *latest_unix_s = ((double)latest_ms + 1) / 1000;
    return tfk_db_end(store, status, err);
}

/* Carries on in a file beside the database, whose lock can be waited for no longer. */
static tfk_status divert(tfk_recorder *recorder, const tfk_store *locked, tfk_status why,
                         tfk_error *err) {
    tfk_store *rescue = NULL;
    char *path = tfk_format("%s.rescued", locked->path);
    tfk_status status = path ? tfk_db_open(path, TFK_STORE_WRITE, locked->patience, &rescue, err)
                             : tfk_no_memory(err);
    free(path);
    TFK_TRY(status);
    (void)tfk_fail(
        &recorder->diversion, why,
        "the database %s is locked by another process, so the latest trials are in %s; add "
        "them later with 'tunefork runs merge'",
        locked->path, rescue->path);
    tfk_store_close(recorder->store);
    recorder->store = rescue;
    return write_run(recorder, NULL, err);
}

/* Trials added to a deleted run would be credited to the next run that takes its number. */
static tfk_status begin_writing(tfk_recorder *recorder, tfk_error *err) {
    int64_t id = 0;
    TFK_TRY(tfk_db_begin(recorder->store, TFK_DB_WRITE, err));
    TFK_TRY(tfk_db_number(recorder->store, &id, err, "SELECT id FROM runs WHERE uuid = ?", "s",
                          recorder->description.uuid));
    if (id == recorder->run.id) return TFK_OK;
    return tfk_fail(err, TFK_IO, "run %s was deleted from %s while it was in progress",
                    recorder->description.uuid, recorder->store->path);
}

static tfk_status write_queue(tfk_recorder *recorder, const queue *work, tfk_error *err) {
    tfk_store *store = recorder->store;
    tfk_status status = begin_writing(recorder, err);
    for (size_t i = 0; i < work->count && !status; i++)
        status = tfk_record_write(store, &recorder->run, &work->records[i], NULL, err);
    if (!status) status = tfk_run_note(store, recorder->run.id, work->details, err);
    return tfk_db_end(store, status, err);
}

/* The caller holds the lock, which is released while the disk is at work. */
static void write_waiting(tfk_recorder *recorder) {
    queue work = recorder->waiting;
    recorder->waiting = (queue){0};
    recorder->writing = true;
    tfk_error err;
    tfk_status status = TFK_OK;
    do { /* a locked database is no reason to drop finished work while the run goes on */
        pthread_mutex_unlock(&recorder->lock);
        status = write_queue(recorder, &work, &err);
        pthread_mutex_lock(&recorder->lock);
    } while (status == TFK_UNAVAILABLE && !recorder->hurried && !recorder->stopping);
    if (status == TFK_UNAVAILABLE || status == TFK_INTERRUPTED) {
        pthread_mutex_unlock(&recorder->lock);
        status = divert(recorder, recorder->store, status, &err);
        if (!status) status = write_queue(recorder, &work, &err);
        pthread_mutex_lock(&recorder->lock);
    }
    if (status) recorder->failure = err;
    clear_queue(&work);
    recorder->writing = false;
    pthread_cond_broadcast(&recorder->changed);
}

static void pause_writing(tfk_recorder *recorder) {
    double until_ms = tfk_clock_ms() + PAUSE_MS;
    struct timespec until = {(time_t)(until_ms / 1e3), (long)(fmod(until_ms, 1e3) * 1e6)};
    while (!recorder->hurried && !recorder->stopping) {
        if (pthread_cond_timedwait(&recorder->changed, &recorder->lock, &until) != 0) return;
    }
}

static void *write_until_stopped(void *user) {
    tfk_recorder *recorder = user;
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->failure.status) {
        if (!is_empty(&recorder->waiting)) {
            write_waiting(recorder);
            pause_writing(recorder);
        } else if (recorder->stopping) {
            break;
        } else {
            pthread_cond_wait(&recorder->changed, &recorder->lock);
        }
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

/* With signals blocked, so that the application's handlers run on its own threads. */
static tfk_status start_thread(tfk_recorder *recorder, tfk_error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&recorder->thread, NULL, write_until_stopped, recorder);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    recorder->started = code == 0;
    if (recorder->started) return TFK_OK;
    return tfk_fail(err, TFK_IO, "cannot start the thread that stores trials: %s", strerror(code));
}

static char *choose_uuid(const tfk_run *run) {
    tfk_hash bits;
    sqlite3_randomness(sizeof bits, &bits);
    double now_ms = tfk_clock_ms(); /* a forked process inherits SQLite's generator */
    tfk_hash_add(&bits, &now_ms, sizeof now_ms);
    return strdup(run->uuid ? run->uuid : tfk_uuid_format(bits, 4).text);
}

static tfk_status open_run(tfk_recorder *recorder, const tfk_store *store, tfk_error *err) {
    tfk_status status =
        tfk_db_open(store->path, store->mode, store->patience, &recorder->store, err);
    if (!status) status = write_run(recorder, &recorder->last_recorded_unix_s, err);
    return status == TFK_INTERRUPTED ? divert(recorder, store, status, err) : status;
}

tfk_status tfk_recorder_begin(tfk_store *store, const tfk_run *run, tfk_recorder **out,
                              tfk_error *err) {
    tfk_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder) return tfk_no_memory(err);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&recorder->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&recorder->lock, NULL);

    tfk_run *own = &recorder->description;
    tfk_status status = tfk_run_copy(run, own, err);
    own->uuid = choose_uuid(run);
    if (!(own->started_unix_s > 0)) own->started_unix_s = tfk_clock_unix_s();
    if (!status) status = own->uuid ? open_run(recorder, store, err) : tfk_no_memory(err);
    if (!status) status = start_thread(recorder, err);
    if (status) {
        tfk_recorder_destroy(recorder);
        return status;
    }
    *out = recorder;
    return TFK_OK;
}

const char *tfk_recorder_uuid(const tfk_recorder *recorder) {
    return recorder->description.uuid;
}

/* Releases the lock, and reports the thread's failure before the caller's own. */
static tfk_status leave(tfk_recorder *recorder, tfk_status status, tfk_error *err) {
    if (recorder->failure.status) {
        status = recorder->failure.status;
        if (err) *err = recorder->failure;
    }
    pthread_mutex_unlock(&recorder->lock);
    return status;
}

/* Never goes back, whatever happens to the clock. */
static double stamp(tfk_recorder *recorder) {
    recorder->last_recorded_unix_s = fmax(recorder->last_recorded_unix_s, tfk_clock_unix_s());
    return recorder->last_recorded_unix_s;
}

tfk_status tfk_recorder_add(tfk_recorder *recorder, const tfk_trial *trial, tfk_error *err) {
    tfk_record record;
    TFK_TRY(tfk_record_make(trial, stamp(recorder), &record, err));
    /* A repeat with equal content is news too. Counting up also keeps the index compact. */
    record.digest = (int64_t)++recorder->added;
    pthread_mutex_lock(&recorder->lock);
    queue *work = &recorder->waiting;
    if (recorder->failure.status || !TFK_RESERVE(work->records, work->capacity, work->count + 1)) {
        tfk_record_clear(&record);
        return leave(recorder, tfk_no_memory(err), err);
    }
    if (is_empty(work)) pthread_cond_broadcast(&recorder->changed);
    work->records[work->count++] = record;
    return leave(recorder, TFK_OK, err);
}

tfk_status tfk_recorder_note(tfk_recorder *recorder, const json_t *details, tfk_error *err) {
    if (json_object_size(details) == 0) return TFK_OK;
    json_t *copy = json_deep_copy(details);
    pthread_mutex_lock(&recorder->lock);
    queue *work = &recorder->waiting;
    if (!work->details) work->details = json_object();
    bool noted = json_object_update(work->details, copy) == 0;
    json_decref(copy);
    pthread_cond_broadcast(&recorder->changed);
    return leave(recorder, noted ? TFK_OK : tfk_no_memory(err), err);
}

static tfk_status drain(tfk_recorder *recorder, tfk_error *err) {
    pthread_mutex_lock(&recorder->lock);
    recorder->hurried = true;
    pthread_cond_broadcast(&recorder->changed);
    while (!recorder->failure.status && (recorder->writing || !is_empty(&recorder->waiting)))
        pthread_cond_wait(&recorder->changed, &recorder->lock);
    recorder->hurried = false;
    return leave(recorder, TFK_OK, err);
}

static tfk_status report_diversion(const tfk_recorder *recorder, tfk_error *err) {
    if (recorder->diversion.status && err) *err = recorder->diversion;
    return recorder->diversion.status;
}

tfk_status tfk_recorder_flush(tfk_recorder *recorder, tfk_error *err) {
    TFK_TRY(drain(recorder, err));
    return report_diversion(recorder, err);
}

static tfk_status write_ending(tfk_recorder *recorder, const json_t *details,
                               const tfk_config *winner, tfk_error *err) {
    tfk_store *store = recorder->store;
    double finished_unix_s = stamp(recorder);
    TFK_TRY(begin_writing(recorder, err));
    TFK_TRY(tfk_db_run(store, err,
                       "UPDATE runs SET finished = ?, winner = CASE WHEN ? THEN ? END WHERE id = ?",
                       "diii", finished_unix_s, (int64_t)(winner != NULL), tfk_config_id(winner),
                       recorder->run.id));
    TFK_TRY(tfk_run_note(store, recorder->run.id, details, err));
    json_t *ending = json_pack("{sf}", "finished_unix_s", finished_unix_s);
    if (winner) tfk_json_put(&ending, "winner", tfk_config_to_json(winner));
    tfk_status status =
        ending ? tfk_run_note(store, recorder->run.id, ending, err) : tfk_no_memory(err);
    json_decref(ending);
    return status;
}

tfk_status tfk_recorder_finish(tfk_recorder *recorder, const json_t *details,
                               const tfk_config *winner, tfk_error *err) {
    TFK_TRY(drain(recorder, err));
    TFK_TRY(tfk_db_end(recorder->store, write_ending(recorder, details, winner, err), err));
    return report_diversion(recorder, err);
}

void tfk_recorder_destroy(tfk_recorder *recorder) {
    if (!recorder) return;
    if (recorder->started) {
        pthread_mutex_lock(&recorder->lock);
        recorder->stopping = true;
        pthread_cond_broadcast(&recorder->changed);
        pthread_mutex_unlock(&recorder->lock);
        pthread_join(recorder->thread, NULL);
    }
    clear_queue(&recorder->waiting);
    pthread_cond_destroy(&recorder->changed);
    pthread_mutex_destroy(&recorder->lock);
    tfk_store_close(recorder->store);
    tfk_run_clear(&recorder->description);
    free(recorder);
}
