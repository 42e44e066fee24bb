/* A launcher drives a candidate: loops, swaps, reads and writes, with isolation intact. */
#include "tuning_support.h"

enum { COUNT = 250 };
enum { SOUND, MISCOUNTS, CRASHES, HANGS, NEVER_SETTLES, ALSO_SOUND };

/* Halves numbers until all are below 8, noting each one's last round. The fault is an argument, so
 * that one build serves every candidate. */
static const char source[] =
    "KERNEL void count(int n, GLOBAL const int *values, GLOBAL int *left) {\n"
    "    EACH(only, 1) for (int i = 0; i < n; i++) *left += values[i] >= 8;\n"
    "}\n"
    "KERNEL void halve(int n, int fault, int turn, GLOBAL volatile int *values, GLOBAL int *next,\n"
    "                  GLOBAL int *turns) {\n"
    "    EACH(i, n) {\n"
    "        next[i] = values[i] >= 8 && fault != 4 ? values[i] / 2 : values[i];\n"
    "        if (values[i] >= 8) turns[i] = turn + (fault == 1);\n"
    "        if (fault == 2) next[(long)n << 36] = 0;\n"
    "        while (fault == 3 && values[i] >= 0) continue;\n"
    "    }\n"
    "}\n";

static int32_t settled[COUNT], last_turns[COUNT];
static size_t interruptions;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        tfk_status status = (call);                                                                \
        interruptions += status == TFK_INTERRUPTED;                                                \
        if (status) return status;                                                                 \
    } while (0)

/* The first turn relies on the scalar's declared value, which each run must start from again. */
static tfk_status settle(void *user, const tfk_config *config, tfk_launch *launch, tfk_error *why) {
    (void)user, (void)config;
    for (int32_t turn = 1;; turn++) {
        int32_t left = 0;
        TRY(tfk_launch_write(launch, "left", 0, &left, sizeof left, why));
        TRY(tfk_launch_kernel(launch, "count", NULL, NULL, why));
        TRY(tfk_launch_read(launch, "left", 0, &left, sizeof left, why));
        /* In the last turn the launch is empty, as one sized by data can be. */
        const size_t blocks[] = {left ? (COUNT + 15) / 16 : 0, 1, 1}, threads[] = {16, 1, 1};
        if (turn > 1) TRY(tfk_launch_write(launch, "turn", 0, &turn, sizeof turn, why));
        TRY(tfk_launch_kernel(launch, "halve", blocks, threads, why));
        if (!left) return TFK_OK;
        TRY(tfk_launch_swap(launch, "values", "next", why));
    }
}

static void describe(const char *faults, tfk_launcher launcher) {
    need_device();
    int32_t values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        last_turns[i] = 0;
        for (settled[i] = values[i] = i; settled[i] >= 8; settled[i] /= 2) last_turns[i]++;
    }
    OK(tfk_problem_add_parameter(problem, "FAULT", faults, &err));
    add_ints("n", TFK_ROLE_SCALAR, "250");
    add_ints("fault", TFK_ROLE_SCALAR, "FAULT");
    add_ints("turn", TFK_ROLE_SCALAR, "1");
    tfk_argument *numbers = add_ints("values", TFK_ROLE_IN_OUT, "250");
    OK(tfk_argument_set_data(numbers, values, sizeof values, &err));
    OK(tfk_argument_set_expected(numbers, settled, sizeof settled, &err));
    add_ints("next", TFK_ROLE_SCRATCH, "250");
    tfk_argument *turns = add_ints("turns", TFK_ROLE_OUTPUT, "250");
    OK(tfk_argument_set_expected(turns, last_turns, sizeof last_turns, &err));
    add_ints("left", TFK_ROLE_SCRATCH, "1");
    add_ints("input", TFK_ROLE_INPUT, "250");
    OK(tfk_kernel_set(add_kernel("count", source, "1"), "arguments", "n, values, left", &err));
    OK(tfk_kernel_set(add_kernel("halve", NULL, "1"), "arguments",
                      "n, fault, turn, values, next, turns", &err));
    OK(tfk_problem_set_launcher(problem, launcher, NULL, &err));
    interruptions = 0;
}

static void a_launcher_loops_until_the_data_is_done(void **state) {
    (void)state;
    describe("[0, 1, 2, 5]", settle);
    OK(tune());
    require_outcomes("correct wrong crash correct");
    assert_true(winning("FAULT") == SOUND || winning("FAULT") == ALSO_SOUND);
    assert_true(interruptions > 0);
}

static void a_hang_or_an_endless_loop_costs_one_trial(void **state) {
    (void)state;
    describe("[0, 3, 4, 5]", settle);
    OK(tfk_tuner_set(tuner, "timeout", "1s", &err));
    OK(tfk_tuner_set(tuner, "finals", "false", &err));
    OK(tune());
    require_outcomes("correct timeout timeout correct");
    assert_int_equal(interruptions, 2);
}

static tfk_status settle_carelessly(void *user, const tfk_config *config, tfk_launch *launch,
                                    tfk_error *why) {
    if (settle(user, config, launch, why) == TFK_OK) return TFK_OK;
    assert_int_equal(tfk_launch_kernel(launch, "count", NULL, NULL, why), TFK_INTERRUPTED);
    return TFK_OK;
}

static void a_crash_counts_even_if_the_launcher_hides_it(void **state) {
    (void)state;
    describe("[2, 0]", settle_carelessly);
    OK(tune());
    require_outcomes("correct crash");
}

static tfk_status ask_too_much(void *user, const tfk_config *config, tfk_launch *launch,
                               tfk_error *why) {
    if (tfk_config_int(config, "FAULT", 0) == MISCOUNTS)
        TRY(tfk_launch_kernel(launch, "count", NULL, (size_t[]){1 << 20, 1, 1}, why));
    return settle(user, config, launch, why);
}

static void a_refused_launch_costs_one_trial(void **state) {
    (void)state;
    describe("[0, 1, 5]", ask_too_much);
    OK(tfk_tuner_set(tuner, "finals", "false", &err));
    OK(tune());
    require_outcomes("correct launch correct");
}

static void executing_gives_what_the_swaps_left(void **state) {
    (void)state;
    describe("[0]", settle);
    int32_t values[COUNT], turns[COUNT];
    execute("FAULT=0", (void *[8]){[3] = values, [5] = turns});
    assert_memory_equal(values, settled, sizeof values);
    assert_memory_equal(turns, last_turns, sizeof turns);
}

static tfk_status misuse(void *user, const tfk_config *config, tfk_launch *launch, tfk_error *why) {
    int32_t two[2] = {-1, -1};
    FAILS(tfk_launch_kernel(launch, "third", NULL, NULL, &err), TFK_INVALID, "no kernel 'third'");
    FAILS(tfk_launch_kernel(launch, NULL, NULL, NULL, &err), TFK_INVALID, "needs");
    FAILS(tfk_launch_kernel(NULL, "count", NULL, NULL, &err), TFK_INVALID, "needs");
    FAILS(tfk_launch_kernel(launch, "count", NULL, (size_t[]){16, 0, 0}, &err), TFK_INVALID,
          "at least 1");
    FAILS(tfk_launch_swap(launch, "values", "other", &err), TFK_INVALID, "no argument 'other'");
    FAILS(tfk_launch_swap(launch, "values", "left", &err), TFK_INVALID, "equal size");
    FAILS(tfk_launch_swap(launch, "values", "input", &err), TFK_INVALID, "writable");
    FAILS(tfk_launch_swap(launch, "n", "turn", &err), TFK_INVALID, "buffers");
    FAILS(tfk_launch_read(launch, "n", 0, two, 4, &err), TFK_INVALID, "n cannot be read");
    FAILS(tfk_launch_read(launch, "left", 0, two, 8, &err), TFK_INVALID, "outside left");
    FAILS(tfk_launch_read(launch, "left", SIZE_MAX, two, 4, &err), TFK_INVALID, "outside left");
    FAILS(tfk_launch_read(launch, "left", 0, NULL, 4, &err), TFK_INVALID, "needs");
    FAILS(tfk_launch_write(launch, "input", 0, two, 4, &err), TFK_INVALID, "cannot be written");
    FAILS(tfk_launch_write(launch, "n", 0, two, 8, &err), TFK_INVALID, "outside n");
    FAILS(tfk_launch_write(launch, "values", 996, two, 8, &err), TFK_INVALID, "outside values");
    assert_int_equal(tfk_launch_swap(launch, "values", "left", NULL), TFK_INVALID);
    assert_true(two[0] == -1 && two[1] == -1);
    OK(tfk_launch_read(launch, "values", 7 * sizeof *two, two, sizeof two, &err));
    assert_true(two[0] == 7 && two[1] == 8);
    return settle(user, config, launch, why);
}

static void a_misused_call_is_named_and_changes_nothing(void **state) {
    (void)state;
    describe("[0]", misuse);
    OK(tfk_tuner_set(tuner, "finals", "false", &err));
    OK(tune());
    require_outcomes("correct");
}

static tfk_status launch_often(void *user, const tfk_config *config, tfk_launch *launch,
                               tfk_error *why) {
    (void)user;
    for (int64_t i = 0; i < tfk_config_int(config, "LAUNCHES", 0); i++)
        TRY(tfk_launch_kernel(launch, "tick", NULL, NULL, why));
    return TFK_OK;
}

static void the_time_is_the_sum_of_the_kernels(void **state) {
    (void)state;
    OK(tfk_problem_add_parameter(problem, "LAUNCHES", "[3, 2]", &err));
    tfk_kernel *kernel = add_kernel("tick", "double tick(int *y) { *y = 1; return 1.5; }", "1");
    OK(tfk_kernel_set(kernel, "returns", "double", &err));
    add_ints("y", TFK_ROLE_OUTPUT, "1");
    OK(tfk_problem_set_launcher(problem, launch_often, NULL, &err));
    OK(tune());
    assert_true(tfk_trial_time_ms(tfk_result_trial(result, 0)) == 4.5);
    assert_true(winning("LAUNCHES") == 2 && tfk_trial_time_ms(tfk_result_best(result)) == 3);
}

int main(int count, char **words) {
    const struct CMUnitTest tests[] = {
        IN("C", a_launcher_loops_until_the_data_is_done),
        IN("OpenCL", a_launcher_loops_until_the_data_is_done),
        IN("CUDA", a_launcher_loops_until_the_data_is_done),
        IN("C", a_hang_or_an_endless_loop_costs_one_trial),
        IN("CUDA", a_hang_or_an_endless_loop_costs_one_trial),
        IN("C", a_crash_counts_even_if_the_launcher_hides_it),
        IN("OpenCL", a_refused_launch_costs_one_trial),
        IN("CUDA", a_refused_launch_costs_one_trial),
        IN("C", executing_gives_what_the_swaps_left),
        IN("C", a_misused_call_is_named_and_changes_nothing),
        IN("C", the_time_is_the_sum_of_the_kernels),
    };
    if (count > 1) cmocka_set_test_filter(words[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
