/* Puts candidates through the harder checks: which apply, and on which inputs and sizes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exec/exam.h"
#include "problem/awkward.h"

enum {
    /* With fewer elements than this to judge, one draw can hide a fault or fake one by chance. */
    FEW_ELEMENTS = 32,
    MOST_DRAWS = 8,
    CHEAP_REFERENCE_MS = 20,
    /* Sizes that the problem itself cannot do may each cost a worker. */
    MOST_VOID_SIZES = 4,
};

static tfk_status check_on_own_inputs(tfk_exam *self, const char *description, tfk_error *err) {
    tfk_runner *runner = self->runner;
    bool own = runner->data.inputs == TFK_INPUTS_OWN;
    TFK_TRY(tfk_runner_use_draw(runner, own ? runner->data.draw.number : 0, err));
    tfk_exam_begin_input(self, description);
    return tfk_exam_hear(self, NULL, err);
}

/* "with x in [-1, 1)". False if the draw changes no buffer's range. */
static bool describe_draw(const tfk_runner *runner, const tfk_draw *draw, char *text, size_t room) {
    size_t used = 0;
    if (!tfk_runner_can_redraw(runner)) return false;
    for (size_t i = 0; i < runner->data.argument_count && used < room; i++) {
        const tfk_declaration *declared = &runner->data.arguments[i];
        double bounds[2];
        if (!declared->is_random || !tfk_draw_bounds(runner->instance, i, draw, bounds)) continue;
        used += (size_t)snprintf(text + used, room - used, "%s %s in [%g, %g)", used ? "," : "with",
                                 declared->name, bounds[0], bounds[1]);
    }
    return used > 0;
}

static bool anyone_is_in_doubt(const tfk_exam *self) {
    for (size_t i = 0; i < self->count; i++) {
        if (self->entrants[i].waiting && self->entrants[i].strikes) return true;
    }
    return false;
}

/* Brings the runner to the draw. The input is void if it cannot, or if too little can be judged. */
static tfk_status enter_draw(tfk_exam *self, const tfk_draw *draw, tfk_error *err) {
    tfk_runner *runner = self->runner;
    char description[sizeof self->input];
    bool differs = describe_draw(runner, draw, description, sizeof description);
    tfk_exam_begin_input(self, differs ? description : "");
    if (differs) TFK_TRY(tfk_runner_vary(runner, TFK_INPUTS_VARIED, draw, err));
    self->is_void = !differs || 16 * runner->yardstick.judged <= runner->finite_elements;
    return TFK_OK;
}

/* On the draw that has been entered and, for few elements, on more of its kind. */
static tfk_status hear_on_draws(tfk_exam *self, tfk_error *err) {
    const tfk_runner *runner = self->runner;
    for (tfk_draw draw = runner->data.draw; !self->is_void;) {
        bool few = self->takes_two = runner->yardstick.elements < FEW_ELEMENTS;
        TFK_TRY(tfk_exam_hear(self, NULL, err));
        bool goes_on = runner->reference_ms < CHEAP_REFERENCE_MS || anyone_is_in_doubt(self);
        if (!few || !goes_on || !tfk_exam_has_waiting(self) || ++draw.number == MOST_DRAWS) break;
        TFK_TRY(enter_draw(self, &draw, err));
    }
    return TFK_OK;
}

/* If one input must stay positive, such as that of a logarithm, the others may still take signs. */
static tfk_status check_signs(tfk_exam *self, tfk_spread spread, tfk_error *err) {
    const tfk_host_data *data = &self->runner->data;
    TFK_TRY(enter_draw(self, &(tfk_draw){.spread = spread}, err));
    if (!self->is_void) {
        TFK_TRY(hear_on_draws(self, err));
        self->runner->takes_signs |= spread == TFK_SPREAD_SIGNED && !self->is_void;
        return TFK_OK;
    }
    size_t random = 0;
    for (size_t i = 0; i < data->argument_count; i++) random += data->arguments[i].is_random;
    for (size_t i = 0; i < data->argument_count && random > 1 && tfk_exam_has_waiting(self); i++) {
        TFK_TRY(enter_draw(self, &(tfk_draw){.spread = spread, .only = i + 1}, err));
        TFK_TRY(hear_on_draws(self, err));
    }
    return TFK_OK;
}

/* An overflow in the reference spoils finite results too: a quotient by it is a false zero. So this
 * takes the first draw that leaves as many finite as the problem's own, or else the mildest. Sums
 * of the largest values would overflow half precision, which a loose tolerance suggests too. */
static tfk_status check_large(tfk_exam *self, tfk_error *err) {
    static const double reaches[] = {128, 16, 4};
    const tfk_runner *runner = self->runner;
    size_t first = tfk_host_data_may_be_half(&runner->data);
    for (size_t i = 2 * first; i < 2 * TFK_COUNT(reaches); i++) {
        const tfk_draw draw = {.spread = i % 2 ? TFK_SPREAD_LARGE_POSITIVE : TFK_SPREAD_LARGE,
                               .reach = reaches[i / 2]};
        TFK_TRY(enter_draw(self, &draw, err));
        if (!self->is_void && runner->yardstick.judged >= runner->finite_elements) break;
    }
    return hear_on_draws(self, err);
}

/* Signs also show faults in the code for edges, which the tuned size may never reach. */
static tfk_status check_at(tfk_exam *self, const tfk_size *size, bool signs, tfk_error *err) {
    tfk_runner *runner = self->runner;
    char description[sizeof self->input];
    snprintf(description, sizeof description, "at size %s%s", tfk_size_format(size).text,
             signs ? ", on signed inputs" : "");
    tfk_exam_begin_input(self, description);
    tfk_resized resized;
    tfk_exam_drop_jobs(self);
    tfk_status status = tfk_runner_resize(runner, size, &resized, err);
    if (!status) status = tfk_exam_plan(self, size, err);
    const tfk_draw draw = {.number = tfk_runner_can_redraw(runner),
                           .spread = signs ? TFK_SPREAD_SIGNED : TFK_SPREAD_DECLARED};
    if (!status) status = tfk_runner_vary(runner, TFK_INPUTS_VARIED, &draw, err);
    self->is_void = status || runner->yardstick.judged == 0;
    if (!status) status = tfk_exam_hear(self, size, err);
    tfk_exam_drop_jobs(self);
    tfk_runner_undo_resize(runner, &resized);
    /* A file of data, for one, fits only its own size. */
    return status == TFK_INVALID ? TFK_OK : status;
}

static bool is_worth_trying(const tfk_exam *self, const tfk_size *size) {
    bool admits_one = false;
    for (size_t i = 0; i < self->count; i++)
        admits_one |= tfk_exam_includes(self, &self->entrants[i], size);
    return admits_one &&
           tfk_awkward_size_admits(self->runner->instance, size, self->standard.point);
}

/* Each candidate is tried under the first rule that it and the default can do. */
static tfk_status check_sizes(tfk_exam *self, tfk_error *err) {
    static const tfk_size_rule rules[] = {
        {1, .grows = true},        {.multiple = 1},
        {1, .keeps_equal = true},  {.multiple = 4},
        {4, .keeps_equal = true},  {16, .keeps_equal = true},
        {64, .keeps_equal = true}, {256, .keeps_equal = true},
    };
    const tfk_instance *instance = self->runner->instance;
    tfk_size ample, other, last = {0};
    for (size_t i = 0, voids = 0; i < TFK_COUNT(rules) && voids < MOST_VOID_SIZES; i++) {
        if (!tfk_awkward_size(instance, rules[i], TFK_SIZE_AMPLE, &ample) ||
            tfk_size_equal(&ample, &last) || !is_worth_trying(self, &ample))
            continue;
        last = ample;
        TFK_TRY(check_at(self, &ample, self->runner->takes_signs, err));
        voids += self->is_void;
        bool counts = !self->is_void;
        for (tfk_awkwardness kind = TFK_SIZE_TINY; counts && kind <= TFK_SIZE_ONE_OVER; kind++) {
            if (tfk_awkward_size(instance, rules[i], kind, &other) && is_worth_trying(self, &other))
                TFK_TRY(check_at(self, &other, false, err));
        }
        for (size_t k = 0; k < self->count; k++)
            self->entrants[k].waiting &= !self->entrants[k].passed;
    }
    return TFK_OK;
}

/* What a sanitizer finds is a fault whatever the default does. */
static tfk_status sanitize_all(tfk_exam *self, tfk_error *err) {
    tfk_exam_begin_input(self, "when sanitized");
    for (tfk_entrant *one = self->entrants; one < self->entrants + self->count; one++) {
        if (!one->waiting) continue;
        tfk_response failure = {0};
        tfk_status status = tfk_runner_sanitize(self->runner, one->point, &failure, err);
        one->passed = !status;
        if (!status && failure.status) status = tfk_exam_convict(self, one, &failure, err);
        tfk_response_clear(&failure);
        TFK_TRY(status);
    }
    return TFK_OK;
}

static bool has_garbage_scratch(const tfk_host_data *data) {
    for (size_t i = 0; i < data->argument_count; i++) {
        if (data->arguments[i].may_hold_garbage) return true;
    }
    return false;
}

/* On the caller's own context a fault would take the caller with it, so a kernel gets nothing there
 * that the problem does not declare. Callbacks are not told of a size. */
static tfk_status hold_check(tfk_exam *self, tfk_error *err) {
    const tfk_runner *runner = self->runner;
    const tfk_problem *problem = runner->caller.problem;
    if (self->check == TFK_CHECK_REPEATS) return check_on_own_inputs(self, "when repeated", err);
    if (self->check == TFK_CHECK_SANITIZER) return sanitize_all(self, err);
    if (problem->attached || !runner->main.judged || !self->standard.point) return TFK_OK;
    switch (self->check) {
    case TFK_CHECK_SECOND:
        if (!tfk_host_data_has_random_inputs(&runner->data)) return TFK_OK;
        return check_on_own_inputs(self, "after a run on other inputs", err);
    case TFK_CHECK_SCRATCH:
        if (!has_garbage_scratch(&runner->data)) return TFK_OK;
        return check_on_own_inputs(self, "with garbage in its scratch memory", err);
    case TFK_CHECK_SIGNED: return check_signs(self, TFK_SPREAD_SIGNED, err);
    case TFK_CHECK_NEGATIVE: return check_signs(self, TFK_SPREAD_NEGATIVE, err);
    case TFK_CHECK_LARGE: return check_large(self, err);
    case TFK_CHECK_SIZES:
        if (problem->launcher || problem->reference || problem->comparison || problem->supplier)
            return TFK_OK;
        return check_sizes(self, err);
    default: return TFK_OK;
    }
}

static tfk_status hold_checks(tfk_exam *self, tfk_checks checks, tfk_error *err) {
    /* Those on the problem's own inputs come first, while the device still has these. */
    static const tfk_check order[] = {TFK_CHECK_SECOND, TFK_CHECK_SCRATCH,  TFK_CHECK_REPEATS,
                                      TFK_CHECK_SIGNED, TFK_CHECK_NEGATIVE, TFK_CHECK_LARGE,
                                      TFK_CHECK_SIZES,  TFK_CHECK_SANITIZER};
    for (size_t i = 0; i < TFK_COUNT(order); i++) {
        self->check = order[i];
        for (tfk_entrant *one = self->entrants; one < self->entrants + self->count; one++) {
            one->waiting = checks & self->check && one->finding->outcome == TFK_OUTCOME_CORRECT;
            one->passed = false;
            one->strikes = 0;
        }
        if (!tfk_exam_has_waiting(self)) continue;
        tfk_status status = hold_check(self, err);
        /* A callback may refuse what the problem does not declare. */
        if (status != TFK_CALLBACK || self->runner->data.inputs == TFK_INPUTS_OWN) TFK_TRY(status);
        for (tfk_entrant *one = self->entrants; one < self->entrants + self->count; one++) {
            if (one->passed)
                TFK_TRY(tfk_trial_add_checks(one->finding, TFK_CHECK_OUTPUT | self->check, 0, err));
        }
    }
    return TFK_OK;
}

tfk_status tfk_runner_vet(tfk_executor *executor, const tfk_index *points, size_t count,
                          tfk_checks checks, tfk_trial **out, tfk_error *err) {
    tfk_runner *runner = (tfk_runner *)executor;
    if (checks & TFK_CHECK_SANITIZER) TFK_TRY(tfk_runner_require_sanitizers(runner, err));
    if (!count) return TFK_OK;
    TFK_TRY(tfk_runner_require_idle(runner, err));
    TFK_TRY(tfk_runner_take_postponed(runner, err));
    const tfk_job *reference =
        runner->main.reference ? runner->main.reference : runner->host_reference;
    size_t width = tfk_space_parameter_count(executor->space);
    tfk_index standard[TFK_MAX_PARAMETERS];
    if (reference) memcpy(standard, reference->point, width * sizeof *standard);
    tfk_exam self = {runner, calloc(count + 1, sizeof(tfk_entrant)),
                     .standard.point = reference ? standard : NULL};
    tfk_status status = self.entrants ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; i < count && !status; i++) {
        out[i] = tfk_trial_create();
        self.entrants[self.count++] = (tfk_entrant){points + i * width, .finding = out[i]};
        status = out[i] ? tfk_figures_set(&out[i]->figures, "rounding_error",
                                          runner->rounding_error, err)
                        : tfk_no_memory(err);
    }
    /* Whatever wins has thus passed with the very binary that a program will get. */
    bool took_bundles = runner->compilers.takes_bundles;
    runner->compilers.takes_bundles = false;
    if (!status) status = hold_checks(&self, checks, err);
    runner->compilers.takes_bundles = took_bundles;
    tfk_exam_drop_jobs(&self);
    free(self.entrants);
    return status;
}
