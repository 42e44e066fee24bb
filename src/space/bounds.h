/* Interval arithmetic over a plan, to give up on a partial point that no later choice can save:
 * once x * y exceeds 1024, no z from 1 up makes `x * y * z <= 1024` hold. */
#ifndef TFK_SPACE_BOUNDS_H
#define TFK_SPACE_BOUNDS_H

#include "space/plan.h"

/* Both ends are NaN if nothing is known. */
typedef struct tfk_interval {
    double low, high;
} tfk_interval;

/* An interval for each slot, which the caller frees; NULL if memory ran out. */
tfk_interval *tfk_bounds_create(const tfk_plan *plan);
/* True only if, given the slots so far, some term fails whatever is chosen at the levels from
 * `level` up to `end`. Takes its steps out of `allowance`, and looks no further than that lasts. */
bool tfk_bounds_rule_out(tfk_interval *bounds, const tfk_plan *plan, const tfk_item *slots,
                         size_t level, size_t end, size_t *allowance);

#endif
