/* Decides how many configurations one compile takes. A bundle shares the compiler's fixed cost, but
 * all of it is lost if one member fails, and none of it is ready before the last. */
#ifndef TFK_EXEC_BUNDLING_H
#define TFK_EXEC_BUNDLING_H

#include "backend/compile.h"

/* It starts zeroed. */
typedef struct tfk_bundling {
    size_t fit, unfit; /* builds that would have served in a bundle, and those that would not */
    double fit_cpu_ms;
    double quickest_ms; /* of those built alone, so more than a bundle saves on each; 0 for none */
    size_t good_bundles, failed_bundles;
    size_t share, turns_left; /* of the present round, in which each worker gets one turn */
} tfk_bundling;

/* For a worker's turn, with `waiting` builds for `jobs` workers. At least 1. */
size_t tfk_bundling_size(tfk_bundling *self, size_t waiting, size_t jobs, double deadline_ms);
/* Of a candidate that was not in the cache. */
void tfk_bundling_note_build(tfk_bundling *self, const tfk_build_reply *reply);

#endif
