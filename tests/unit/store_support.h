/* What the tests of the store share: a folder of their own, and short ways to fill a database. */
#ifndef TESTS_STORE_SUPPORT_H
#define TESTS_STORE_SUPPORT_H

#include <stdio.h>

#include "base/file.h"
#include "store/db.h"
#include "support.h"

static char folder[64], path[128];
static tfk_store *store;

static inline int open_store(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/tunefork-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/results.db", folder);
    OK(tfk_store_open(path, TFK_STORE_WRITE, &store, &err));
    return 0;
}

static inline int close_store(void **state) {
    (void)state;
    tfk_store_close(store);
    tfk_folder_remove(folder);
    return 0;
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, open_store, close_store)

/* A time in ms, or a failure. */
typedef struct result {
    const char *config;
    double time_ms;
    tfk_outcome outcome;
} result;

#define RESULTS(...) ((const result[]){__VA_ARGS__, {0}})
#define TIMED(text, time) ((result){.config = (text), .time_ms = (time)})
#define FAILED(text, how) ((result){.config = (text), .time_ms = NAN, .outcome = TFK_OUTCOME_##how})

static inline tfk_trial *make_trial(result from) {
    tfk_trial *trial = tfk_trial_create();
    REQUIRE(trial, "out of memory");
    OK(tfk_config_parse(from.config, &trial->config, &err));
    trial->time_ms = from.time_ms;
    trial->outcome = from.outcome;
    return trial;
}

static inline void record(tfk_recorder *recorder, result from) {
    tfk_trial *trial = make_trial(from);
    OK(tfk_recorder_add(recorder, trial, &err));
    tfk_trial_destroy(trial);
}

/* A finished live run. `winner` may be NULL. */
static inline void tune(tfk_store *into, tfk_run run, const result *results, const char *winner) {
    tfk_recorder *recorder = NULL;
    tfk_config *config = NULL;
    OK(tfk_recorder_begin(into, &run, &recorder, &err));
    for (; results && results->config; results++) record(recorder, *results);
    if (winner) OK(tfk_config_parse(winner, &config, &err));
    OK(tfk_recorder_finish(recorder, NULL, config, &err));
    tfk_config_destroy(config);
    tfk_recorder_destroy(recorder);
}

static inline tfk_batch *begin_import(tfk_run run, const result *results) {
    tfk_batch *batch = NULL;
    OK(tfk_batch_begin(store, &batch, &err));
    OK(tfk_batch_run(batch, &run, &err));
    for (; results->config; results++) {
        tfk_trial *trial = make_trial(*results);
        OK(tfk_batch_add(batch, trial, &err));
        tfk_trial_destroy(trial);
    }
    return batch;
}

static inline tfk_batch_counts import(tfk_run run, const result *results) {
    tfk_batch_counts counts;
    tfk_batch *batch = begin_import(run, results);
    OK(tfk_batch_commit(batch, &counts, &err));
    tfk_batch_destroy(batch);
    return counts;
}

static inline void assert_config(const tfk_config *config, const char *expected) {
    char *text = tfk_config_text(config);
    assert_string_equal(text, expected);
    free(text);
}

#endif
