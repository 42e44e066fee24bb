/* The caller's reference, comparison, observer and generator, and what happens when one fails. */
#include <time.h>

#include "tuning_support.h"

enum { COUNT = 64 };

/* The fastest variant is off by one, and the next fastest by ten. */
static const char source[] = "double triple(int factor, const int *x, int *y) {\n"
                             "    EACH(i, 64) y[i] = factor * x[i] + (A == 4) + 10 * (A == 3);\n"
                             "    return 5 - A;\n"
                             "}\n";

static int64_t failing_at; /* the value of A, or for the reference the number of its call */
static int64_t reference_calls;
static uint64_t input_sums[2];

static void describe(const char *values) {
    OK(tfk_problem_add_parameter(problem, "A", values, &err));
    OK(tfk_problem_set(problem, "version", "1", &err));
    add_ints("factor", TFK_ROLE_SCALAR, "3");
    add_ints("x", TFK_ROLE_INPUT, "64");
    add_ints("y", TFK_ROLE_OUTPUT, "64");
    failing_at = reference_calls = 0;
}

static void describe_with_source(const char *values) {
    describe(values);
    OK(tfk_kernel_set(add_kernel("triple", source, NULL), "returns", "double", &err));
}

/* Whatever status a callback fails with, it is not taken for the candidate's fault. */
static tfk_status fail_if_due(int64_t now, tfk_error *why) {
    return now == failing_at ? tfk_fail(why, TFK_INVALID, "out of patience") : TFK_OK;
}

static tfk_status fail_for(const tfk_config *config, tfk_error *why) {
    return fail_if_due(tfk_config_int(config, "A", -1), why);
}

static void require_failure_keeps(int64_t at, const char *words, size_t trials) {
    failing_at = at;
    FAILS(tune(), TFK_CALLBACK, words);
    REQUIRE(strstr(err.message, "out of patience"), "%s", err.message);
    assert_null(result);
    failing_at = 0;
    OK(tune());
    assert_int_equal(reused_trials, trials);
    assert_int_equal(new_trials, 4 - trials);
}

static tfk_status multiply(void *user, void *const *arguments, const size_t *sizes, size_t count,
                           tfk_error *why) {
    (void)user;
    assert_true(count == 3 && sizes[0] == 4 && sizes[1] == 4 * COUNT && sizes[2] == 4 * COUNT);
    int32_t *factor = arguments[0], *x = arguments[1], *y = arguments[2];
    uint64_t *sum = &input_sums[reference_calls > 0];
    *sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        y[i] += *factor * x[i];
        *sum = *sum * 101 + (uint64_t)x[i];
        x[i] = -1; /* only a copy */
    }
    return fail_if_due(++reference_calls, why);
}

static void a_reference_overrules_the_default_and_sees_fresh_inputs(void **state) {
    (void)state;
    describe_with_source("[4, 3, 2, 1]");
    OK(tfk_problem_set(problem, "default", "A=4", &err));
    OK(tfk_problem_set_reference(problem, multiply, NULL, &err));
    OK(tune());
    require_outcomes("wrong wrong correct correct");
    assert_int_equal(winning("A"), 2);
    assert_true(reference_calls > 1 && input_sums[0] != input_sums[1]);
}

static void a_failing_reference_loses_no_trial(void **state) {
    (void)state;
    describe_with_source("[1, 2, 3, 4]");
    OK(tfk_problem_set_reference(problem, multiply, NULL, &err));
    failing_at = 1;
    FAILS(tune(), TFK_CALLBACK, "the reference failed");
    reference_calls = 0;
    require_failure_keeps(2, "the reference failed", 4);
}

static tfk_status within_one(void *user, const tfk_config *config, const void *const *got,
                             const void *const *expected, const size_t *sizes, size_t count,
                             bool *correct, tfk_error *why) {
    (void)user;
    assert_true(count == 3 && !got[0] && !got[1] && !expected[1] && sizes[2] == 4 * COUNT);
    const int32_t *ours = got[2], *theirs = expected[2];
    *correct = true;
    for (size_t i = 0; i < COUNT; i++) *correct &= abs(ours[i] - theirs[i]) <= 1;
    return fail_for(config, why);
}

static void a_comparison_replaces_the_tolerances(void **state) {
    (void)state;
    describe_with_source("[1, 2, 3, 4]");
    OK(tfk_problem_set_comparison(problem, within_one, NULL, &err));
    require_failure_keeps(3, "the comparison failed", 2);
    require_outcomes("correct correct wrong correct");
    assert_int_equal(winning("A"), 4);
}

static void a_comparison_is_given_the_references_outputs(void **state) {
    (void)state;
    describe_with_source("[3, 4]");
    OK(tfk_problem_set(problem, "default", "A=3", &err));
    OK(tfk_problem_set_reference(problem, multiply, NULL, &err));
    OK(tfk_problem_set_comparison(problem, within_one, NULL, &err));
    OK(tune());
    require_outcomes("wrong correct");
    assert_int_equal(winning("A"), 4);
}

typedef struct meter {
    tfk_moment failing_moment;
    bool running;
    double last_ms;
} meter;

static tfk_status observe(void *user, tfk_moment moment, const tfk_config *config,
                          tfk_figures *figures, tfk_error *why) {
    meter *self = user;
    assert_true(self->running == (moment == TFK_MOMENT_AFTER_SAMPLE));
    self->running = false;
    if (moment == self->failing_moment && fail_for(config, why)) return TFK_INVALID;
    self->running = moment == TFK_MOMENT_BEFORE_SAMPLE;
    if (moment == TFK_MOMENT_AFTER_SAMPLE) self->last_ms = tfk_figures_get(figures, "sample_ms");
    if (moment != TFK_MOMENT_TRIAL_END) return TFK_OK;
    return tfk_figures_set(figures, "charge", 100 / self->last_ms, why);
}

static void an_observers_figure_can_be_the_objective(void **state) {
    (void)state;
    describe_with_source("[2, 1, 0]");
    meter self = {0};
    OK(tfk_problem_set_observer(problem, observe, &self, &err));
    failing_at = -1;
    OK(tfk_tuner_set(tuner, "objective", "charge", &err));
    OK(tune());
    assert_int_equal(winning("A"), 0);
    assert_true(tfk_trial_objective(tfk_result_best(result)) == 20);
}

static void a_failing_observer_loses_no_trial(void **state) {
    (void)state;
    describe_with_source("[1, 2, -2, -3]");
    for (tfk_moment moment = 0; moment <= TFK_MOMENT_TRIAL_END; moment++) {
        meter self = {.failing_moment = moment};
        OK(tfk_problem_set(problem, "version", (char[]){(char)('a' + moment), 0}, &err));
        OK(tfk_problem_set_observer(problem, observe, &self, &err));
        require_failure_keeps(-3, "the observer failed", 3);
    }
}

static tfk_status generate(void *text, const tfk_config *config, const char **out, tfk_error *why) {
    int a = (int)tfk_config_int(config, "A", 0);
    snprintf(text, 256,
             "double triple(int factor, const int *x, int *y) {\n"
             "    for (int i = 0; i < 64; i++) y[i] = %s;\n"
             "    return %d;\n"
             "}\n",
             (const char *[]){"", "factor * x[i]", "x[i] + x[i] + x[i]", "x[i]", "not C"}[a],
             5 - a);
    *out = text;
    return fail_for(config, why);
}

static void a_generator_writes_each_source(void **state) {
    (void)state;
    char text[256];
    describe("[1, 2, 3, 4]");
    tfk_kernel *kernel = add_kernel("triple", NULL, NULL);
    OK(tfk_kernel_set(kernel, "language", "C", &err));
    OK(tfk_kernel_set(kernel, "returns", "double", &err));
    OK(tfk_kernel_set_generator(kernel, generate, text, &err));
    require_failure_keeps(3, "generator", 2);
    require_outcomes("correct correct wrong compile");
    assert_int_equal(winning("A"), 2);
}

static tfk_status launch_once(void *user, const tfk_config *config, tfk_launch *launch,
                              tfk_error *why) {
    (void)user;
    tfk_status status = tfk_launch_kernel(launch, "triple", NULL, NULL, why);
    return status ? status : fail_for(config, why);
}

static void a_failing_launcher_loses_no_trial(void **state) {
    (void)state;
    describe_with_source("[1, 2, 3, 4]");
    OK(tfk_problem_set_launcher(problem, launch_once, NULL, &err));
    require_failure_keeps(3, "the launcher failed", 2);
    require_outcomes("correct correct wrong wrong");
}

/* Fails once: when the first configuration, long finished, is timed again to watch for drift. */
static tfk_status launch_slowly(void *stage, const tfk_config *config, tfk_launch *launch,
                                tfk_error *why) {
    int *reached = stage;
    int64_t a = tfk_config_int(config, "A", 0);
    if (a == 2 && *reached == 0) {
        *reached = 1;
        nanosleep(&(struct timespec){.tv_sec = 3, .tv_nsec = 100000000}, NULL);
    } else if (a == 1 && *reached == 1) {
        *reached = 2;
        return tfk_fail(why, TFK_INVALID, "out of patience");
    }
    return tfk_launch_kernel(launch, "triple", NULL, NULL, why);
}

static void a_launcher_that_fails_between_trials_ends_the_run(void **state) {
    (void)state;
    int stage = 0;
    describe_with_source("[1, 2]");
    OK(tfk_problem_set_launcher(problem, launch_slowly, &stage, &err));
    FAILS(tune(), TFK_CALLBACK, "out of patience");
    OK(tune());
    assert_int_equal(reused_trials, 2);
}

static tfk_status is_even(void *user, const tfk_config *inputs, tfk_value *out, tfk_error *why) {
    (void)user;
    *out = (tfk_value){TFK_VALUE_BOOL, .as.integer = tfk_config_int(inputs, "A", 1) % 2 == 0};
    return fail_for(inputs, why);
}

static void a_constraint_function_prunes_the_run(void **state) {
    (void)state;
    describe_with_source("[1, 2, 3, 4]");
    OK(tfk_problem_add_constraint_function(problem, "A", is_even, NULL, &err));
    failing_at = 3;
    FAILS(tune(), TFK_CALLBACK, "out of patience");
    failing_at = 0;
    OK(tune());
    require_outcomes("correct wrong");
    assert_int_equal(winning("A"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN("C", a_reference_overrules_the_default_and_sees_fresh_inputs),
        IN("C", a_failing_reference_loses_no_trial),
        IN("C", a_comparison_replaces_the_tolerances),
        IN("C", a_comparison_is_given_the_references_outputs),
        IN("C", an_observers_figure_can_be_the_objective),
        IN("C", a_failing_observer_loses_no_trial),
        IN("C", a_generator_writes_each_source),
        IN("C", a_failing_launcher_loses_no_trial),
        IN("C", a_launcher_that_fails_between_trials_ends_the_run),
        IN("C", a_constraint_function_prunes_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
