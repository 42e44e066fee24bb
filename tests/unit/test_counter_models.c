/* Models of counters, their files, and the searcher that follows them. */
#include <stdio.h>

#include "base/file.h"
#include "search/counters/importance.h"
#include "search/counters/training.h"
#include "search/points.h"
#include "support.h"

enum { SIDE = 12, POINTS = SIDE * SIDE * 2 };
static const char *const layouts[] = {"rows", "tiles"};

/* A kernel bound by DRAM: TILE and LAYOUT cut its reads, UNROLL changes nothing, and the largest
 * TILE fails. */
static double reads_at(const tfk_index *point) {
    return 1e6 / (point[0] + 1) / (point[2] ? 2 : 1);
}

static tfk_space *make_space(const char *first_name) {
    tfk_value numbers[SIDE], words[] = {tfk_string(layouts[0]), tfk_string(layouts[1])};
    for (int i = 0; i < SIDE; i++) numbers[i] = tfk_int(i + 1);
    tfk_space *space = NULL;
    OK(tfk_space_create(&space, &err));
    OK(tfk_space_add_parameter(space, first_name, numbers, SIDE, &err));
    OK(tfk_space_add_parameter(space, "UNROLL", numbers, SIDE, &err));
    OK(tfk_space_add_parameter(space, "LAYOUT", words, 2, &err));
    OK(tfk_space_add_parameter(space, "WIDTH", numbers, 1, &err));
    OK(tfk_space_build(space, &err));
    return space;
}

static tfk_trial *run_kernel(const tfk_space *space, const tfk_index *point, bool profiled) {
    tfk_trial *trial = tfk_trial_create();
    REQUIRE(trial, "out of memory");
    OK(tfk_space_config(space, point, &trial->config, &err));
    if (point[0] == SIDE - 1) {
        trial->outcome = TFK_OUTCOME_LAUNCH;
        return trial;
    }
    trial->time_ms = trial->objective = reads_at(point) / 1e5;
    if (!profiled) return trial;
    OK(tfk_figures_set(&trial->counters, "dram_utilization", 9, &err));
    OK(tfk_figures_set(&trial->counters, "dram_read_transactions", reads_at(point), &err));
    OK(tfk_figures_set(&trial->counters, "dram_write_transactions", 0, &err));
    OK(tfk_figures_set(&trial->counters, "inst_executed", 1e4, &err));
    OK(tfk_figures_set(&trial->counters, "issue_slot_utilization", 1e6 / reads_at(point), &err));
    return trial;
}

typedef struct fixture {
    tfk_space *space;
    tfk_recording recording;
    tfk_counter_model *table, *trees;
    char path[32];
} fixture;

static int set_up(void **state) {
    fixture *self = *state = calloc(1, sizeof *self);
    REQUIRE(self, "out of memory");
    self->space = make_space("TILE");
    tfk_point point;
    for (tfk_rank rank = 0; rank < POINTS; rank++) {
        tfk_space_point_at(self->space, rank, point.at);
        OK(tfk_recording_add(&self->recording, run_kernel(self->space, point.at, true), &err));
    }
    OK(tfk_counter_model_from_recording(&self->recording, &self->table, &err));

    strcpy(self->path, "/tmp/tunefork-model-XXXXXX");
    close(mkstemp(self->path));
    tfk_counter_model *model = NULL;
    tfk_training training;
    OK(tfk_counter_model_tabulate(&self->recording, &model, &err));
    OK(tfk_counter_model_train(model, 0.5, 1, &training, &err));
    assert_int_equal(training.trained_profiles + training.held_profiles, (SIDE - 1) * SIDE * 2);
    assert_true(training.errors[TFK_DRAM_READS].median < 0.05);
    OK(tfk_counter_model_save(model, json_null(), self->path, &err));
    tfk_counter_model_destroy(model);
    OK(tfk_counter_model_load(self->path, &self->trees, &err));
    return 0;
}

static int tear_down(void **state) {
    fixture *self = *state;
    unlink(self->path);
    tfk_counter_model_destroy(self->table);
    tfk_counter_model_destroy(self->trees);
    tfk_recording_clear(&self->recording);
    tfk_space_destroy(self->space);
    free(self);
    return 0;
}

static void the_table_is_exact_and_loaded_trees_are_close(void **state) {
    const fixture *self = *state;
    tfk_point point;
    for (tfk_rank rank = 0; rank < POINTS; rank++) {
        tfk_space_point_at(self->space, rank, point.at);
        tfk_profile exact =
            tfk_counter_model_predict(self->table, self->space, point.at, TFK_ALL_COUNTERS);
        tfk_profile guess =
            tfk_counter_model_predict(self->trees, self->space, point.at, TFK_ALL_COUNTERS);
        bool fails = point.at[0] == SIDE - 1;
        assert_int_equal(exact.of[TFK_FAILURE], fails);
        assert_int_equal(guess.of[TFK_FAILURE] > 0.5, fails);
        if (fails) continue;
        assert_true(exact.of[TFK_DRAM_READS] == reads_at(point.at));
        assert_true(fabs(guess.of[TFK_DRAM_READS] / reads_at(point.at) - 1) < 0.15);
        assert_true(guess.of[TFK_DRAM_WRITES] == 0 && isnan(guess.of[TFK_L2_READS]));
    }
}

static void counters_imply_a_running_time(void **state) {
    const fixture *self = *state;
    double slow = tfk_counter_model_estimate(self->table, self->space, (tfk_index[]){0, 0, 0, 0});
    double fast = tfk_counter_model_estimate(self->table, self->space, (tfk_index[]){3, 0, 1, 0});
    assert_true(fabs(slow / fast - 8) < 1e-9);
    tfk_index failing[] = {SIDE - 1, 0, 0, 0};
    assert_true(isinf(tfk_counter_model_estimate(self->trees, self->space, failing)));
}

static void parameters_match_by_name_and_a_fixed_one_may_be_absent(void **state) {
    const fixture *self = *state;
    tfk_value four = tfk_int(4), words[] = {tfk_string(layouts[1]), tfk_string(layouts[0])};
    tfk_space *space = NULL;
    OK(tfk_space_create(&space, &err));
    OK(tfk_space_add_parameter(space, "LAYOUT", words, 2, &err));
    OK(tfk_space_add_parameter(space, "HEIGHT", &four, 1, &err));
    OK(tfk_space_add_parameter(space, "UNROLL", &four, 1, &err));
    OK(tfk_space_add_parameter(space, "TILE", &four, 1, &err));
    OK(tfk_space_build(space, &err));
    OK(tfk_counter_model_check(self->trees, space, &err));
    tfk_profile tiled = tfk_counter_model_predict(self->table, space, (tfk_index[4]){0}, 0);
    assert_true(tiled.of[TFK_DRAM_READS] == 1e6 / 8);
    tfk_space_destroy(space);

    space = make_space("BLOCK");
    FAILS(tfk_counter_model_check(self->trees, space, &err), TFK_INVALID, "does not know BLOCK");
    FAILS(tfk_counter_model_check(self->table, space, &err), TFK_INVALID, "lacks its TILE");
    tfk_space_destroy(space);
}

static void a_file_changed_anywhere_is_refused_or_means_the_same(void **state) {
    const fixture *self = *state;
    tfk_text text = {0};
    OK(tfk_file_read(self->path, 1 << 24, &text, &err));
    tfk_index point[] = {2, 3, 1, 0};
    double estimate = tfk_counter_model_estimate(self->trees, self->space, point);
    tfk_random random = tfk_random_seeded(2);
    int refused = 0;
    for (int round = 0; round < 40; round++) {
        size_t at = tfk_random_below(&random, round < 20 ? 300 : text.size);
        char was = text.data[at];
        text.data[at] = "19-x[,"[tfk_random_below(&random, 6)];
        OK(tfk_file_write(self->path, text.data, round % 8 ? text.size : at, &err));
        text.data[at] = was;
        tfk_counter_model *model = NULL;
        if (tfk_counter_model_load(self->path, &model, &err) == TFK_OK) {
            assert_true(tfk_counter_model_estimate(model, self->space, point) == estimate);
        } else {
            REQUIRE(err.status == TFK_INVALID && strstr(err.message, self->path), "%s",
                    err.message);
            refused++;
        }
        tfk_counter_model_destroy(model);
    }
    assert_true(refused > 30);
    tfk_text_clear(&text);
}

static void a_model_of_version_1_keeps_its_meaning(void **state) {
    const fixture *self = *state;
    const char *file =
        "{\"format\":\"tunefork-counter-model\",\"version\":1,\"checksum\":1229384702,\"model\":{"
        "\"parameters\":[{\"name\":\"TILE\",\"words\":[]},{\"name\":\"LAYOUT\",\"words\":["
        "\"tiles\","
        "\"rows\"]}],\"fixed_parameters\":[\"UNROLL\"],\"counters\":{\"dram_reads\":{\"offset\":1,"
        "\"trees\":[2,[0,2.5,0,[1,1000000000000.5,1,-1]]]}}}}";
    OK(tfk_file_write(self->path, file, strlen(file), &err));
    assert_true(tfk_counter_model_is_file(self->path));
    tfk_counter_model *model = NULL;
    OK(tfk_counter_model_load(self->path, &model, &err));
    OK(tfk_counter_model_check(model, self->space, &err));
    tfk_profile profile =
        tfk_counter_model_predict(model, self->space, (tfk_index[]){5, 0, 1, 0}, TFK_ALL_COUNTERS);
    assert_true(fabs(profile.of[TFK_DRAM_READS] - (exp(3) - 1)) < 1e-9);
    tfk_counter_model_destroy(model);
}

static void importance_ranks_the_parameters_that_change_the_time(void **state) {
    const fixture *self = *state;
    tfk_importance importance;
    OK(tfk_find_importance(&self->table->table, &importance, &err));
    assert_true(importance.shares[0] > 0.7 && importance.shares[1] < 0.01);
    assert_true(importance.shares[2] > 0.1 && importance.fit > 0.95);
}

typedef struct search_log {
    size_t steps_to_best, profiles, small_tiles;
} search_log;

/* Searches the whole space with `window` requests in flight, answering the oldest first. */
static search_log search(const fixture *self, const tfk_counter_model *model, bool can_profile,
                         size_t window, uint64_t seed, size_t max_points) {
    const tfk_searcher_ops *ops = NULL;
    OK(tfk_searcher_find("ProfileBased", &ops, &err));
    tfk_table claimed = {0};
    tfk_search_context context = {.space = self->space,
                                  .seed = seed,
                                  .window = window,
                                  .claimed = &claimed,
                                  .can_profile = can_profile,
                                  .model = model};
    void *searcher = NULL;
    OK(ops->create(&context, ops->default_settings, &searcher, &err));
    tfk_point points[8];
    tfk_request requests[8];
    search_log log = {0};
    for (size_t asked = 0, answered = 0; claimed.count < max_points;) {
        if (asked - answered < window) {
            tfk_proposal proposal = {.point = points[asked % window].at};
            OK(ops->ask(searcher, &proposal, &err));
            requests[asked++ % window] = proposal.request;
            bool profile = proposal.request == TFK_REQUEST_PROFILE;
            assert_int_equal(tfk_point_is_claimed(&context, proposal.point), profile);
            assert_true(tfk_table_put(&claimed, tfk_space_hash(self->space, proposal.point), 0));
            continue;
        }
        const tfk_index *point = points[answered % window].at;
        bool profile = requests[answered++ % window] == TFK_REQUEST_PROFILE;
        tfk_trial *trial = run_kernel(self->space, point, profile);
        assert_true(!profile || trial->outcome == TFK_OUTCOME_CORRECT);
        log.profiles += profile;
        log.small_tiles += !profile && point[0] < SIDE / 3;
        if (!log.steps_to_best && point[0] == SIDE - 2 && point[2]) log.steps_to_best = answered;
        OK(profile ? ops->tell_profile(searcher, point, &trial->counters, &err)
                   : ops->tell(searcher, point, trial->objective, trial, &err));
        tfk_trial_destroy(trial);
    }
    ops->destroy(searcher);
    tfk_table_clear(&claimed);
    return log;
}

static void the_search_covers_the_space_with_any_window(void **state) {
    const fixture *self = *state;
    for (size_t window = 1; window <= 8; window *= 8) {
        search_log learnt = search(self, NULL, true, window, 1, POINTS);
        assert_in_range(learnt.profiles, 20, POINTS / 5);
        assert_int_equal(search(self, self->table, false, window, 1, POINTS).profiles, 0);
    }
}

static void a_model_leads_to_the_best_sooner_than_chance(void **state) {
    const fixture *self = *state;
    /* By chance, 4 of 10 searches would get there within twelve trials. */
    size_t arrived = 0;
    for (uint64_t seed = 0; seed < 30; seed++)
        arrived += search(self, self->trees, true, 1, seed, 13).steps_to_best > 0;
    assert_in_range(arrived, 22, 30);
}

static void profiles_steer_although_batches_finish_before_they_arrive(void **state) {
    const fixture *self = *state;
    /* By chance, a third of these 1,000 trials would have one of the small, slow tiles. */
    size_t small_tiles = 0;
    for (uint64_t seed = 0; seed < 10; seed++)
        small_tiles += search(self, NULL, true, 8, seed, 100).small_tiles;
    assert_in_range(small_tiles, 0, 240);
}

static void without_counters_or_a_model_the_searcher_says_so(void **state) {
    const fixture *self = *state;
    const tfk_searcher_ops *ops = NULL;
    OK(tfk_searcher_find("profile", &ops, &err));
    void *searcher = NULL;
    tfk_search_context context = {.space = self->space};
    FAILS(ops->create(&context, ops->default_settings, &searcher, &err), TFK_INVALID, "--model");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_is_exact_and_loaded_trees_are_close),
        cmocka_unit_test(counters_imply_a_running_time),
        cmocka_unit_test(parameters_match_by_name_and_a_fixed_one_may_be_absent),
        cmocka_unit_test(a_file_changed_anywhere_is_refused_or_means_the_same),
        cmocka_unit_test(a_model_of_version_1_keeps_its_meaning),
        cmocka_unit_test(importance_ranks_the_parameters_that_change_the_time),
        cmocka_unit_test(the_search_covers_the_space_with_any_window),
        cmocka_unit_test(a_model_leads_to_the_best_sooner_than_chance),
        cmocka_unit_test(profiles_steer_although_batches_finish_before_they_arrive),
        cmocka_unit_test(without_counters_or_a_model_the_searcher_says_so),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
