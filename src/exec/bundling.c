#include "exec/bundling.h"

#include <math.h>

enum {
    /* So about one bundle in this many is lost to a member. */
    RISK = 10,
    FAILURES_TO_GIVE_UP = 3,
};

/* The last bundles leave cores idle for about this long, and an interrupt loses as much. */
static const double longest_ms = 3000;
/* So they are not worth it where the fixed cost is surely less than this part of a compile. */
static const double least_saving = 0.2;

static bool bundles_pay(const tfk_bundling *self) {
    return self->fit && self->failed_bundles < self->good_bundles + FAILURES_TO_GIVE_UP &&
           self->quickest_ms * (double)self->fit >= least_saving * self->fit_cpu_ms;
}

size_t tfk_bundling_size(tfk_bundling *self, size_t waiting, size_t jobs, double deadline_ms) {
    if (!bundles_pay(self)) return 1;
    /* Dividing anew at each turn would end in many small bundles. */
    if (!self->turns_left || self->share < waiting / jobs) {
        self->share = waiting / jobs;
        self->turns_left = jobs;
    }
    self->turns_left--;
    double by_risk = (double)(1 + self->fit) / (double)(1 + RISK * self->unfit);
    double by_time = fmin(longest_ms, deadline_ms / 4) * (double)self->fit / self->fit_cpu_ms;
    return (size_t)fmax(1, fmin(fmin(by_risk, by_time), fmin((double)self->share, TFK_MAX_BUNDLE)));
}

void tfk_bundling_note_build(tfk_bundling *self, const tfk_build_reply *reply) {
    bool fit = !reply->status && reply->binary.suits_bundles;
    ++*(fit ? &self->fit : &self->unfit);
    if (!fit) return;
    self->fit_cpu_ms += reply->cpu_ms;
    if (!reply->bundled && (!self->quickest_ms || reply->cpu_ms < self->quickest_ms))
        self->quickest_ms = reply->cpu_ms;
}
