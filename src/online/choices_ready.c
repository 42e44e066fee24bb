/* Ready-made choices: ranges, occupancy, teams and tiles. */
#include <stdlib.h>

#include "base/array.h"
#include "online/choices.h"

enum { RANGE_STEPS = 1024 };

/* How far along the range its `i`th candidate lies, from 0 to 1. Over several orders of magnitude,
 * even spacing would skip the small values altogether. */
static double spread(double low, double high, size_t i) {
    double share = (double)i / RANGE_STEPS;
    if (low < 0 || high < (low + 1e-300) * RANGE_STEPS) return share;
    double ratio = low > 0 ? fmin(high / low, 1e18) : RANGE_STEPS;
    return (pow(ratio, share) - 1) / (ratio - 1);
}

static size_t integer_range(int64_t low, int64_t high, int64_t step, tfk_value *out) {
    uint64_t stride = step > 0 ? (uint64_t)step : 1;
    uint64_t steps = ((uint64_t)high - (uint64_t)low) / stride;
    size_t count = (steps < RANGE_STEPS ? steps : RANGE_STEPS) + 1;
    for (size_t i = 0; i < count; i++) {
        double place = round(spread((double)low, (double)high, i) * (double)steps);
        uint64_t taken = steps <= RANGE_STEPS ? i : place < (double)steps ? (uint64_t)place : steps;
        out[i] = tfk_int((int64_t)((uint64_t)low + taken * stride));
    }
    return count;
}

static size_t real_range(double low, double high, double step, tfk_value *out) {
    /* The margin keeps 1.2 in 0.8, 0.81, ... although 0.4 / 0.01 falls just short of 40. */
    double steps = step > 0 ? floor((high - low) / step + 1e-9) : INFINITY;
    size_t count = (size_t)fmin(steps, RANGE_STEPS) + 1;
    for (size_t i = 0; i < count; i++) {
        double share = low > 0 ? spread(low, high, i) : (double)i / RANGE_STEPS;
        double offset = steps <= RANGE_STEPS ? (double)i * step
                        : isfinite(steps)    ? round(share * steps) * step
                                             : share * (high - low);
        out[i] = tfk_float(fmin(low + offset, high));
    }
    return count;
}

tfk_status tfk_choices_add_range(tfk_choices *choices, const char *name, tfk_value low,
                                 tfk_value high, tfk_value step, tfk_error *err) {
    double from = tfk_value_number(low), to = tfk_value_number(high), by = tfk_value_number(step);
    bool integers =
        low.kind == TFK_VALUE_INT && high.kind == TFK_VALUE_INT && step.kind == TFK_VALUE_INT;
    bool ascends = integers ? low.as.integer <= high.as.integer : from <= to;
    if (!(ascends && isfinite(to - from) && by >= 0 && isfinite(by))) {
        tfk_error fault;
        tfk_status status = tfk_fail(
            &fault, TFK_INVALID,
            "parameter '%s': from %g to %g by %g is not a range; it needs finite ends in ascending "
            "order and a step that is not negative",
            name ? name : "", from, to, by);
        return tfk_choices_finish(choices, status, &fault, err);
    }
    tfk_value values[RANGE_STEPS + 1];
    size_t count = integers
                       ? integer_range(low.as.integer, high.as.integer, step.as.integer, values)
                       : real_range(from, to, by, values);
    TFK_TRY(tfk_choices_add(choices, name, values, count, err));
    choices->axes[choices->axis_count - 1].is_range = true;
    return TFK_OK;
}

tfk_status tfk_choices_add_occupancy(tfk_choices *choices, const char *name, tfk_error *err) {
    TFK_TRY(tfk_choices_add_range(choices, name, tfk_int(5), tfk_int(100), tfk_int(5), err));
    return tfk_choices_set_default(choices, name, tfk_int(100), err);
}

typedef struct row_list {
    tfk_value *values;
    size_t count, capacity, depth;
} row_list;

static tfk_status add_row(row_list *rows, const int64_t *row, tfk_error *err) {
    if (rows->count + rows->depth > TFK_MAX_NESTED_VALUES)
        return tfk_fail(err, TFK_INVALID, "too many combinations; lower the rank or the limit");
    if (!TFK_RESERVE(rows->values, rows->capacity, rows->count + rows->depth))
        return tfk_no_memory(err);
    for (size_t i = 0; i < rows->depth; i++) rows->values[rows->count++] = tfk_int(row[i]);
    return TFK_OK;
}

/* Adds the rows if making them succeeded, and releases them. */
static tfk_status finish_rows(tfk_choices *choices, const char *const *names, row_list *rows,
                              tfk_status status, const tfk_error *fault, tfk_error *err) {
    status = status ? tfk_choices_finish(choices, status, fault, err)
                    : tfk_choices_add_nested(choices, names, rows->depth, rows->values,
                                             rows->count / rows->depth, err);
    free(rows->values);
    return status;
}

static tfk_status add_teams(row_list *rows, int64_t vector_length, int64_t team_size, int64_t most,
                            tfk_error *err) {
    if (team_size > 0)
        return team_size <= most ? add_row(rows, (int64_t[]){vector_length, team_size}, err)
                                 : TFK_OK;
    for (int64_t size = most; size >= 1; size /= 2)
        TFK_TRY(add_row(rows, (int64_t[]){vector_length, size}, err));
    return TFK_OK;
}

tfk_status tfk_choices_add_team(tfk_choices *choices, int64_t team_size, int64_t vector_length,
                                int64_t max_vector_length, tfk_team_limit limit, void *user,
                                tfk_error *err) {
    static const char *const names[] = {"vector_length", "team_size"};
    row_list rows = {.depth = 2};
    tfk_error fault;
    tfk_status status = TFK_OK;
    for (int halvings = vector_length > 0 ? 0 : 62; limit && halvings >= 0 && !status; halvings--) {
        int64_t length =
            vector_length > 0 ? vector_length : max_vector_length / (INT64_C(1) << halvings);
        if (length > 0) status = add_teams(&rows, length, team_size, limit(user, length), &fault);
    }
    if (!status && rows.count == 0)
        status =
            tfk_fail(&fault, TFK_INVALID, "no team size is within the limit for any vector length");
    return finish_rows(choices, names, &rows, status, &fault, err);
}

static tfk_status add_tiles(row_list *rows, int64_t *tile, size_t level, int64_t room,
                            tfk_error *err) {
    if (level == rows->depth) return add_row(rows, tile, err);
    for (int power = 0; room >> power >= 1; power++) {
        tile[level] = INT64_C(1) << power;
        TFK_TRY(add_tiles(rows, tile, level + 1, room >> power, err));
    }
    return TFK_OK;
}

tfk_status tfk_choices_add_tiles(tfk_choices *choices, const char *name, size_t rank,
                                 int64_t max_product, tfk_error *err) {
    row_list rows = {.depth = rank};
    tfk_strings names = {0};
    int64_t tile[TFK_MAX_PARAMETERS] = {0};
    tfk_error fault;
    tfk_status status = TFK_OK;
    if (!name || rank == 0 || rank > TFK_MAX_PARAMETERS || max_product < 1)
        status = tfk_fail(&fault, TFK_INVALID,
                          "tiles need a name, a rank from 1 to %d and a positive largest product",
                          TFK_MAX_PARAMETERS);
    for (size_t i = 0; i < rank && !status; i++)
        tfk_strings_adopt(&names, tfk_format("%s_%zu", name, i));
    if (names.failed) status = tfk_no_memory(&fault);
    if (!status) status = add_tiles(&rows, tile, 0, max_product, &fault);
    status = finish_rows(choices, (const char *const *)names.items, &rows, status, &fault, err);
    tfk_strings_clear(&names);
    return status;
}
