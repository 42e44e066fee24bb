#include "tuner/objective.h"

#include <math.h>
#include <string.h>

tfk_objective tfk_objective_named(const char *name, bool maximize) {
    static const struct {
        const char *word, *figure;
    } short_names[] = {
        {"time", NULL}, {"time_ms", NULL}, {"energy", "energy_j"}, {"power", "power_w"}};
    for (size_t i = 0; name && i < TFK_COUNT(short_names); i++) {
        if (strcmp(name, short_names[i].word) == 0)
            return (tfk_objective){.name = short_names[i].figure, .maximize = maximize};
    }
    return (tfk_objective){.name = name, .maximize = maximize};
}

const char *tfk_objective_label(const tfk_objective *objective) {
    return objective->name ? objective->name : "time_ms";
}

bool tfk_objective_needs_energy(const tfk_objective *objective) {
    const char *label = tfk_objective_label(objective);
    return strcmp(label, "energy_j") == 0 || strcmp(label, "power_w") == 0;
}

bool tfk_objective_is_in(const tfk_objective *objective, const tfk_trial *trial) {
    if (objective->recorded) return true;
    if (!objective->name) return !isnan(trial->time_ms);
    for (size_t i = 0; i < trial->figures.count; i++) {
        if (strcmp(trial->figures.items[i].name, objective->name) == 0) return true;
    }
    return false;
}

tfk_status tfk_objective_missing(const tfk_objective *objective, const tfk_trial *trial,
                                 tfk_error *err) {
    tfk_text known = {0};
    if (!isnan(trial->time_ms)) tfk_text_add(&known, "time_ms");
    for (size_t i = 0; i < trial->figures.count; i++)
        tfk_text_printf(&known, "%s%s", known.size ? ", " : "", trial->figures.items[i].name);
    (tfk_fail)(err, TFK_INVALID,
               "the objective '%s' is not among a trial's figures (%s); name one of them, or "
               "define it as a metric",
               tfk_objective_label(objective), tfk_text_string(&known));
    tfk_text_clear(&known);
    return TFK_INVALID;
}

double tfk_objective_value(const tfk_objective *objective, const tfk_trial *trial) {
    if (trial->outcome != TFK_OUTCOME_CORRECT) return NAN;
    double value = trial->time_ms;
    if (objective->recorded) {
        value = trial->objective;
    } else if (objective->name) {
        value = tfk_figures_get(&trial->figures, objective->name);
    }
    return isfinite(value) ? value : NAN;
}

double tfk_objective_cost(const tfk_objective *objective, const tfk_trial *trial) {
    double value = tfk_objective_value(objective, trial);
    return objective->maximize ? -value : value;
}

/* Rises with the cost, as its logarithm does, but also holds an error of zero and negative costs.
 */
static double log_like(double cost) {
    return asinh(cost * 1e12);
}

double tfk_objective_blend(const tfk_objective pair[2], double weight, const tfk_trial *trial) {
    return exp(weight * log_like(tfk_objective_cost(&pair[0], trial)) +
               (1 - weight) * log_like(tfk_objective_cost(&pair[1], trial)));
}
