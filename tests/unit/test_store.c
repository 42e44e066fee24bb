#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "store/records.h"
#include "store_support.h"

static const tfk_run keyed = {.name = "gemm", .key = "k"};

static tfk_recording resume(const char *key) {
    tfk_recording recording;
    OK(tfk_store_resume(store, key, NULL, &recording, &err));
    return recording;
}

static size_t count_resumed(const char *key) {
    tfk_recording recording = resume(key);
    size_t count = recording.count;
    tfk_recording_clear(&recording);
    return count;
}

static void run_sql(const char *sql) {
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void reading_creates_no_file(void **state) {
    (void)state;
    assert_int_equal(count_resumed("k"), 0);
    FAILS(tfk_store_delete(store, (const char *[]){"abc"}, 1, &err), TFK_NOT_FOUND, "no run");
    assert_int_not_equal(access(path, F_OK), 0);
}

static void a_trial_comes_back_whole(void **state) {
    (void)state;
    tfk_trial *trial = make_trial(TIMED("A=1,B=2.5,C=True,D='it\\'s; DROP TABLE runs'", 0.1));
    trial->log = strdup("warning: \xff");
    trial->samples_ms = calloc(2, sizeof(double));
    REQUIRE(trial->samples_ms, "out of memory");
    trial->samples_ms[trial->sample_count++] = 0.1;
    trial->samples_ms[trial->sample_count++] = 1.0 / 3;
    trial->objective = 7;
    trial->elapsed_s = 2;
    OK(tfk_figures_set(&trial->figures, "registers", 32, &err));
    OK(tfk_figures_set(&trial->counters, "dram", 1e12, &err));
    tfk_recorder *recorder = NULL;
    OK(tfk_recorder_begin(store, &keyed, &recorder, &err));
    OK(tfk_recorder_add(recorder, trial, &err));
    record(recorder, TIMED("A=2", 1));
    tfk_recorder_destroy(recorder);

    tfk_recording back = resume("k");
    assert_int_equal(back.count, 2);
    json_t *before = tfk_trial_to_json(trial), *after = tfk_trial_to_json(back.trials[0]);
    assert_true(json_equal(before, after));
    json_decref(before);
    json_decref(after);
    tfk_recording_clear(&back);
    tfk_trial_destroy(trial);
}

static void a_later_record_supersedes_but_keeps_the_counters(void **state) {
    (void)state;
    tfk_recorder *recorder = NULL;
    tfk_trial *profiled = make_trial(TIMED("A=1,B=2", 1));
    OK(tfk_figures_set(&profiled->counters, "dram", 5, &err));
    OK(tfk_recorder_begin(store, &keyed, &recorder, &err));
    OK(tfk_recorder_add(recorder, profiled, &err));
    record(recorder, TIMED("A=2,B=2", 0.5));
    record(recorder, FAILED("A=3,B=2", TIMEOUT));
    tfk_recorder_destroy(recorder);
    tfk_trial_destroy(profiled);
    tune(store, keyed,
         RESULTS(TIMED("A=3,B=2", 9), FAILED("A=2,B=2", WRONG), TIMED("B=2.0,A=1", 3)), NULL);

    tfk_recording back = resume("k");
    assert_int_equal(back.count, 3);
    assert_true(back.trials[0]->time_ms == 3);
    assert_true(tfk_figures_get(&back.trials[0]->counters, "dram") == 5);
    assert_int_equal(back.trials[1]->outcome, TFK_OUTCOME_WRONG);
    assert_true(back.trials[2]->objective == 9);
    assert_int_equal(count_resumed("another"), 0);

    OK(tfk_store_delete(store, (const char *[]){back.run.uuid}, 1, &err));
    tfk_recording_clear(&back);
    back = resume("k");
    assert_true(back.trials[1]->time_ms == 0.5);
    assert_int_equal(back.trials[2]->outcome, TFK_OUTCOME_TIMEOUT);
    tfk_recording_clear(&back);
}

static void another_objective_reuses_trials_without_their_value(void **state) {
    (void)state;
    tune(store, (tfk_run){.key = "k", .objective = "energy"}, RESULTS(TIMED("A=1", 2)), NULL);
    tfk_recording back = resume("k");
    assert_true(back.trials[0]->time_ms == 2 && isnan(back.trials[0]->objective));
    tfk_recording_clear(&back);
}

static void trials_reach_the_disk_unasked(void **state) {
    (void)state;
    tfk_recorder *recorder = NULL;
    OK(tfk_recorder_begin(store, &keyed, &recorder, &err));
    record(recorder, TIMED("A=1", 1));
    record(recorder, TIMED("A=2", 1));
    for (int naps = 0; naps < 3000 && count_resumed("k") < 2; naps++) usleep(20000);
    assert_int_equal(count_resumed("k"), 2);
    tfk_recorder_destroy(recorder);
}

static void a_failed_write_surfaces_and_keeps_earlier_trials(void **state) {
    (void)state;
    tfk_recorder *recorder = NULL;
    OK(tfk_recorder_begin(store, &keyed, &recorder, &err));
    record(recorder, TIMED("A=1", 1));
    OK(tfk_recorder_flush(recorder, &err));
    tfk_trial *large = make_trial(FAILED("A=2", COMPILE));
    large->log = tfk_format("%*s", 1 << 20, "");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){256 << 10, before.rlim_max});
    tfk_recorder_add(recorder, large, &err);
    tfk_status flushed = tfk_recorder_flush(recorder, &err);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(flushed, TFK_IO);
    FAILS(tfk_recorder_add(recorder, large, &err), TFK_IO, path);
    tfk_trial_destroy(large);
    tfk_recorder_destroy(recorder);
    assert_int_equal(count_resumed("k"), 1);
}

static void importing_again_adds_only_what_is_new(void **state) {
    (void)state;
    tfk_run run = {.name = "gemm"};
    assert_int_equal(import(run, RESULTS(TIMED("A=1", 2), TIMED("A=2", 3))).new_trials, 2);
    assert_int_equal(import(run, RESULTS(TIMED("A=1", 2), TIMED("A=2", 3))).new_trials, 0);
    tfk_batch_counts grown =
        import(run, RESULTS(TIMED("A=1", 2), TIMED("A=2", 3), TIMED("A=1", 4), TIMED("A=2", 1)));
    assert_true(grown.new_runs == 0 && grown.new_trials == 2);
    tfk_batch_destroy(begin_import((tfk_run){.name = "abandoned"}, RESULTS(TIMED("A=1", 1))));

    tfk_recordings all;
    OK(tfk_store_recordings(store, NULL, 0, &all, &err));
    assert_true(all.count == 1 && all.items[0].count == 2);
    assert_true(all.items[0].trials[0]->time_ms == 2 && all.items[0].trials[1]->time_ms == 1);
    tfk_recordings_clear(&all);
}

static void a_limit_keeps_the_best_and_a_sample(void **state) {
    (void)state;
    enum { COUNT = 200 };
    char texts[COUNT][16];
    result results[COUNT + 1] = {0};
    for (int i = 0; i < COUNT; i++) {
        snprintf(texts[i], sizeof texts[i], "A=%d", i);
        results[i] = i % 4 ? TIMED(texts[i], COUNT - i) : FAILED(texts[i], CRASH);
    }
    import((tfk_run){.name = "gemm"}, results);
    tfk_recordings all;
    OK(tfk_store_recordings(store, &(tfk_run_filter){.name = "gemm"}, 20, &all, &err));
    assert_int_equal(all.items[0].count, 20);
    assert_config(all.items[0].trials[19]->config, "A=199");
    size_t failed = 0;
    for (size_t i = 0; i < 20; i++) failed += all.items[0].trials[i]->outcome == TFK_OUTCOME_CRASH;
    assert_in_range(failed, 3, 5);
    tfk_recordings_clear(&all);
}

static void merging_twice_adds_nothing_and_keeps_the_later_verdict(void **state) {
    (void)state;
    char *other_path = tfk_format("%s/other.db", folder);
    tfk_store *other = NULL;
    OK(tfk_store_open(other_path, TFK_STORE_WRITE, &other, &err));
    tune(other, keyed, RESULTS(TIMED("A=1", 1), TIMED("A=2", 2)), "A=1");
    tune(store, keyed, RESULTS(FAILED("A=1", WRONG)), NULL);
    uint64_t runs = 0, trials = 0;
    OK(tfk_store_merge(store, other_path, &runs, &trials, &err));
    assert_true(runs == 1 && trials == 2);
    OK(tfk_store_merge(store, other_path, &runs, &trials, &err));
    assert_true(runs == 0 && trials == 0);
    OK(tfk_store_merge(store, path, &runs, &trials, &err));
    assert_true(runs == 0 && trials == 0);
    tfk_recording back = resume("k");
    assert_true(back.count == 2 && back.trials[0]->outcome == TFK_OUTCOME_WRONG);
    tfk_recording_clear(&back);
    tfk_store_close(other);
    free(other_path);
}

static void assert_refused_untouched(const char *words) {
    tfk_text before = {0}, after = {0};
    tfk_store *refused = NULL;
    OK(tfk_file_read(path, 1 << 20, &before, &err));
    FAILS(tfk_store_open(path, TFK_STORE_WRITE, &refused, &err), TFK_INVALID, words);
    OK(tfk_file_read(path, 1 << 20, &after, &err));
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.data, after.data, before.size);
    tfk_text_clear(&before);
    tfk_text_clear(&after);
}

static void foreign_files_are_refused(void **state) {
    (void)state;
    run_sql("CREATE TABLE runs (distance)");
    assert_refused_untouched("not a Tunefork database");
    OK(tfk_file_write(path, "notes\n", 6, &err));
    assert_refused_untouched("not a Tunefork database");
    OK(tfk_file_write(path, "\n", 1, &err));
    assert_refused_untouched("not a Tunefork database");
}

static void a_newer_database_is_refused(void **state) {
    (void)state;
    tune(store, keyed, NULL, NULL);
    run_sql("PRAGMA user_version = 99");
    assert_refused_untouched("newer");
    tfk_recording recording;
    FAILS(tfk_store_resume(store, "k", NULL, &recording, &err), TFK_INVALID, "newer");
}

static void a_damaged_database_is_refused(void **state) {
    (void)state;
    tune(store, keyed, RESULTS(TIMED("A=1", 1)), NULL);
    tfk_text bytes = {0};
    OK(tfk_file_read(path, 1 << 20, &bytes, &err));
    OK(tfk_file_write(path, bytes.data, bytes.size / 2, &err));
    assert_refused_untouched("damaged");
    memset(bytes.data + bytes.size - 4096, 0x55, 4096);
    OK(tfk_file_write(path, bytes.data, bytes.size, &err));
    assert_refused_untouched("damaged");
    tfk_text_clear(&bytes);
}

static json_t *add_numbers(void *user, const json_t *stored, const json_t *offered) {
    (void)user;
    return json_integer(json_integer_value(stored) + json_integer_value(offered));
}

static void write_as_one_of_many(int writer) {
    tfk_store *own = NULL;
    tfk_recorder *recorder = NULL;
    json_t *one = json_pack("{s{si}}", "region", "calls", 1);
    tfk_status status = tfk_store_open(path, TFK_STORE_WRITE, &own, NULL);
    if (!status) status = tfk_recorder_begin(own, &keyed, &recorder, NULL);
    for (int i = 0; i < 5 && !status; i++) {
        char config[32];
        snprintf(config, sizeof config, "W=%d,I=%d", writer, i);
        record(recorder, TIMED(config, 1));
        status = tfk_store_state_write(own, one, add_numbers, NULL, NULL);
    }
    _exit((int)(status ? status : tfk_recorder_finish(recorder, NULL, NULL, NULL)));
}

static void eight_writers_lose_nothing(void **state) {
    (void)state;
    for (int writer = 0; writer < 8; writer++) {
        if (fork() == 0) write_as_one_of_many(writer);
    }
    for (int writer = 0, status = 0; writer < 8; writer++)
        assert_true(wait(&status) > 0 && status == 0);
    assert_int_equal(count_resumed("k"), 40);
    json_t *values = NULL;
    OK(tfk_store_state_read(store, "region", 0, &values, &err));
    assert_int_equal(tfk_json_get_int(values, "calls"), 40);
    json_decref(values);
}

static void a_short_wait_gives_up_on_a_lock(void **state) {
    (void)state;
    tfk_store *impatient = NULL;
    json_t *one = json_pack("{s{si}}", "region", "calls", 1);
    tune(store, keyed, NULL, NULL);
    tfk_batch *batch = begin_import(keyed, RESULTS(TIMED("A=1", 1)));
    OK(tfk_store_open_waiting(path, TFK_STORE_WRITE, 5, &impatient, &err));
    FAILS(tfk_store_state_write(impatient, one, NULL, NULL, &err), TFK_UNAVAILABLE, "locked");
    tfk_batch_destroy(batch);
    OK(tfk_store_state_write(impatient, one, NULL, NULL, &err));
    tfk_store_close(impatient);
    json_decref(one);
}

static uint64_t merge_rescued(void) {
    char rescued[sizeof path + 8];
    uint64_t trials = 0;
    snprintf(rescued, sizeof rescued, "%s.rescued", path);
    OK(tfk_store_merge(store, rescued, NULL, &trials, &err));
    return trials;
}

static void an_interrupt_ends_the_wait_for_a_lock_and_loses_nothing(void **state) {
    (void)state;
    atomic_bool interrupted = true;
    tfk_store *own = NULL;
    tfk_recorder *early = NULL, *late = NULL;
    OK(tfk_store_open_interruptible(path, TFK_STORE_WRITE, &interrupted, &own, &err));
    OK(tfk_recorder_begin(own, &keyed, &early, &err));
    record(early, TIMED("A=1", 1));
    OK(tfk_recorder_flush(early, &err));

    tfk_batch *batch = begin_import(keyed, RESULTS(TIMED("A=9", 1)));
    record(early, TIMED("A=2", 1));
    OK(tfk_recorder_begin(own, &keyed, &late, &err));
    record(late, TIMED("A=3", 1));
    FAILS(tfk_recorder_finish(early, NULL, NULL, &err), TFK_INTERRUPTED, "results.db.rescued");
    FAILS(tfk_recorder_finish(late, NULL, NULL, &err), TFK_INTERRUPTED, "results.db.rescued");
    tfk_batch_destroy(batch);
    tfk_recorder_destroy(early);
    tfk_recorder_destroy(late);
    tfk_store_close(own);

    tfk_recording resumed;
    assert_int_equal(merge_rescued(), 2);
    OK(tfk_store_resume(store, keyed.key, NULL, &resumed, &err));
    assert_int_equal(resumed.count, 3);
    tfk_recording_clear(&resumed);
}

static void a_run_that_ends_locked_out_loses_nothing(void **state) {
    (void)state;
    tfk_store *impatient = NULL;
    tfk_recorder *recorder = NULL;
    OK(tfk_store_open_waiting(path, TFK_STORE_WRITE, 5, &impatient, &err));
    OK(tfk_recorder_begin(impatient, &keyed, &recorder, &err));
    tfk_batch *batch = begin_import(keyed, RESULTS(TIMED("A=9", 1)));
    record(recorder, TIMED("A=1", 1));
    FAILS(tfk_recorder_finish(recorder, NULL, NULL, &err), TFK_UNAVAILABLE, "runs merge");
    tfk_batch_destroy(batch);
    tfk_recorder_destroy(recorder);
    tfk_store_close(impatient);
    assert_int_equal(merge_rescued(), 1);
}

static void a_reader_recovers_from_a_killed_writer(void **state) {
    (void)state;
    tune(store, keyed, RESULTS(TIMED("A=1", 1)), NULL);
    if (fork() == 0) {
        OK(tfk_store_open(path, TFK_STORE_WRITE, &store, &err));
        begin_import(keyed, RESULTS(TIMED("A=2", 1)));
        sqlite3_db_cacheflush(store->db);
        raise(SIGKILL);
    }
    wait(NULL);
    tfk_store *reader = NULL;
    tfk_runs runs;
    OK(tfk_store_open(path, TFK_STORE_READ, &reader, &err));
    OK(tfk_store_runs(reader, NULL, &runs, &err));
    assert_int_equal(runs.count, 1);
    tfk_runs_clear(&runs);
    tfk_store_close(reader);
}

static void sizes_read_as_people_write_them(void **state) {
    (void)state;
    const char *spellings[] = {"1024x768", "1024, 768", " [1024,768] ", "(1024 X 768)"};
    const char *mistakes[] = {"x4", "4x", "-1", "1.5", "4k", "1 2", "99999999999999999999"};
    tfk_size size;
    for (size_t i = 0; i < TFK_COUNT(spellings); i++) {
        OK(tfk_size_parse(spellings[i], &size, &err));
        assert_string_equal(tfk_size_format(&size).text, "1024x768");
    }
    for (size_t i = 0; i < TFK_COUNT(mistakes); i++)
        FAILS(tfk_size_parse(mistakes[i], &size, &err), TFK_INVALID, "is not a size");
    FAILS(tfk_size_parse("1x2x3x4x5x6x7x8x9", &size, &err), TFK_INVALID, "dimensions");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(reading_creates_no_file),
        STORE_TEST(a_trial_comes_back_whole),
        STORE_TEST(a_later_record_supersedes_but_keeps_the_counters),
        STORE_TEST(another_objective_reuses_trials_without_their_value),
        STORE_TEST(trials_reach_the_disk_unasked),
        STORE_TEST(a_failed_write_surfaces_and_keeps_earlier_trials),
        STORE_TEST(importing_again_adds_only_what_is_new),
        STORE_TEST(a_limit_keeps_the_best_and_a_sample),
        STORE_TEST(merging_twice_adds_nothing_and_keeps_the_later_verdict),
        STORE_TEST(foreign_files_are_refused),
        STORE_TEST(a_newer_database_is_refused),
        STORE_TEST(a_damaged_database_is_refused),
        STORE_TEST(eight_writers_lose_nothing),
        STORE_TEST(a_short_wait_gives_up_on_a_lock),
        STORE_TEST(an_interrupt_ends_the_wait_for_a_lock_and_loses_nothing),
        STORE_TEST(a_run_that_ends_locked_out_loses_nothing),
        STORE_TEST(a_reader_recovers_from_a_killed_writer),
        cmocka_unit_test(sizes_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
