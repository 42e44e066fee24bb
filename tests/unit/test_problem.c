/* Describing a problem: misuse, the caller's functions, defaults and the settings of a run. */
#include "problem_support.h"

#define HOST "`KernelName`: `f`, `Language`: `C`, `KernelSource`: `x`"

static void a_misused_call_changes_nothing(void **state) {
    (void)state;
    tfk_argument *input = NULL;
    OK(tfk_problem_add_parameter(problem, "A", "[1, 2]", &err));
    OK(tfk_problem_add_argument(problem, "x", TFK_ROLE_INPUT, "float", "4", &input, &err));
    tfk_kernel *kernel = add_c_kernel("A");
    OK(tfk_kernel_set(kernel, "options", "-O1", &err));
    OK(tfk_kernel_set(kernel, "global_size", "A", &err));
    OK(instantiate(NULL));
    tfk_hash before = tfk_instance_hash(instance);

    FAILS(tfk_problem_add_parameter(NULL, "B", "[1]", &err), TFK_INVALID, "problem is NULL");
    FAILS(tfk_problem_add_parameter(problem, "A", "[3]", &err), TFK_INVALID, "duplicate");
    FAILS(tfk_problem_add_parameter(problem, "B", "[1,", &err), TFK_INVALID, "parameter B");
    FAILS(tfk_problem_add_parameter_values(problem, "B", (tfk_value[]){tfk_float(NAN)}, 1, &err),
          TFK_INVALID, "finite");
    FAILS(tfk_problem_add_constraint(problem, "A > B", &err), TFK_INVALID, "unknown name 'B'");
    FAILS(tfk_problem_define(problem, "A", "1", &err), TFK_INVALID, "duplicate");
    FAILS(tfk_problem_set(problem, "nmae", "x", &err), TFK_INVALID, "the options are: name");
    FAILS(tfk_problem_set(problem, "default", "A=2,B=1", &err), TFK_INVALID, "no parameter");
    FAILS(tfk_problem_set(problem, "size", "8; big", &err), TFK_INVALID, "big");
    FAILS(tfk_kernel_set(kernel, "options", "-O2 'open", &err), TFK_INVALID, "quote");
    FAILS(tfk_kernel_set(kernel, "global_size", "1, B", &err), TFK_INVALID, "unknown name");
    FAILS(tfk_kernel_set(kernel, "global_size", "1, 1, 1, 1", &err), TFK_INVALID, "at most 3");
    FAILS(tfk_kernel_set(kernel, "grid_size", "1", &err), TFK_INVALID, "not both");
    FAILS(tfk_kernel_set(kernel, "cost_pattern", "[0-9]+", &err), TFK_INVALID, "group");
    FAILS(tfk_problem_add_argument(problem, "x", TFK_ROLE_INPUT, "float", "4", NULL, &err),
          TFK_INVALID, "taken");
    FAILS(tfk_problem_add_argument(problem, "y", (tfk_role)9, "float", "4", NULL, &err),
          TFK_INVALID, "tfk_role");
    FAILS(tfk_argument_set(input, "generator", "j", &err), TFK_INVALID, "unknown name 'j'");
    FAILS(tfk_argument_set_data(input, "odd", 3, &err), TFK_INVALID, "3 bytes");
    FAILS(tfk_argument_set_expected(input, "four", 4, &err), TFK_INVALID, "not an output");
    FAILS(tfk_argument_attach(input, &before, &err), TFK_INVALID, "tfk_problem_attach");

    OK(instantiate(NULL));
    assert_true(tfk_hash_equal(before, tfk_instance_hash(instance)));
    assert_int_equal(tfk_space_count(tfk_instance_space(instance)), 2);
    assert_false(tfk_instance_default(instance, point));
}

static tfk_status is_even(void *calls, const tfk_config *inputs, tfk_value *out, tfk_error *error) {
    ++*(int *)calls;
    if (tfk_config_count(inputs) != 1) return tfk_fail(error, TFK_INVALID, "too many inputs");
    *out = tfk_bool(tfk_config_value(inputs, 0)->as.integer % 2 == 0);
    return TFK_OK;
}

static void functions_see_only_their_inputs(void **state) {
    (void)state;
    int calls = 0, flag = 0;
    OK(tfk_problem_add_parameter(problem, "A", "range(10)", &err));
    OK(tfk_problem_add_parameter(problem, "B", "range(1000)", &err));
    OK(tfk_problem_add_constraint_function(problem, "A", is_even, &calls, &err));
    add_c_kernel("x");
    OK(instantiate(NULL));
    assert_int_equal(tfk_space_count(tfk_instance_space(instance)), 5000);
    assert_true(calls <= 30);
    tfk_hash first = tfk_instance_hash(instance);
    OK(instantiate(NULL));
    assert_true(tfk_hash_equal(first, tfk_instance_hash(instance)));
    tfk_instance_destroy(instance);
    instance = NULL;

    OK(tfk_problem_define(problem, "SUM", "A + B", &err));
    OK(tfk_problem_define_function(problem, "EVEN", "SUM", is_even, &calls, &err));
    OK(tfk_problem_add_argument(problem, "flag", TFK_ROLE_SCALAR, "int", "EVEN + 10", NULL, &err));
    OK(instantiate(NULL));
    OK(tfk_instance_scalar(instance, 0, (tfk_index[]){2, 4}, &flag, &err));
    assert_int_equal(flag, 11);
    OK(tfk_problem_add_constraint_function(problem, NULL, is_even, &calls, &err));
    FAILS(instantiate(NULL), TFK_CALLBACK, "too many inputs");
}

static void definitions_cannot_multiply_work_without_bound(void **state) {
    (void)state;
    OK(tfk_problem_define(problem, "d0", "1", &err));
    OK(tfk_problem_define(problem, "d1", "1", &err));
    tfk_status status = TFK_OK;
    for (int i = 2; !status && i < 60; i++) {
        char name[16], sum[40];
        snprintf(name, sizeof name, "d%d", i);
        snprintf(sum, sizeof sum, "d%d + d%d", i - 1, i - 2);
        status = tfk_problem_define(problem, name, sum, &err);
    }
    FAILS(status, TFK_INVALID, "expands to more than");
}

static void an_unusable_default_gives_way_to_a_valid_point(void **state) {
    (void)state;
    load("{`Name`: `A`, `Values`: [1, 2, 3], `Default`: [3]}, {`Name`: `B`, `Values`: [1, 2], "
         "`Default`: `2`},"
         "{`Name`: `C`, `Values`: [7], `Default`: 0}",
         HOST, "");
    OK(instantiate(NULL));
    assert_true(tfk_instance_default(instance, point) && point[0] == 2 && point[1] == 1);
    OK(tfk_problem_add_constraint(problem, "B < 2", &err));
    OK(instantiate(NULL));
    assert_true(!tfk_instance_default(instance, point) && point[0] == 2 && point[1] == 0);
}

static void the_file_sets_up_the_run(void **state) {
    (void)state;
    load("{`Name`: `A`, `Type`: `float`, `Values`: `[4]`}",
         HOST
         ", `ProblemSizes`: [[8, `1 << 4`], 1e3], `CheckSizes`: [7], `Device`: {`DeviceId`: 1}",
         ", `Search`: {`Name`: `MCMC`, `Attributes`: [{`Name`: `batchSize`, `Value`: 10}]},"
         "`Budget`: [{`Type`: `TuningDuration`, `BudgetValue`: 2}, {`Type`: `ConfigurationCount`, "
         "`BudgetValue`: 9}],"
         "`General`: {`Metrics`: {`rate`: `A * ProblemSize[1] / time_s`, `rate/W`: `rate / "
         "power_w`, `bad`: `1 / 0`},"
         " `Objective`: `rate/W`, `Minimize`: false, `SecondObjective`: `time`}");
    assert_true(problem->sizes.count == 2 && problem->sizes.items[1].along[0] == 1000);
    assert_true(problem->check_sizes.count == 1 && problem->max_trials == 9 &&
                problem->max_time_ms == 2000);
    assert_true(problem->maximize && problem->needs_energy && !problem->second_maximize);
    assert_string_equal(problem->second_objective, "time_ms");
    assert_string_equal(problem->search_options.items[0], "batchSize=10");
    assert_string_equal(problem->device, "1");
    assert_int_equal(problem->parameters[0].values.items[0].kind, TFK_VALUE_FLOAT);

    OK(instantiate(NULL));
    tfk_trial *trial = tfk_trial_create();
    REQUIRE(trial, "out of memory");
    trial->time_ms = 500;
    OK(tfk_figures_set(&trial->figures, "power_w", 4, &err));
    OK(tfk_instance_add_metrics(instance, (tfk_index[]){0}, trial, &err));
    assert_true(tfk_figures_get(&trial->figures, "rate/W") == 32);
    assert_true(isnan(tfk_figures_get(&trial->figures, "bad")));
    tfk_trial_destroy(trial);
}

static void faults_outside_the_space_wait_until_the_run(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"`KernelName`: `f`, `KernelFile`: `none.c`", "", "KernelFile none.c"},
        {"`KernelNmae`: `f`", "", "rename 'KernelNmae'"},
        {"`KernelName`: `f`, `Language`: `Hypertuner`", "", "Language"},
        {"`KernelName`: `f`, `KernelFile`: `k.cl`, `GlobalSize`: [1]", "", "needs a LocalSize"},
        {"`KernelName`: `f`, `KernelFile`: `k.cl`, `LocalSize`: [`Q`]", "",
         "LocalSize: unknown name 'Q'"},
        {HOST ", `ArgumentNames`: [`y`]", "", "takes 'y'"},
        {HOST ", `ReferenceArguments`: [{`TargetName`: `y`}]", "", "TargetName is 'y'"},
        {HOST, ", `Budget`: {`Type`: `ConfigurationFraction`, `BudgetValue`: 2}", "at most 1"},
        {HOST, ", `General`: {`Metrics`: {`m`: `1 / tmie_ms`}}", "m names 'tmie_ms'"},
    };
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        load("{`Name`: `A`, `Values`: [1]}", cases[i][0], cases[i][1]);
        FAILS(instantiate(NULL), TFK_INVALID, cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_misused_call_changes_nothing),
        IN_FOLDER(functions_see_only_their_inputs),
        IN_FOLDER(definitions_cannot_multiply_work_without_bound),
        IN_FOLDER(an_unusable_default_gives_way_to_a_valid_point),
        IN_FOLDER(the_file_sets_up_the_run),
        IN_FOLDER(faults_outside_the_space_wait_until_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
