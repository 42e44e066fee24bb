/* What a worker is doing, in memory shared with its parent, which holds it to the right deadline.
 */
#ifndef TFK_BACKEND_PROGRESS_H
#define TFK_BACKEND_PROGRESS_H

#include <stdatomic.h>

#include "base/clock.h"

typedef enum tfk_phase {
    TFK_PHASE_WAITING,  /* for a request, or for its turn on the device */
    TFK_PHASE_OWN_WORK, /* the tuner's code */
    TFK_PHASE_COMPILING,
    TFK_PHASE_RUNNING,
} tfk_phase;

typedef struct tfk_progress {
    _Atomic double since_ms;
    atomic_int phase;
    atomic_int candidate;        /* among those of the request */
    atomic_bool probing_poison;  /* a fault now may come from the poison, not the kernel */
    atomic_int stranded_modules; /* that could not be unloaded, and go only with the worker */
} tfk_progress;

static inline void tfk_progress_enter(tfk_progress *progress, tfk_phase phase) {
    /* In this order, and read in the other, a phase is never paired with an older start. */
    progress->since_ms = tfk_clock_ms();
    progress->phase = phase;
}

#endif
