/* Decides how many configurations one compile takes. A batch shares the compiler's fixed cost, but
 * all of it is lost if one member fails, and none of it is ready before the last. */
#ifndef TFK_EXEC_BATCHING_H
#define TFK_EXEC_BATCHING_H

#include "backend/compile.h"

/* It starts zeroed. */
typedef struct tfk_batching {
    size_t fit, unfit; /* builds that would have served in a batch, and those that would not */
    double fit_cpu_ms;
    double quickest_ms; /* of those built alone, so more than a batch saves on each; 0 for none */
    size_t good_batches, failed_batches;
    size_t share, turns_left; /* of the present round, in which each worker gets one turn */
} tfk_batching;

/* For a worker's turn, with `waiting` builds for `jobs` workers. At least 1. */
size_t tfk_batching_size(tfk_batching *self, size_t waiting, size_t jobs, double deadline_ms);
/* Of a candidate that was not in the cache. */
void tfk_batching_note_build(tfk_batching *self, const tfk_build_reply *reply);

#endif
