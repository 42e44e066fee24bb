#include "online/choices.h"

#include <stdlib.h>
#include <string.h>

#include "base/table.h"

void tfk_hash_add_value(tfk_hash *hash, tfk_value value) {
    if (value.kind == TFK_VALUE_STRING) {
        tfk_hash_add_text(hash, value.as.string);
        return;
    }
    double number = tfk_value_number(value);
    if (value.kind == TFK_VALUE_FLOAT && number == trunc(number) && fabs(number) < 0x1p63)
        value = tfk_int((int64_t)number);
    int64_t words[2] = {value.kind == TFK_VALUE_FLOAT, value.as.integer};
    tfk_hash_add(hash, words, sizeof words);
}

tfk_status tfk_choices_create(tfk_choices **out, tfk_error *err) {
    tfk_choices *choices = calloc(1, sizeof *choices);
    if (choices && tfk_config_create(&choices->defaults, err) != TFK_OK) {
        free(choices);
        choices = NULL;
    }
    *out = choices;
    return choices ? TFK_OK : tfk_no_memory(err);
}

void tfk_choices_destroy(tfk_choices *choices) {
    if (!choices) return;
    for (size_t i = 0; i < choices->axis_count; i++) {
        free(choices->axes[i].name);
        tfk_values_clear(&choices->axes[i].values);
    }
    for (size_t i = 0; i < choices->nest_count; i++) free(choices->nests[i].rows);
    tfk_strings_clear(&choices->constraints);
    tfk_config_destroy(choices->defaults);
    free(choices);
}

tfk_status tfk_choices_finish(tfk_choices *choices, tfk_status status, const tfk_error *fault,
                              tfk_error *err) {
    if (status == TFK_OK) return TFK_OK;
    if (choices && choices->fault.status == TFK_OK) choices->fault = *fault;
    if (err) *err = *fault;
    return status;
}

static tfk_status no_choices(tfk_error *err) {
    return tfk_fail(err, TFK_INVALID, "the choices are NULL; make them with tfk_choices_create()");
}

static tfk_axis *find_axis(tfk_choices *choices, const char *name) {
    for (size_t i = 0; name && i < choices->axis_count; i++)
        if (strcmp(choices->axes[i].name, name) == 0) return &choices->axes[i];
    return NULL;
}

static bool is_usable(tfk_value value) {
    if (value.kind == TFK_VALUE_STRING) return value.as.string != NULL;
    return (unsigned)value.kind < TFK_VALUE_STRING && isfinite(tfk_value_number(value));
}

/* Collects the distinct ones among every `stride`th value. `positions`, unless NULL, receives where
 * each went, with the same stride. */
static tfk_status collect(const tfk_value *values, size_t count, size_t stride, tfk_values *out,
                          tfk_index *positions, tfk_error *err) {
    tfk_table seen = {0};
    tfk_value *distinct = calloc(count, sizeof *distinct);
    tfk_status status = distinct ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; i < count && !status; i++) {
        tfk_value value = values[i * stride];
        if (!is_usable(value)) {
            status = tfk_fail(err, TFK_INVALID, "value %zu is not a finite number or a string", i);
            break;
        }
        tfk_hash key = {0};
        tfk_hash_add_value(&key, value);
        size_t position = seen.count;
        if (!tfk_table_find(&seen, key, &position)) {
            distinct[position] = value;
            if (!tfk_table_put(&seen, key, position)) status = tfk_no_memory(err);
        }
        if (positions) positions[i * stride] = (tfk_index)position;
    }
    if (!status && seen.count > TFK_MAX_AXIS_VALUES)
        status = tfk_fail(err, TFK_INVALID, "more than %d values; declare a range instead",
                          TFK_MAX_AXIS_VALUES);
    if (!status) status = tfk_values_copy(distinct, seen.count, out, err);
    free(distinct);
    tfk_table_clear(&seen);
    return status;
}

static tfk_status add_axis(tfk_choices *choices, const char *name, const tfk_value *values,
                           size_t count, size_t stride, tfk_index *positions, tfk_error *err) {
    if (!choices) return no_choices(err);
    if (!name || !*name) return tfk_fail(err, TFK_INVALID, "a parameter needs a name");
    if (find_axis(choices, name))
        return tfk_fail(err, TFK_INVALID, "parameter '%s' is declared twice", name);
    if (!values || count == 0)
        return tfk_fail(err, TFK_INVALID, "parameter '%s' has no values", name);
    if (choices->axis_count == TFK_MAX_PARAMETERS)
        return tfk_fail(err, TFK_INVALID, "more than %d parameters", TFK_MAX_PARAMETERS);
    if (is_usable(values[0])) TFK_TRY(tfk_config_set(choices->defaults, name, values[0], err));

    tfk_axis axis = {.name = strdup(name)};
    if (!axis.name) return tfk_no_memory(err);
    tfk_status status = collect(values, count, stride, &axis.values, positions, err);
    if (status != TFK_OK) {
        tfk_error_prefix(err, "parameter '%s'", name);
        free(axis.name);
        return status;
    }
    choices->axes[choices->axis_count++] = axis;
    return TFK_OK;
}

tfk_status tfk_choices_add(tfk_choices *choices, const char *name, const tfk_value *values,
                           size_t count, tfk_error *err) {
    tfk_error fault;
    tfk_status status = add_axis(choices, name, values, count, 1, NULL, &fault);
    return tfk_choices_finish(choices, status, &fault, err);
}

tfk_status tfk_choices_add_categories(tfk_choices *choices, const char *name,
                                      const tfk_value *values, size_t count, tfk_error *err) {
    TFK_TRY(tfk_choices_add(choices, name, values, count, err));
    choices->axes[choices->axis_count - 1].unordered = true;
    return TFK_OK;
}

tfk_status tfk_choices_add_list(tfk_choices *choices, const char *name, const char *values,
                                tfk_error *err) {
    tfk_error fault;
    tfk_expr *expr = NULL;
    tfk_values list = {0};
    tfk_status status = tfk_expr_compile(values ? values : "[]", &expr, &fault);
    if (!status && tfk_expr_name_count(expr) > 0)
        status = tfk_fail(&fault, TFK_INVALID, "unknown name %s; put strings in quotes",
                          tfk_expr_name(expr, 0));
    if (!status) status = tfk_expr_evaluate_list(expr, NULL, &list, &fault);
    if (status) tfk_error_prefix(&fault, "parameter '%s'", name ? name : "");
    if (!status) status = add_axis(choices, name, list.items, list.count, 1, NULL, &fault);
    tfk_values_clear(&list);
    tfk_expr_destroy(expr);
    return tfk_choices_finish(choices, status, &fault, err);
}

static tfk_status add_nested(tfk_choices *choices, const char *const *names, size_t depth,
                             const tfk_value *rows, size_t row_count, tfk_error *err) {
    if (!choices) return no_choices(err);
    if (!names || !rows || depth == 0 || row_count == 0)
        return tfk_fail(err, TFK_INVALID, "nested parameters need names and at least one row");
    if (row_count > TFK_MAX_NESTED_VALUES / depth)
        return tfk_fail(err, TFK_INVALID, "nested rows hold more than %d values; use constraints",
                        TFK_MAX_NESTED_VALUES);
    tfk_nest nest = {choices->axis_count, depth, row_count, NULL};
    nest.rows = calloc(row_count * depth, sizeof *nest.rows);
    tfk_status status = nest.rows ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; i < depth && !status; i++)
        status = add_axis(choices, names[i], rows + i, row_count, depth, nest.rows + i, err);
    if (status == TFK_OK) {
        choices->nests[choices->nest_count++] = nest;
    } else {
        free(nest.rows);
    }
    return status;
}

tfk_status tfk_choices_add_nested(tfk_choices *choices, const char *const *names, size_t depth,
                                  const tfk_value *rows, size_t row_count, tfk_error *err) {
    tfk_error fault;
    tfk_status status = add_nested(choices, names, depth, rows, row_count, &fault);
    return tfk_choices_finish(choices, status, &fault, err);
}

static tfk_status constrain(tfk_choices *choices, const char *expression, tfk_error *err) {
    if (!choices) return no_choices(err);
    tfk_expr *expr = NULL;
    TFK_TRY(tfk_expr_compile(expression ? expression : "", &expr, err));
    tfk_expr_destroy(expr);
    tfk_strings_add(&choices->constraints, expression);
    return choices->constraints.failed ? tfk_no_memory(err) : TFK_OK;
}

tfk_status tfk_choices_constrain(tfk_choices *choices, const char *expression, tfk_error *err) {
    tfk_error fault;
    return tfk_choices_finish(choices, constrain(choices, expression, &fault), &fault, err);
}

/* Makes sure that the axis has the value. */
static tfk_status admit(tfk_axis *axis, tfk_value value, tfk_error *err) {
    tfk_value *items = axis->values.items;
    size_t count = axis->values.count, below = 0;
    double number = tfk_value_number(value);
    for (size_t i = 0; i < count; i++) {
        if (tfk_value_equal(items[i], value)) return TFK_OK;
        below += tfk_value_number(items[i]) < number;
    }
    bool fits = value.kind == TFK_VALUE_INT || value.kind == items[0].kind;
    if (!axis->is_range || !fits || below == 0 || below == count)
        return tfk_fail(err, TFK_INVALID, "the default of '%s' is not among its values",
                        axis->name);

    tfk_value *wider = calloc(count + 1, sizeof *wider);
    if (!wider) return tfk_no_memory(err);
    for (size_t i = 0; i < count; i++) wider[i + (i >= below)] = items[i];
    wider[below] = items[0].kind == TFK_VALUE_FLOAT ? tfk_float(number) : value;
    tfk_values old = axis->values;
    tfk_status status = tfk_values_copy(wider, count + 1, &axis->values, err);
    if (status == TFK_OK) tfk_values_clear(&old);
    free(wider);
    return status;
}

static tfk_status set_default(tfk_choices *choices, const char *name, tfk_value value,
                              tfk_error *err) {
    if (!choices) return no_choices(err);
    if (!name || !is_usable(value))
        return tfk_fail(err, TFK_INVALID, "a default needs a name and a finite number or a string");
    /* Kept whatever follows, because an unusable region gives the defaults as they were stated. */
    TFK_TRY(tfk_config_set(choices->defaults, name, value, err));
    tfk_axis *axis = find_axis(choices, name);
    if (!axis) return tfk_fail(err, TFK_INVALID, "add parameter '%s' before its default", name);
    axis->has_default = true;
    return admit(axis, value, err);
}

tfk_status tfk_choices_set_default(tfk_choices *choices, const char *name, tfk_value value,
                                   tfk_error *err) {
    tfk_error fault;
    return tfk_choices_finish(choices, set_default(choices, name, value, &fault), &fault, err);
}

static tfk_status combine(tfk_choices *choices, const tfk_choices *other, tfk_error *err) {
    if (!choices || !other) return no_choices(err);
    size_t offset = choices->axis_count;
    for (size_t i = 0; i < other->axis_count; i++) {
        const tfk_axis *from = &other->axes[i];
        TFK_TRY(
            add_axis(choices, from->name, from->values.items, from->values.count, 1, NULL, err));
        tfk_axis *to = &choices->axes[offset + i];
        to->unordered = from->unordered;
        to->is_range = from->is_range;
        to->has_default = from->has_default;
        const tfk_value *start = tfk_config_find(other->defaults, from->name);
        TFK_TRY(tfk_config_set(choices->defaults, from->name, *start, err));
    }
    if (other->fault.status != TFK_OK)
        return tfk_fail(err, other->fault.status, "%s", other->fault.message);
    for (size_t i = 0; i < other->nest_count; i++) {
        tfk_nest nest = other->nests[i];
        size_t size = nest.row_count * nest.depth * sizeof *nest.rows;
        nest.first += offset;
        nest.rows = malloc(size);
        if (!nest.rows) return tfk_no_memory(err);
        memcpy(nest.rows, other->nests[i].rows, size);
        choices->nests[choices->nest_count++] = nest;
    }
    for (size_t i = 0, count = other->constraints.count; i < count; i++)
        TFK_TRY(constrain(choices, other->constraints.items[i], err));
    return TFK_OK;
}

tfk_status tfk_choices_combine(tfk_choices *choices, const tfk_choices *other, tfk_error *err) {
    tfk_error fault;
    return tfk_choices_finish(choices, combine(choices, other, &fault), &fault, err);
}
