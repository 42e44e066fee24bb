/* The names of a problem and the rules over them: parameters, rivals, constraints, definitions and
 * metrics. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/table.h"
#include "problem/builder.h"

static const char selector_name[] = "implementation";

static bool is_named(const char *candidate, const char *name, size_t length) {
    return candidate && strncmp(candidate, name, length) == 0 && !candidate[length];
}

bool tfk_find_parameter(const tfk_problem *problem, const char *name, size_t length,
                        size_t *index) {
    for (*index = 0; *index < problem->parameter_count; ++*index) {
        if (is_named(problem->parameters[*index].name, name, length)) return true;
    }
    return false;
}

bool tfk_find_rule(const tfk_rules *rules, const char *name, size_t length, size_t *index) {
    for (*index = 0; *index < rules->count; ++*index) {
        if (is_named(rules->items[*index].name, name, length)) return true;
    }
    return false;
}

size_t tfk_find_value(const tfk_values *values, tfk_value value) {
    size_t at = 0;
    while (at < values->count && !tfk_value_equal(values->items[at], value)) at++;
    return at;
}

size_t tfk_chosen_rival(const tfk_problem *problem, const tfk_value *values) {
    if (problem->selector == TFK_SHARED) return TFK_SHARED;
    if (!values) return 0;
    return tfk_find_value(&problem->parameters[problem->selector].values,
                          values[problem->selector]);
}

const tfk_values *tfk_rival_values(const tfk_parameter *parameter, size_t rival) {
    for (size_t i = 0; i < parameter->owner_count; i++) {
        if (parameter->owners[i].implementation == rival) return &parameter->owners[i].values;
    }
    return parameter->owner_count ? NULL : &parameter->values;
}

/* Equal for values that Python calls equal. */
static tfk_hash value_key(tfk_value value) {
    tfk_hash key = {0};
    if (value.kind == TFK_VALUE_STRING) {
        tfk_hash_add_text(&key, value.as.string);
        return key;
    }
    double number = tfk_value_number(value);
    if (value.kind == TFK_VALUE_FLOAT && fabs(number) < 0x1p63 && number == floor(number))
        value = tfk_int((int64_t)number);
    key.high = value.kind == TFK_VALUE_FLOAT ? 1 : 2;
    tfk_hash_add(&key, &value.as, sizeof value.as);
    return key;
}

/* `earlier` and then `values`, each value once. */
static tfk_status join_values(const tfk_values *earlier, const tfk_value *values, size_t count,
                              tfk_values *out, tfk_error *err) {
    size_t before = earlier ? earlier->count : 0, kept = 0;
    tfk_value *distinct = calloc(before + count, sizeof *distinct);
    tfk_table seen = {0};
    tfk_status status = distinct ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; !status && i < before + count; i++) {
        tfk_value value = i < before ? earlier->items[i] : values[i - before];
        tfk_hash key = value_key(value);
        if (tfk_table_find(&seen, key, NULL)) continue;
        distinct[kept++] = value;
        if (!tfk_table_put(&seen, key, 0)) status = tfk_no_memory(err);
    }
    if (!status) status = tfk_values_copy(distinct, kept, out, err);
    tfk_table_clear(&seen);
    free(distinct);
    return status;
}

static tfk_status check_new_name(const tfk_problem *problem, const char *what, const char *name,
                                 tfk_error *err) {
    size_t length = 0, index;
    if (tfk_next_identifier(name, &length) != name || name[length]) {
        return tfk_fail(err, TFK_INVALID,
                        "the %s name '%s' must be letters, digits and underscores, and not start "
                        "with a digit",
                        what, name);
    }
    if (tfk_find_parameter(problem, name, length, &index) ||
        tfk_find_rule(&problem->definitions, name, length, &index) ||
        strcmp(name, "ProblemSize") == 0)
        return tfk_fail(err, TFK_INVALID, "duplicate %s name %s; remove or rename one", what, name);
    return TFK_OK;
}

static tfk_status check_values(const char *name, const tfk_value *values, size_t count,
                               tfk_error *err) {
    if (!values || !count) return tfk_fail(err, TFK_INVALID, "parameter %s has no values", name);
    for (size_t i = 0; i < count; i++) {
        tfk_value value = values[i];
        if ((unsigned)value.kind > TFK_VALUE_STRING ||
            (value.kind == TFK_VALUE_STRING && !value.as.string) ||
            (value.kind == TFK_VALUE_FLOAT && !isfinite(value.as.real))) {
            return tfk_fail(err, TFK_INVALID,
                            "value %zu of %s is not a finite number, truth value or string", i,
                            name);
        }
    }
    return TFK_OK;
}

/* Adds values to the parameter and, unless `rival` is TFK_SHARED, records them as that rival's. */
static tfk_status extend(tfk_parameter *parameter, size_t rival, const tfk_value *values,
                         size_t count, tfk_error *err) {
    tfk_values all = {0};
    TFK_TRY(join_values(&parameter->values, values, count, &all, err));
    tfk_status status = TFK_OK;
    if (rival != TFK_SHARED) {
        struct tfk_owner *owners =
            reallocarray(parameter->owners, parameter->owner_count + 1, sizeof *owners);
        if (owners) {
            parameter->owners = owners;
            owners[parameter->owner_count].implementation = rival;
        }
        status = owners
                     ? join_values(NULL, values, count, &owners[parameter->owner_count].values, err)
                     : tfk_no_memory(err);
        parameter->owner_count += !status;
    }
    tfk_values_clear(status ? &all : &parameter->values);
    if (!status) parameter->values = all;
    return status;
}

static void clear_parameter(tfk_parameter *parameter) {
    for (size_t i = 0; i < parameter->owner_count; i++)
        tfk_values_clear(&parameter->owners[i].values);
    tfk_values_clear(&parameter->values);
    free(parameter->owners);
    free(parameter->name);
}

static tfk_status append_parameter(tfk_problem *problem, const char *name, const tfk_value *values,
                                   size_t count, tfk_error *err) {
    TFK_TRY(check_new_name(problem, "parameter", name, err));
    if (problem->parameter_count == TFK_MAX_PARAMETERS)
        return tfk_fail(err, TFK_INVALID, "a problem may have at most %d parameters",
                        TFK_MAX_PARAMETERS);
    if (!problem->parameters)
        problem->parameters = calloc(TFK_MAX_PARAMETERS, sizeof(tfk_parameter));
    tfk_parameter parameter = {.name = strdup(name)};
    tfk_status status = problem->parameters && parameter.name
                            ? extend(&parameter, problem->implementation, values, count, err)
                            : tfk_no_memory(err);
    if (status) {
        clear_parameter(&parameter);
        return status;
    }
    problem->parameters[problem->parameter_count++] = parameter;
    return TFK_OK;
}

tfk_status tfk_problem_add_parameter_values(tfk_problem *problem, const char *name,
                                            const tfk_value *values, size_t count, tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(name);
    TFK_TRY(check_values(name, values, count, err));
    size_t index, rival = problem->implementation;
    bool only_others_have_it = rival != TFK_SHARED &&
                               tfk_find_parameter(problem, name, strlen(name), &index) &&
                               !tfk_rival_values(&problem->parameters[index], rival);
    TFK_TRY(only_others_have_it ? extend(&problem->parameters[index], rival, values, count, err)
                                : append_parameter(problem, name, values, count, err));
    return tfk_problem_changed(problem, err);
}

tfk_status tfk_values_parse(const char *text, tfk_values *out, tfk_error *err) {
    tfk_expr *expr = NULL;
    TFK_TRY(tfk_expr_compile(text, &expr, err));
    tfk_status status =
        tfk_expr_name_count(expr)
            ? tfk_fail(
                  err, TFK_INVALID,
                  "unknown name '%s' in '%.300s'; values use no names, and strings need quotes",
                  tfk_expr_name(expr, 0), text)
            : tfk_expr_evaluate_list(expr, NULL, out, err);
    tfk_expr_destroy(expr);
    return status;
}

tfk_status tfk_problem_add_parameter(tfk_problem *problem, const char *name, const char *values,
                                     tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(name);
    TFK_NEED(values);
    tfk_values list = {0};
    tfk_status status = tfk_values_parse(values, &list, err);
    if (status) tfk_error_prefix(err, "parameter %s", name);
    if (!status)
        status = tfk_problem_add_parameter_values(problem, name, list.items, list.count, err);
    tfk_values_clear(&list);
    return status;
}

tfk_status tfk_problem_begin_implementation(tfk_problem *problem, const char *name,
                                            tfk_error *err) {
    TFK_NEED(problem);
    if (!name) {
        problem->implementation = TFK_SHARED;
        return TFK_OK;
    }
    if (!*name) return tfk_fail(err, TFK_INVALID, "an implementation needs a name");
    tfk_value value = tfk_string(name);
    if (problem->selector == TFK_SHARED) {
        TFK_TRY(append_parameter(problem, selector_name, &value, 1, err));
        problem->selector = problem->parameter_count - 1;
    }
    tfk_parameter *selector = &problem->parameters[problem->selector];
    if (tfk_find_value(&selector->values, value) == TFK_MAX_KERNELS)
        return tfk_fail(err, TFK_INVALID, "a problem may have at most %d rivals", TFK_MAX_KERNELS);
    size_t position = tfk_find_value(&selector->values, value);
    if (position == selector->values.count) TFK_TRY(extend(selector, TFK_SHARED, &value, 1, err));
    problem->implementation = position;
    return tfk_problem_changed(problem, err);
}

bool tfk_problem_uses_parameter(const tfk_problem *problem, const tfk_config *config,
                                const char *name) {
    size_t index;
    if (!problem || !name || !tfk_find_parameter(problem, name, strlen(name), &index)) return false;
    const tfk_value *chosen = config ? tfk_config_find(config, selector_name) : NULL;
    if (problem->selector == TFK_SHARED || !chosen) return true;
    size_t rival = tfk_find_value(&problem->parameters[problem->selector].values, *chosen);
    return tfk_rival_values(&problem->parameters[index], rival) != NULL;
}

/* Takes over the formula, also on failure. */
static tfk_status add_rule(tfk_problem *problem, tfk_rules *rules, const char *name,
                           tfk_formula *formula, tfk_error *err) {
    tfk_rule rule = {.formula = formula, .implementation = problem->implementation};
    tfk_status status = TFK_OK;
    if (rules->count == TFK_MAX_RULES) {
        status = tfk_fail(err, TFK_INVALID,
                          "a problem may have at most %d each of conditions, "
                          "definitions and metrics",
                          TFK_MAX_RULES);
    } else if (!TFK_RESERVE(rules->items, rules->capacity, rules->count + 1)) {
        status = tfk_no_memory(err);
    }
    if (!status) status = tfk_replace_text(&rule.name, name, err);
    if (status) {
        tfk_formula_destroy(formula);
        return status;
    }
    rules->items[rules->count++] = rule;
    return tfk_problem_changed(problem, err);
}

tfk_status tfk_problem_add_constraint(tfk_problem *problem, const char *expression,
                                      tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(expression);
    tfk_formula *formula = NULL;
    TFK_TRY(tfk_formula_compile(problem, expression, TFK_FORMULA_PLAIN, &formula, err));
    return add_rule(problem, &problem->constraints, NULL, formula, err);
}

tfk_status tfk_problem_add_constraint_function(tfk_problem *problem, const char *inputs,
                                               tfk_function function, void *user, tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(function);
    tfk_formula *formula = NULL;
    TFK_TRY(tfk_formula_wrap(problem, inputs, function, user, &formula, err));
    return add_rule(problem, &problem->constraints, NULL, formula, err);
}

tfk_status tfk_problem_define(tfk_problem *problem, const char *name, const char *expression,
                              tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(name);
    TFK_NEED(expression);
    TFK_TRY(check_new_name(problem, "definition", name, err));
    tfk_formula *formula = NULL;
    TFK_TRY(tfk_formula_compile(problem, expression, TFK_FORMULA_PLAIN, &formula, err));
    return add_rule(problem, &problem->definitions, name, formula, err);
}

tfk_status tfk_problem_define_function(tfk_problem *problem, const char *name, const char *inputs,
                                       tfk_function function, void *user, tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(name);
    TFK_NEED(function);
    TFK_TRY(check_new_name(problem, "definition", name, err));
    tfk_formula *formula = NULL;
    TFK_TRY(tfk_formula_wrap(problem, inputs, function, user, &formula, err));
    return add_rule(problem, &problem->definitions, name, formula, err);
}

tfk_status tfk_problem_add_metric(tfk_problem *problem, const char *name, const char *expression,
                                  tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(name);
    TFK_NEED(expression);
    size_t index;
    if (!*name || tfk_is_measured_figure(name) ||
        tfk_find_rule(&problem->metrics, name, strlen(name), &index))
        return tfk_fail(err, TFK_INVALID, "the metric name '%s' is empty or taken", name);
    tfk_formula *formula = NULL;
    TFK_TRY(tfk_formula_compile(problem, expression, TFK_FORMULA_METRIC, &formula, err));
    bool edited = problem->edited;
    TFK_TRY(add_rule(problem, &problem->metrics, name, formula, err));
    return tfk_problem_overridden(problem, "metric", name, expression, edited, err);
}

static void clear_rules(tfk_rules *rules) {
    for (size_t i = 0; i < rules->count; i++) {
        free(rules->items[i].name);
        tfk_formula_destroy(rules->items[i].formula);
    }
    free(rules->items);
}

void tfk_parameters_release(tfk_problem *problem) {
    for (size_t i = 0; i < problem->parameter_count; i++) clear_parameter(&problem->parameters[i]);
    free(problem->parameters);
    clear_rules(&problem->constraints);
    clear_rules(&problem->definitions);
    clear_rules(&problem->metrics);
}
