/* The default searcher and its model. */
#include "search/model/gp.h"
#include "search/model/merit.h"
#include "search_support.h"

static void the_process_matches_the_closed_form_for_two_points(void **state) {
    (void)state;
    static tfk_gp gp = {.channels = 1, .usual = {2, 0.1F}};
    static tfk_gp_block block;
    tfk_gp_reset(&gp);
    tfk_gp_block_set(&gp, &block, 3, (float[]){0.25F});
    tfk_gp_add(&gp, (float[]){0});
    tfk_gp_predict(&gp, &block); /* so that the second row is an update */
    tfk_gp_add(&gp, (float[]){1});
    tfk_gp_set_targets(&gp, (float[]){1, -2});
    tfk_gp_predict(&gp, &block);

    double own = 2.1, across = 1 + pow(1.25, -8), det = own * own - across * across;
    double near = 1 + pow(1 + 0.5 / 8, -8), far = 1 + pow(1 + 1.5 / 8, -8);
    double first = (own * near - across * far) / det, second = (own * far - across * near) / det;
    assert_float_equal(block.mean[3], first - 2 * second, 1e-5);
    assert_float_equal(block.variance[3], 2 - first * near - second * far, 1e-5);
    float coefficients[2];
    tfk_gp_coefficients(&gp, coefficients);
    tfk_gp_predict_means(&gp, coefficients, &block);
    assert_float_equal(block.mean[3], first - 2 * second, 1e-5);
}

static void fitting_finds_the_channel_that_matters(void **state) {
    (void)state;
    static tfk_gp gp = {.channels = 2, .usual = {0.3F, 0.3F, 0.01F}};
    tfk_random random = tfk_random_seeded(1);
    const float *inputs[50];
    float targets[50];
    for (size_t i = 0; i < 50; i++) {
        for (size_t f = 0; f < 2; f++) gp.inputs[i][f] = (float)tfk_random_unit(&random);
        inputs[i] = gp.inputs[i];
        targets[i] = sinf(9 * inputs[i][1]);
    }
    tfk_gp_reset(&gp);
    OK(tfk_gp_fit(&gp, inputs, targets, 50, 12, &err));
    assert_true(gp.weights[1] > 10 * gp.weights[0]);
}

static void merits_keep_the_order_of_costs_of_any_sign(void **state) {
    (void)state;
    const double lists[][3] = {
        {1, 2, 90}, {-9, -4, -1}, {-1, 0, 3}, {0, 1, 2}, {1000, 1000.1, 1000.2}};
    for (size_t i = 0; i < TFK_COUNT(lists); i++) {
        const double *costs = lists[i];
        tfk_merit_scale scale = tfk_merit_scale_of(costs, 3);
        double middle = tfk_merit(&scale, costs[1]);
        assert_true(tfk_merit(&scale, costs[0]) == 1 && middle < 0.8);
        assert_true(tfk_merit(&scale, costs[2]) < middle && tfk_merit(&scale, NAN) < middle);
        assert_true(fabs(tfk_merit_cost(&scale, middle) - costs[1]) < 1e-9);
    }
}

static double maximised(const tfk_index *point) {
    return -100 / bowl(point);
}

static double around_zero(const tfk_index *point) {
    return bowl(point) - 1.5;
}

static double nearly_flat(const tfk_index *point) {
    return 1000 + bowl(point);
}

static void it_finds_one_point_in_thousands_on_any_scale(void **state) {
    (void)state;
    const objective costs[] = {bowl, maximised, around_zero, nearly_flat};
    drive run = {.context = {.space = grid(3, 16, NULL), .max_trials = 70}};
    for (size_t i = 0; i < TFK_COUNT(costs); i++) {
        run.cost = costs[i];
        drive_named(&run, "auto");
        REQUIRE(best_cost(&run) == run.cost((tfk_index[]){2, 10, 6}), "objective %zu", i);
    }
    drive_clear(&run);
}

static double mostly_failing(const tfk_index *point) {
    return point[0] > 4 || point[1] < 8 ? NAN : bowl(point);
}

static void it_learns_where_trials_fail(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(3, 16, NULL), .max_trials = 70, .window = 4},
                 .cost = mostly_failing};
    drive_named(&run, "auto");
    assert_in_range(run.told.correct, 30, 70); /* chance gives 11 */
    assert_true(best_cost(&run) == 1);
    drive_clear(&run);
}

static double of_every_kind(const tfk_index *point) {
    return bowl(point) * (point[3] == 2 ? 1 : 1.5) * (point[4] ? 1 : 1.3);
}

static void it_handles_floats_strings_and_booleans(void **state) {
    (void)state;
    tfk_value lists[5][12] = {[3] = {tfk_string("a"), tfk_string("b"), tfk_string("c"), tfk_int(7)},
                              [4] = {tfk_bool(false), tfk_bool(true)}};
    for (int i = 0; i < 12; i++) {
        lists[0][i] = tfk_float(pow(10, i - 6));
        lists[1][i] = tfk_float(i / 4.0 - 1);
        lists[2][i] = tfk_int(i);
    }
    tfk_space *space;
    OK(tfk_space_create(&space, &err));
    for (size_t p = 0; p < 5; p++) {
        size_t count = p < 3 ? 12 : p == 3 ? 4 : 2;
        OK(tfk_space_add_parameter(space, (char[]){(char)('A' + p), 0}, lists[p], count, &err));
    }
    OK(tfk_space_build(space, &err));
    drive run = {.context = {.space = space, .max_trials = 90}, .cost = of_every_kind};
    drive_named(&run, "auto");
    assert_true(best_cost(&run) == 1);
    drive_clear(&run);
}

static void without_a_budget_it_stops_and_says_why(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(3, 16, NULL), .window = 8, .stop_when_done = true},
                 .options = {{"patience", "30"}},
                 .cost = bowl};
    drive_named(&run, "auto");
    assert_true(best_cost(&run) == 1);
    assert_in_range(run.told.count - run.told.best, 31, 160);
    assert_non_null(strstr(run.reason, "unlikely to pay"));
    run.cost = failing;
    drive_named(&run, "auto");
    assert_non_null(strstr(run.reason, "was correct"));
    drive_clear(&run);
}

static double level(const tfk_index *point) {
    (void)point;
    return 1;
}

static void its_patience_does_not_grow_with_the_trials_in_flight(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(3, 16, NULL), .stop_when_done = true},
                 .options = {{"patience", "40"}, {"tolerance", "1"}},
                 .cost = level};
    for (run.context.window = 1; run.context.window <= 32; run.context.window *= 32) {
        drive_named(&run, "auto");
        assert_int_equal(run.told.count, 41);
    }
    drive_clear(&run);
}

static void it_builds_on_a_long_resumed_run_in_a_space_too_large_to_list(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(12, 64, "A != B"), .window = 16, .max_trials = 3100},
                 .resumed = 3000,
                 .cost = bowl};
    drive_named(&run, "auto");
    assert_in_range(run.told.best, 3000, 3099);
    drive_clear(&run);
}

/* The bowl at the odd values of A and all of B and C, under another order of names, with a
 * parameter that the space lacks. */
static tfk_recording earlier_run(objective cost) {
    tfk_recording recording = {0};
    for (tfk_index i = 0; i < 8 * 16 * 16; i++) {
        tfk_index point[] = {i / 256 * 2, i / 16 % 16, i % 16};
        char text[64];
        snprintf(text, sizeof text, "OLD=1,C=%u,B=%u,A=%u", point[2] + 1, point[1] + 1,
                 point[0] + 1);
        tfk_trial *trial = tfk_trial_create();
        REQUIRE(trial, "out of memory");
        OK(tfk_config_parse(text, &trial->config, &err));
        trial->objective = 7 * cost(point);
        OK(tfk_recording_add(&recording, trial, &err));
    }
    return recording;
}

static double shifted(const tfk_index *point) {
    return bowl(point) + 0.15 * fabs(point[0] - 3.0);
}

static double reversed(const tfk_index *point) {
    return 1 / bowl(point);
}

static void a_prior_guides_it_to_values_that_the_prior_never_tried(void **state) {
    (void)state;
    tfk_recording prior = earlier_run(bowl);
    drive run = {.context = {.space = grid(3, 16, NULL),
                             .max_trials = 25,
                             .priors = &prior,
                             .prior_count = 1},
                 .cost = shifted};
    drive_named(&run, "auto");
    assert_true(bowl(tfk_results_point(&run.told, 0)) == 1);
    assert_int_equal(tfk_results_point(&run.told, run.told.best)[0], 3);
    assert_float_equal(best_cost(&run), 1.1, 1e-6);
    tfk_recording_clear(&prior);
    drive_clear(&run);
}

static void a_misleading_prior_is_overruled_and_a_maximised_one_understood(void **state) {
    (void)state;
    tfk_recording prior = earlier_run(reversed);
    drive run = {.context = {.space = grid(3, 16, NULL),
                             .max_trials = 70,
                             .priors = &prior,
                             .prior_count = 1},
                 .cost = bowl};
    drive_named(&run, "auto");
    assert_true(run.told.costs[0] > 3 && best_cost(&run) == 1);
    prior.run.maximize = true;
    run.context.max_trials = 1;
    drive_named(&run, "auto");
    assert_true(best_cost(&run) == 1);
    tfk_recording_clear(&prior);
    drive_clear(&run);
}

static double noise(const tfk_index *point) {
    return 1 + (double)(tfk_mix(point[0] * 256 + point[1] * 16 + point[2]) % 1000);
}

static void priors_of_noise_or_of_nothing_change_nothing(void **state) {
    (void)state;
    tfk_recording priors[] = {earlier_run(noise), earlier_run(failing), {.count = 0}};
    drive run = {.context = {.space = grid(3, 16, NULL), .max_trials = 12, .priors = priors},
                 .cost = bowl};
    drive_named(&run, "auto");
    uint64_t alone = fingerprint(&run);
    run.context.prior_count = TFK_COUNT(priors);
    drive_named(&run, "auto");
    assert_true(fingerprint(&run) == alone);
    for (size_t i = 0; i < TFK_COUNT(priors); i++) tfk_recording_clear(&priors[i]);
    drive_clear(&run);
}

/* Only A matters, and not smoothly. */
static double jagged(const tfk_index *point) {
    return 1 + (point[0] & 2) * 2 + noise(point) / 1e3;
}

static void a_jagged_prior_is_not_taken_for_noise(void **state) {
    (void)state;
    tfk_recording prior = earlier_run(jagged);
    drive run = {.context = {.space = grid(3, 16, NULL),
                             .max_trials = 1,
                             .priors = &prior,
                             .prior_count = 1},
                 .cost = jagged};
    drive_named(&run, "auto");
    assert_true(best_cost(&run) < 1.01);
    tfk_recording_clear(&prior);
    drive_clear(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_process_matches_the_closed_form_for_two_points),
        cmocka_unit_test(fitting_finds_the_channel_that_matters),
        cmocka_unit_test(merits_keep_the_order_of_costs_of_any_sign),
        cmocka_unit_test(it_finds_one_point_in_thousands_on_any_scale),
        cmocka_unit_test(it_learns_where_trials_fail),
        cmocka_unit_test(it_handles_floats_strings_and_booleans),
        cmocka_unit_test(without_a_budget_it_stops_and_says_why),
        cmocka_unit_test(its_patience_does_not_grow_with_the_trials_in_flight),
        cmocka_unit_test(it_builds_on_a_long_resumed_run_in_a_space_too_large_to_list),
        cmocka_unit_test(a_prior_guides_it_to_values_that_the_prior_never_tried),
        cmocka_unit_test(a_misleading_prior_is_overruled_and_a_maximised_one_understood),
        cmocka_unit_test(priors_of_noise_or_of_nothing_change_nothing),
        cmocka_unit_test(a_jagged_prior_is_not_taken_for_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
