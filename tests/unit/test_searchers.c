/* What every searcher promises, the classic ones' options, groups, and the user's own searcher. */
#include "search/custom.h"
#include "search/groups.h"
#include "search_support.h"

static const char *const names[] = {"auto",    "anneal",  "swarm",  "genetic",   "mcmc",
                                    "predict", "profile", "random", "exhaustive"};
enum { LEARNERS = 6, SEEDED = 8 }; /* how many of the first names are */

static void other_tools_names_are_known(void **state) {
    (void)state;
    const char *pairs[][2] = {
        {"Deterministic", "exhaustive"}, {"Random", "random"}, {"MCMC", "mcmc"},
        {"ProfileBased", "profile"},     {"pso", "swarm"},     {"bayes_opt", "auto"}};
    const tfk_searcher_ops *ops;
    for (size_t i = 0; i < TFK_COUNT(pairs); i++) {
        OK(tfk_searcher_find(pairs[i][0], &ops, &err));
        assert_string_equal(ops->name, pairs[i][1]);
    }
    FAILS(tfk_searcher_find("best", &ops, &err), TFK_INVALID, "anneal, auto, exhaustive");
}

static double constant(const tfk_index *point) {
    (void)point;
    return 0;
}

static double extreme(const tfk_index *point) {
    const double costs[] = {-1e300, 1e300, 0, 1e-300, NAN, -1};
    return costs[(point[0] + 2 * point[1] + point[2]) % TFK_COUNT(costs)];
}

static void every_searcher_covers_a_space_once_whatever_the_results(void **state) {
    (void)state;
    const objective costs[] = {bowl, failing, constant, extreme};
    for (size_t values = 1; values <= 4; values += 3) {
        drive run = {.context = {.space = grid(3, values, "A + B != 5"), .max_trials = 1000}};
        for (size_t i = 0; i < TFK_COUNT(names) * TFK_COUNT(costs) * 2; i++) {
            run.context.window = i % 2 ? 16 : 1;
            run.cost = costs[i / 2 % TFK_COUNT(costs)];
            drive_named(&run, names[i / 2 / TFK_COUNT(costs)]);
            assert_int_equal(run.told.count, values == 1 ? 1 : 48);
        }
        drive_clear(&run);
    }
}

static void a_seed_fixes_the_sequence(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(3, 12, NULL), .max_trials = 30, .window = 4},
                 .cost = bowl};
    for (size_t i = 0; i < SEEDED; i++) {
        uint64_t prints[3];
        for (size_t k = 0; k < 3; k++) {
            run.context.seed = k / 2;
            drive_named(&run, names[i]);
            prints[k] = fingerprint(&run);
        }
        REQUIRE(prints[0] == prints[1] && prints[1] != prints[2], "%s", names[i]);
    }
    drive_clear(&run);
}

static double mean_excess(drive *run, const char *name) {
    double sum = 0;
    for (run->context.seed = 0; run->context.seed < 4; run->context.seed++) {
        drive_named(run, name);
        sum += best_cost(run) - 1;
    }
    return sum / 4;
}

static void those_that_learn_beat_random_search(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(3, 20, NULL), .max_trials = 120}, .cost = bowl};
    double chance = mean_excess(&run, "random");
    for (size_t i = 1; i < LEARNERS; i++) {
        double excess = mean_excess(&run, names[i]);
        REQUIRE(excess < chance * 0.6, "%s: %g against %g", names[i], excess, chance);
    }
    drive_clear(&run);
}

static void every_option_changes_the_search(void **state) {
    (void)state;
    const char *cases[][3] = {
        {"anneal", "T", "5"},
        {"anneal", "T_min", "0.09"},
        {"anneal", "alpha", "1"},
        {"anneal", "maxiter", "60"},
        {"anneal", "restart", "2"},
        {"swarm", "popsize", "5"},
        {"swarm", "w", "0.9"},
        {"swarm", "c1", "4"},
        {"swarm", "c2", "0.2"},
        {"genetic", "popsize", "5"},
        {"genetic", "method", "single_point"},
        {"genetic", "method", "two_point"},
        {"genetic", "method", "disruptive_uniform"},
        {"genetic", "mutation_chance", "1"},
        {"genetic", "tournament", "5"},
        {"mcmc", "boot", "2"},
        {"mcmc", "differences", "3"},
        {"mcmc", "temperature", "3"},
        {"mcmc", "escape", "0.8"},
        {"predict", "model", "linear"},
        {"predict", "samples", "20"},
        {"auto", "opening", "20"},
    };
    drive run = {.context = {.space = grid(3, 12, NULL), .max_trials = 60}, .cost = bowl};
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        run.options[0][0] = NULL;
        drive_named(&run, cases[i][0]);
        uint64_t usual = fingerprint(&run);
        memcpy(run.options[0], &cases[i][1], sizeof run.options[0]);
        drive_named(&run, cases[i][0]);
        REQUIRE(fingerprint(&run) != usual, "%s ignores %s", cases[i][0], cases[i][1]);
    }
    drive_clear(&run);
}

static void options_can_end_a_search(void **state) {
    (void)state;
    const struct {
        const char *searcher, *option, *value;
        size_t trials;
    } cases[] = {{"random", "fraction", "0.07", 70},
                 {"swarm", "maxiter", "3", 36},
                 {"genetic", "generations", "2", 32},
                 {"predict", "fraction", "0.05", 60},
                 {"predict", "top", "3", 103}};
    drive run = {.context = {.space = grid(3, 10, NULL), .window = 4}, .cost = bowl};
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        run.options[0][0] = cases[i].option;
        run.options[0][1] = cases[i].value;
        drive_named(&run, cases[i].searcher);
        assert_int_equal(run.told.count, cases[i].trials);
        assert_true(run.reason[0]);
    }
    drive_clear(&run);
}

static double product_of_effects(const tfk_index *point) {
    return (1 + fabs(point[0] - 3.0)) * (1 + point[1] % 3 + point[1] / 8.0) * (9 - point[2]);
}

static double checkerboard(const tfk_index *point) {
    return (point[0] < 4) == (point[1] < 4) ? 1 : 4;
}

static long validation_error_percent(const drive *run) {
    const char *figure = strstr(run->note, "error ");
    REQUIRE(figure && strstr(run->note, "of 120 trials") && strstr(run->note, "on 30 other"), "%s",
            run->note);
    return strtol(figure + strlen("error "), NULL, 10);
}

static void predict_reports_an_honest_error_and_measures_its_picks(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(3, 8, NULL), .window = 8},
                 .options = {{"model", "linear"}, {"samples", "150"}, {"top", "1"}},
                 .cost = product_of_effects};
    drive_named(&run, "predict");
    assert_in_range(validation_error_percent(&run), 0, 3);
    assert_true(best_cost(&run) == 2);
    run.cost = checkerboard;
    drive_named(&run, "predict");
    assert_in_range(validation_error_percent(&run), 40, 200);
    run.options[0][1] = "nonlinear";
    drive_named(&run, "predict");
    assert_in_range(validation_error_percent(&run), 0, 20);
    drive_clear(&run);
}

static void groups_cost_their_sum_and_not_their_product(void **state) {
    (void)state;
    tfk_group_settings settings = {.groups = " A ; B"};
    OK(tfk_searcher_find("exhaustive", &settings.ops, &err));
    drive run = {.context = {.space = grid(3, 12, NULL), .window = 5}, .cost = bowl};
    drive_with(&run, &tfk_grouped_searcher, &settings);
    assert_int_equal(run.told.count, 1 + 3 * 11);
    assert_true(best_cost(&run) == 1);
    assert_non_null(strstr(run.reason, "every parameter group"));
    drive_clear(&run);
}

static void groups_share_a_budget_with_any_searcher(void **state) {
    (void)state;
    drive run = {.context = {.space = grid(4, 12, "A + C != 9"), .window = 3, .max_trials = 41}};
    for (size_t i = 0; i < TFK_COUNT(names); i++) {
        if (strcmp(names[i], "profile") == 0) continue; /* spends some of it on profiles */
        tfk_group_settings settings = {.groups = "A,B;C,D"};
        OK(tfk_searcher_find(names[i], &settings.ops, &err));
        settings.settings = settings.ops->default_settings;
        run.cost = bowl;
        drive_with(&run, &tfk_grouped_searcher, &settings);
        assert_int_equal(run.told.count, 41);
        for (size_t t = 1; t < 41; t++) {
            size_t pinned = t <= 20 ? 2 : 0;
            assert_memory_equal(tfk_results_point(&run.told, t) + pinned,
                                tfk_results_point(&run.told, t <= 20 ? 0 : 40) + pinned,
                                2 * sizeof(tfk_index));
        }
        run.cost = failing;
        drive_with(&run, &tfk_grouped_searcher, &settings);
        assert_int_equal(run.told.count, 41);
    }
    drive_clear(&run);
}

static void bad_groups_are_named(void **state) {
    (void)state;
    const char *cases[][2] = {{"A;Z", "'Z'"}, {"A,B;A", "A twice"}, {"A", "the limit is"}};
    tfk_space *space = grid(8, 16, NULL);
    tfk_search_context context = {.space = space};
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        tfk_group_settings settings = {.groups = cases[i][0]};
        void *searcher;
        FAILS(tfk_grouped_searcher.create(&context, &settings, &searcher, &err), TFK_INVALID,
              cases[i][1]);
    }
    tfk_space_destroy(space);
}

typedef struct diagonal {
    uint32_t asked, told;
} diagonal;

/* Proposes each point of the diagonal twice. */
static tfk_status diagonal_ask(void *user, tfk_search *search, uint32_t *point, tfk_answer *answer,
                               tfk_error *error) {
    (void)error;
    uint32_t index = ((diagonal *)user)->asked++ / 2;
    tfk_value value;
    if (!tfk_search_value(search, 0, index, &value)) *answer = TFK_ANSWER_DONE;
    for (size_t p = 0; tfk_search_parameter_name(search, p); p++) point[p] = index;
    return TFK_OK;
}

static tfk_status diagonal_tell(void *user, tfk_search *search, const uint32_t *point, double cost,
                                const tfk_trial *trial, tfk_error *error) {
    (void)error;
    assert_false(tfk_search_is_new(search, point));
    assert_true(cost == bowl(point) && cost == tfk_trial_time_ms(trial));
    ((diagonal *)user)->told++;
    return TFK_OK;
}

static void a_users_repeats_and_invalid_points_are_passed_over(void **state) {
    (void)state;
    diagonal walk = {0};
    tfk_searcher mine = {
        .size = sizeof mine, .user = &walk, .ask = diagonal_ask, .tell = diagonal_tell};
    drive run = {.context = {.space = grid(3, 6, "A != 3"), .window = 2}, .cost = bowl};
    drive_with(&run, &tfk_custom_searcher, &mine);
    assert_int_equal(walk.told, 5);
    assert_string_equal(run.reason, "the searcher is done");
    drive_clear(&run);
}

static tfk_status faulty_ask(void *user, tfk_search *search, uint32_t *point, tfk_answer *answer,
                             tfk_error *error) {
    (void)answer;
    assert_true(tfk_search_sample(search, point));
    point[1] = 77;
    return user ? tfk_fail(error, TFK_IO, "no luck") : TFK_OK;
}

static void a_users_mistakes_are_errors(void **state) {
    (void)state;
    struct {
        tfk_searcher known;
        size_t later;
    } mine = {0};
    tfk_searcher copy;
    FAILS(tfk_custom_copy(&mine.known, &copy, &err), TFK_INVALID, "sizeof");
    mine.known.size = sizeof mine;
    FAILS(tfk_custom_copy(&mine.known, &copy, &err), TFK_INVALID, "ask function");
    mine.known.ask = faulty_ask;
    OK(tfk_custom_copy(&mine.known, &copy, &err));
    mine.later = 1;
    FAILS(tfk_custom_copy(&mine.known, &copy, &err), TFK_INVALID, "lacks");

    tfk_space *space = grid(2, 3, NULL);
    tfk_search_context context = {.space = space, .claimed = &(tfk_table){0}};
    tfk_proposal proposal = {.point = (tfk_index[2]){0}};
    void *searcher;
    OK(tfk_custom_searcher.create(&context, &copy, &searcher, &err));
    FAILS(tfk_custom_searcher.ask(searcher, &proposal, &err), TFK_CALLBACK, "index 77 for B");
    copy.user = &copy;
    FAILS(tfk_custom_searcher.ask(searcher, &proposal, &err), TFK_CALLBACK, "failed: no luck");
    tfk_custom_searcher.destroy(searcher);
    tfk_space_destroy(space);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_tools_names_are_known),
        cmocka_unit_test(every_searcher_covers_a_space_once_whatever_the_results),
        cmocka_unit_test(a_seed_fixes_the_sequence),
        cmocka_unit_test(those_that_learn_beat_random_search),
        cmocka_unit_test(every_option_changes_the_search),
        cmocka_unit_test(options_can_end_a_search),
        cmocka_unit_test(predict_reports_an_honest_error_and_measures_its_picks),
        cmocka_unit_test(groups_cost_their_sum_and_not_their_product),
        cmocka_unit_test(groups_share_a_budget_with_any_searcher),
        cmocka_unit_test(bad_groups_are_named),
        cmocka_unit_test(a_users_repeats_and_invalid_points_are_passed_over),
        cmocka_unit_test(a_users_mistakes_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
