/* What every part of a runner knows of its caller. */
#ifndef TFK_EXEC_CALLER_H
#define TFK_EXEC_CALLER_H

#include <stdatomic.h>

#include "base/options.h"
#include "problem/instance.h"

/* How long a wait may go without a look at deadlines and the interrupt. */
#define TFK_TICK_MS 10.0

enum { TFK_MAX_JOBS = 256 };

/* Zeroed settings are the defaults. */
typedef struct tfk_runner_settings {
    char *backend;     /* NULL: that of the problem's language */
    char *device;      /* an index, or part of a name; NULL: the first, GPUs before others */
    int64_t jobs;      /* compile processes; 0: by the number of cores */
    int64_t repeats;   /* timings per trial; 0: as many as its standing calls for */
    double timeout_ms; /* for running; 0: a minute, less for hopelessly slow candidates */
    double compile_timeout_ms; /* 0: five minutes */
    int cache_state;           /* 0 warm, 1 cold */
    bool share_device;         /* take no device lock */
    bool energy;               /* measure energy_j and power_w */
    bool time_all;             /* slow candidates matter too: the objective is not time alone */
    bool unchecked;            /* there is no reference, and outputs are not compared */
    /* Trials may use binaries from bundles. The harder checks never do, so they must follow. */
    bool bundles;
    /* Runners with one list, which one thread drives, take turns at a device that serves one
     * process at a time. It starts as NULL, and outlives them. May be NULL. */
    struct tfk_measurer **tenants;
    const atomic_bool *interrupt; /* may be NULL */
    struct tfk_spare *spare;      /* where the measuring worker is kept between runs; may be NULL */
    void (*warn)(void *user, const char *message);
    void (*note)(void *user, const char *message); /* gets `warn_user` too; may be NULL */
    void *warn_user;
} tfk_runner_settings;

static inline tfk_space_watch tfk_runner_watch(const tfk_runner_settings *settings) {
    return (tfk_space_watch){settings->note, settings->warn_user, settings->interrupt};
}

/* Names the fields above, from `backend` to `energy`. */
extern const tfk_option tfk_runner_options[];

typedef struct tfk_caller {
    const tfk_problem *problem; /* NULL while only devices are listed */
    tfk_runner_settings settings;
    char *run_folder; /* temporary; the workers create it */
    tfk_strings warned;
    struct tfk_measurer *own_tenants;
} tfk_caller;

/* Clear it after a failure too, and only once all its workers have stopped. */
tfk_status tfk_caller_init(tfk_caller *caller, const tfk_problem *problem,
                           const tfk_runner_settings *settings, tfk_error *err);
void tfk_caller_clear(tfk_caller *caller);

/* Says each thing once. */
void tfk_caller_warn(tfk_caller *caller, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Warns of what looks like a slip in the problem (problem/doubts.h). */
void tfk_caller_warn_of_doubts(tfk_caller *caller, const tfk_instance *instance);
tfk_status tfk_caller_check_interrupt(const tfk_caller *caller, tfk_error *err);
/* Turns the failure of the caller's callback into TFK_CALLBACK. */
tfk_status tfk_callback_status(tfk_status status, const char *which, const tfk_error *cause,
                               tfk_error *err);

#endif
