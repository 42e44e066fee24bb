/* What online tuning costs an application, on recorded spaces with noise added.
 *
 *     bench_online_replay FOLDER [SEEDS [SETTING=VALUE]...]
 *
 * Each folder in FOLDER holds space.t1.json and a recording for each device. A run makes 2,000
 * calls on one recording and 2,000 more on the next device's. Figures are ratios to always running
 * the optimum; a configuration that fails costs the median time. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "base/table.h"
#include "formats/formats.h"
#include "online/choices.h"

enum { CALLS = 2000, LAST_CALLS = 500, RANDOM_TRIALS = 50, MAX_DEVICES = 16 };
#define NOISE 0.05
#define TARGET 1.12

typedef struct device {
    tfk_recording recording;
    tfk_table rows;
    double best_ms, median_ms;
} device;

typedef struct figures {
    double total, random, shifted, settled, trials;
} figures;

static tfk_error err;

static void need(bool success) {
    if (success) return;
    fprintf(stderr, "%s\n", err.message);
    exit(2);
}

static tfk_hash key_of(const tfk_config *config) {
    tfk_hash key = {0};
    for (size_t i = 0; i < tfk_config_count(config); i++)
        tfk_hash_add_value(&key, *tfk_config_value(config, i));
    return key;
}

static void load_device(const char *path, device *out) {
    need(tfk_recording_read(path, &out->recording, &err) == TFK_OK);
    double *times = calloc(out->recording.count, sizeof *times);
    size_t correct = 0;
    for (size_t i = 0; i < out->recording.count; i++) {
        const tfk_trial *trial = out->recording.trials[i];
        need(times && tfk_table_put(&out->rows, key_of(trial->config), i));
        if (trial->outcome == TFK_OUTCOME_CORRECT) times[correct++] = trial->time_ms;
    }
    out->median_ms = tfk_median(times, correct);
    out->best_ms = times[0];
    free(times);
}

static tfk_choices *load_choices(const char *path, bool with_defaults) {
    tfk_choices *choices = NULL;
    need(tfk_choices_create(&choices, &err) == TFK_OK);
    json_t *file = json_load_file(path, 0, NULL);
    const json_t *space = json_object_get(file, "ConfigurationSpace"), *item;
    size_t i;
    json_array_foreach(json_object_get(space, "TuningParameters"), i, item) {
        const char *name = tfk_json_get_text(item, "Name");
        tfk_choices_add_list(choices, name, tfk_json_get_text(item, "Values"), NULL);
        if (with_defaults)
            tfk_choices_set_default(choices, name, tfk_int(tfk_json_get_int(item, "Default")),
                                    NULL);
    }
    json_array_foreach(json_object_get(space, "Conditions"), i, item) {
        tfk_choices_constrain(choices, tfk_json_get_text(item, "Expression"), NULL);
    }
    json_decref(file);
    return choices;
}

/* Where a file's defaults break its own constraints, the first valid configuration stands in. */
static tfk_choices *usable_choices(const char *path) {
    tfk_choices *choices = load_choices(path, true);
    tfk_space *space = NULL;
    tfk_index start[TFK_MAX_PARAMETERS];
    bool usable = tfk_choices_build(choices, &space, start, NULL) == TFK_OK;
    tfk_space_destroy(space);
    if (usable) return choices;
    tfk_choices_destroy(choices);
    return load_choices(path, false);
}

/* Adds the row's time to `spent` and returns what a measurement of it says. */
static double run_row(const device *on, size_t row, tfk_random *random, double *spent) {
    const tfk_trial *trial = on->recording.trials[row];
    bool works = trial->outcome == TFK_OUTCOME_CORRECT;
    *spent += (works ? trial->time_ms : on->median_ms) / on->best_ms;
    return works ? trial->time_ms * exp(NOISE * tfk_random_normal(random)) : INFINITY;
}

static double run_calls(tfk_region *region, const device *on, size_t calls, tfk_random *random) {
    double spent = 0;
    for (size_t i = 0; i < calls; i++) {
        tfk_call call;
        size_t row = 0;
        if (!tfk_table_find(&on->rows, key_of(tfk_region_begin(region, NULL, 0, &call)), &row))
            need(!tfk_fail(&err, TFK_INVALID, "the space has a point that is not recorded"));
        tfk_region_report(region, call, run_row(on, row, random, &spent));
    }
    return spent / (double)calls;
}

static double random_then_exploit(const device *on, tfk_random *random) {
    double spent = 0, lowest = INFINITY;
    size_t best = 0;
    for (size_t i = 0; i < CALLS; i++) {
        size_t row = i < RANDOM_TRIALS ? tfk_random_below(random, on->recording.count) : best;
        double seen = run_row(on, row, random, &spent);
        if (i >= RANDOM_TRIALS || seen >= lowest) continue;
        lowest = seen;
        best = row;
    }
    return spent / CALLS;
}

static double count_trials(tfk_online *online) {
    char *text = NULL;
    need(tfk_online_summary(online, &text, &err) == TFK_OK);
    json_t *summary = json_loads(text, 0, NULL);
    json_int_t trials = 0;
    json_unpack(summary, "{s[{s[{sI}]}]}", "regions", "contexts", "trials", &trials);
    json_decref(summary);
    tfk_free(text);
    return (double)trials;
}

static void run_once(const tfk_choices *choices, const device *first, const device *second,
                     int seed, char **settings, figures *sums) {
    tfk_online *online = NULL;
    tfk_region *region = NULL;
    char text[256];
    snprintf(text, sizeof text, "%d", seed);
    need(!tfk_online_create(&online, &err) && !tfk_online_set(online, "db", ":memory:", &err) &&
         !tfk_online_set(online, "seed", text, &err));
    for (; *settings; settings++) {
        size_t length = strcspn(*settings, "=");
        snprintf(text, sizeof text, "%.*s", (int)length, *settings);
        need(!tfk_online_set(online, text, *settings + length + ((*settings)[length] != 0), &err));
    }
    need(tfk_region_declare(online, "kernel", choices, &region, &err) == TFK_OK);

    tfk_random random = tfk_random_seeded(~(uint64_t)seed);
    double early = run_calls(region, first, CALLS - LAST_CALLS, &random);
    double late = run_calls(region, first, LAST_CALLS, &random);
    sums->total += (early * (CALLS - LAST_CALLS) + late * LAST_CALLS) / CALLS;
    sums->settled += late;
    sums->trials += count_trials(online);
    run_calls(region, second, CALLS - LAST_CALLS, &random);
    sums->shifted += run_calls(region, second, LAST_CALLS, &random);
    sums->random += random_then_exploit(first, &random);
    tfk_online_destroy(online);
}

/* Prints a line for each recording, adds the logarithms of its means to `logs`, and counts it. */
static size_t run_kernel(const char *space_path, int seeds, char **settings, figures *logs) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%.*s/*.csv.gz", (int)(strrchr(space_path, '/') - space_path),
             space_path);
    glob_t files;
    if (glob(pattern, 0, NULL, &files) != 0) return 0;
    size_t count = files.gl_pathc < MAX_DEVICES ? files.gl_pathc : MAX_DEVICES;
    device devices[MAX_DEVICES] = {0};
    for (size_t i = 0; i < count; i++) load_device(files.gl_pathv[i], &devices[i]);
    tfk_choices *choices = usable_choices(space_path);
    for (size_t i = 0; i < count; i++) {
        figures sums = {0};
        for (int seed = 0; seed < seeds; seed++)
            run_once(choices, &devices[i], &devices[(i + 1) % count], seed, settings, &sums);
        printf("%7.3f %7.3f %8.3f %11.3f %6.0f  %s\n", sums.total / seeds, sums.random / seeds,
               sums.settled / seeds, sums.shifted / seeds, sums.trials / seeds, files.gl_pathv[i]);
        logs->total += log(sums.total / seeds);
        logs->random += log(sums.random / seeds);
        logs->settled += log(sums.settled / seeds);
        logs->shifted += log(sums.shifted / seeds);
        logs->trials += log(sums.trials / seeds);
    }
    for (size_t i = 0; i < count; i++) {
        tfk_recording_clear(&devices[i].recording);
        tfk_table_clear(&devices[i].rows);
    }
    tfk_choices_destroy(choices);
    globfree(&files);
    return count;
}

int main(int argc, char **argv) {
    char pattern[4096];
    glob_t spaces;
    int seeds = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 20;
    snprintf(pattern, sizeof pattern, "%s/*/space.t1.json", argc > 1 ? argv[1] : "");
    if (argc < 2 || seeds < 1 || glob(pattern, 0, NULL, &spaces) != 0) {
        fprintf(stderr, "usage: %s FOLDER [SEEDS [SETTING=VALUE]...]\n", argv[0]);
        return 2;
    }
    printf("  total  random last 500 after shift trials\n");
    figures logs = {0};
    double count = 0;
    for (size_t i = 0; i < spaces.gl_pathc; i++)
        count += (double)run_kernel(spaces.gl_pathv[i], seeds, argv + (argc > 3 ? 3 : argc), &logs);
    globfree(&spaces);
    printf("%7.3f %7.3f %8.3f %11.3f %6.0f  geometric mean of %.0f\n", exp(logs.total / count),
           exp(logs.random / count), exp(logs.settled / count), exp(logs.shifted / count),
           exp(logs.trials / count), count);
    return exp(logs.total / count) <= TARGET && exp(logs.shifted / count) <= TARGET ? 0 : 1;
}
