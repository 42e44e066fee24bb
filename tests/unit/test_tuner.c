/* The tuner's public interface: events, callbacks, results and misuse. */
#include <math.h>
#include <tunefork/tunefork.h>

#include "support.h"

static const char source[] = "double twice(const int *x, int *y) {\n"
                             "    for (int i = 0; i < 8; i++) y[i] = 2 * x[i];\n"
                             "    return 1 + (A - 3) * (A - 3);\n"
                             "}\n";

typedef struct bench {
    tfk_tuner *tuner;
    tfk_problem *problem;
    tfk_result *result;
    char db[32];
    size_t trials, reused, stop_at, interrupt_at;
} bench;

static bool count_events(void *user, const tfk_event *event) {
    bench *self = user;
    self->reused += tfk_event_get_kind(event) == TFK_EVENT_REUSED;
    if (tfk_event_get_kind(event) != TFK_EVENT_TRIAL) return true;
    assert_true(tfk_event_number(event, "new_trials") == (double)++self->trials);
    if (self->trials == self->interrupt_at) tfk_tuner_interrupt(self->tuner);
    return self->trials != self->stop_at;
}

static int set_up(void **state) {
    static const int32_t x[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    static bench self;
    self = (bench){.db = "/tmp/tunefork-test-XXXXXX"};
    close(mkstemp(self.db));
    tfk_kernel *kernel;
    tfk_argument *input;
    OK(tfk_problem_create(&self.problem, &err));
    OK(tfk_problem_add_parameter(self.problem, "A", "[1, 2, 3, 4]", &err));
    OK(tfk_problem_add_kernel(self.problem, "twice", NULL, &kernel, &err));
    OK(tfk_kernel_set(kernel, "language", "C", &err));
    OK(tfk_kernel_set(kernel, "source", source, &err));
    OK(tfk_kernel_set(kernel, "returns", "double", &err));
    OK(tfk_problem_add_argument(self.problem, "x", TFK_ROLE_INPUT, "int32", "8", &input, &err));
    OK(tfk_argument_set_data(input, x, sizeof x, &err));
    OK(tfk_problem_add_argument(self.problem, "y", TFK_ROLE_OUTPUT, "int32", "8", NULL, &err));
    OK(tfk_tuner_create(&self.tuner, &err));
    OK(tfk_tuner_set(self.tuner, "db", self.db, &err));
    OK(tfk_tuner_set(self.tuner, "searcher", "exhaustive", &err));
    OK(tfk_tuner_set(self.tuner, "window", "1", &err));
    tfk_tuner_set_listener(self.tuner, count_events, &self);
    *state = &self;
    return 0;
}

static int tear_down(void **state) {
    bench *self = *state;
    tfk_result_destroy(self->result);
    tfk_tuner_destroy(self->tuner);
    tfk_problem_destroy(self->problem);
    return unlink(self->db);
}

static tfk_status tune(bench *self) {
    tfk_result_destroy(self->result);
    self->result = NULL;
    self->trials = self->reused = 0;
    return tfk_tune(self->tuner, self->problem, &self->result, &err);
}

static int64_t a_of(const tfk_trial *trial) {
    return tfk_config_int(tfk_trial_config(trial), "A", -1);
}

static bool summary_has(const bench *self, const char *words) {
    char *summary = tfk_result_summary(self->result);
    bool found = summary && strstr(summary, words);
    tfk_free(summary);
    return found;
}

static void a_listener_stops_the_search_but_not_the_finals(void **state) {
    bench *self = *state;
    self->stop_at = 2;
    OK(tune(self));
    assert_int_equal(tfk_result_trial_count(self->result), 2);
    assert_true(summary_has(self, "\"stop\": \"listener\"") &&
                summary_has(self, "\"verified\": true"));
}

static void an_interrupt_ends_one_run_only(void **state) {
    bench *self = *state;
    self->interrupt_at = 3;
    OK(tune(self));
    assert_true(summary_has(self, "\"stop\": \"interrupted\""));
    OK(tune(self));
    assert_true(self->reused == 3 && self->trials == 1);
    for (size_t i = 0; i < 4; i++) assert_int_equal(a_of(tfk_result_trial(self->result, i)), i + 1);
    assert_null(tfk_result_trial(self->result, 4));
    assert_null(tfk_result_next(self->result));
}

static void an_interrupt_before_the_run_gives_an_empty_result(void **state) {
    bench *self = *state;
    tfk_tuner_interrupt(self->tuner);
    OK(tune(self));
    assert_null(tfk_result_best(self->result));
    assert_true(summary_has(self, "\"stop\": \"interrupted\""));
}

static tfk_status add_size(void *limit, const tfk_trial *trial, tfk_figures *figures,
                           tfk_error *why) {
    if (a_of(trial) > *(int64_t *)limit) return tfk_fail(why, TFK_INVALID, "too large");
    return tfk_figures_set(figures, "size", (double)a_of(trial), why);
}

static void a_failing_metric_ends_the_run_with_its_trials_saved(void **state) {
    bench *self = *state;
    int64_t limit = 2;
    tfk_tuner_set_metrics(self->tuner, add_size, &limit);
    OK(tfk_tuner_set(self->tuner, "objective", "size", &err));
    OK(tfk_tuner_set(self->tuner, "maximize", "true", &err));
    FAILS(tune(self), TFK_CALLBACK, "too large");
    limit = 4;
    OK(tune(self));
    assert_int_equal(self->reused, 3);
    assert_true(tfk_trial_objective(tfk_result_best(self->result)) == 4);
}

static tfk_status ask_for_last(void *user, tfk_search *search, uint32_t *point, tfk_answer *answer,
                               tfk_error *why) {
    (void)user, (void)why;
    point[0] = 3;
    if (!tfk_search_is_new(search, point)) *answer = TFK_ANSWER_DONE;
    return TFK_OK;
}

static void the_callers_searcher_chooses_after_the_default(void **state) {
    bench *self = *state;
    tfk_searcher searcher = {.size = sizeof searcher, .ask = ask_for_last};
    OK(tfk_tuner_set_searcher(self->tuner, &searcher, &err));
    OK(tune(self));
    assert_int_equal(tfk_result_trial_count(self->result), 2);
    assert_int_equal(a_of(tfk_result_best(self->result)), 4);
}

static void executing_gives_the_outputs(void **state) {
    bench *self = *state;
    int32_t y[8] = {0};
    tfk_config *config;
    tfk_trial *trial;
    OK(tfk_config_parse("A=2", &config, &err));
    OK(tfk_execute(self->tuner, self->problem, config, (void *[]){NULL, y}, &trial, &err));
    assert_true(y[0] == 2 && y[7] == 16);
    tfk_trial_destroy(trial);
    FAILS(tfk_execute(self->tuner, self->problem, config, NULL, &trial, &err), TFK_INVALID,
          "outputs");
    tfk_config_destroy(config);
}

static bool tune_again(void *user, const tfk_event *event) {
    (void)event;
    bench *self = user;
    FAILS(tfk_tune(self->tuner, self->problem, &self->result, &err), TFK_INVALID, "running");
    return false;
}

static void misuse_is_named(void **state) {
    bench *self = *state;
    FAILS(tfk_tuner_set(self->tuner, "max-trails", "3", &err), TFK_INVALID, "max-trails");
    FAILS(tfk_tuner_set(self->tuner, "timeout", "-1s", &err), TFK_INVALID, "duration");
    FAILS(tfk_tune(self->tuner, NULL, &self->result, &err), TFK_INVALID, "problem");
    FAILS(tfk_tuner_serve(self->tuner, &err), TFK_INVALID, "peer");
    tfk_tuner_set_listener(self->tuner, tune_again, self);
    OK(tune(self));
    assert_int_equal(tfk_result_trial_count(self->result), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_listener_stops_the_search_but_not_the_finals),
        TEST(an_interrupt_ends_one_run_only),
        TEST(an_interrupt_before_the_run_gives_an_empty_result),
        TEST(a_failing_metric_ends_the_run_with_its_trials_saved),
        TEST(the_callers_searcher_chooses_after_the_default),
        TEST(executing_gives_the_outputs),
        TEST(misuse_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
