/* What a region may choose from, as it was declared. */
#ifndef TFK_ONLINE_CHOICES_H
#define TFK_ONLINE_CHOICES_H

#include <tunefork/online.h>

#include "space/space.h"

enum { TFK_MAX_AXIS_VALUES = 65536, TFK_MAX_NESTED_VALUES = 1 << 22 };

typedef struct tfk_axis {
    char *name;
    tfk_values values; /* distinct */
    bool unordered;
    bool is_range; /* ascending, and any value between the ends may become the default */
    bool has_default;
} tfk_axis;

/* Consecutive axes that may only take the listed combinations. */
typedef struct tfk_nest {
    size_t first, depth, row_count;
    tfk_index *rows;
} tfk_nest;

struct tfk_choices {
    tfk_axis axes[TFK_MAX_PARAMETERS];
    tfk_nest nests[TFK_MAX_PARAMETERS];
    size_t axis_count, nest_count;
    tfk_strings constraints;
    tfk_config *defaults;
    tfk_error fault; /* the first failure */
};

/* Ends a public call, which has written any failure to `fault`: remembers the first one, and passes
 * it on. */
tfk_status tfk_choices_finish(tfk_choices *choices, tfk_status status, const tfk_error *fault,
                              tfk_error *err);

/* The space, which the caller owns, and the default point in it unless `start` is NULL. */
tfk_status tfk_choices_build(const tfk_choices *choices, tfk_space **out, tfk_index *start,
                             tfk_error *err);

/* Values that tfk_value_equal() takes for equal add the same. */
void tfk_hash_add_value(tfk_hash *hash, tfk_value value);

#endif
