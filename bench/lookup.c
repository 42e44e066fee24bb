/* Measures the CPU time of look-up in a database of a million trials, all of one kernel.
 *
 *     bench_lookup DATABASE [DEVICES SIZES]
 *
 * The database is filled if it does not exist, by default for 10 devices at 10 sizes. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tunefork/lookup.h>
#include <unistd.h>

#include "base/random.h"
#include "base/stats.h"
#include "store/store.h"

enum { TRIALS = 1000000, OPENINGS = 21, REPEATS = 1000000, SIZE_STEP = 1024 };

static tfk_error err;

static void check(tfk_status status) {
    if (status == TFK_OK) return;
    fprintf(stderr, "bench_lookup: %s\n", err.message);
    exit(1);
}

/* Nothing here waits, so this is the wall time of an idle machine. */
static double cpu_ms(void) {
    return 1e3 * (double)clock() / CLOCKS_PER_SEC;
}

/* A configuration is about as good everywhere, within a factor of two; one in twenty fails. */
static void add_run(tfk_batch *batch, long device, long size, long count, tfk_random *random) {
    tfk_run run = {.name = "gemm", .size = {{SIZE_STEP * (size + 1)}, 1}};
    run.device = (tfk_device){.vendor = "NVIDIA", .type = "GPU"};
    snprintf(run.device.name, sizeof run.device.name, "GPU %ld", device);
    run.details = json_pack("{s[s]}", "constraints", "ProblemSize[0] % 2 ** A == 0");
    check(tfk_batch_run(batch, &run, &err));
    json_decref(run.details);
    tfk_trial trial = {.objective = NAN, .elapsed_s = NAN};
    check(tfk_config_create(&trial.config, &err));
    for (long i = 0; i < count; i++) {
        check(tfk_config_set(trial.config, "A", tfk_int(i % 8), &err));
        check(tfk_config_set(trial.config, "B", tfk_int(i / 8), &err));
        tfk_random own = tfk_random_seeded((uint64_t)i);
        trial.outcome = tfk_random_below(&own, 20) ? TFK_OUTCOME_CORRECT : TFK_OUTCOME_COMPILE;
        trial.time_ms = (1 + 9 * tfk_random_unit(&own)) * (1 + tfk_random_unit(random));
        check(tfk_batch_add(batch, &trial, &err));
    }
    tfk_config_destroy(trial.config);
}

static void fill(const char *path, long devices, long sizes) {
    tfk_store *store = NULL;
    tfk_batch *batch = NULL;
    tfk_random random = tfk_random_seeded(1);
    check(tfk_store_open(path, TFK_STORE_WRITE, &store, &err));
    check(tfk_batch_begin(store, &batch, &err));
    for (long i = 0; i < devices * sizes; i++)
        add_run(batch, i / sizes, i % sizes, TRIALS / (devices * sizes), &random);
    check(tfk_batch_commit(batch, NULL, &err));
    tfk_batch_destroy(batch);
    tfk_store_close(store);
}

static void measure(const char *path, const char *label, const char *device, int64_t size) {
    tfk_query *query = NULL;
    tfk_lookup *lookup = NULL;
    const tfk_reply *reply = NULL;
    check(tfk_query_create("gemm", &query, &err));
    check(tfk_query_set(query, "device", device, &err));
    double first_ms[OPENINGS];
    for (size_t i = 0; i < OPENINGS; i++) {
        tfk_lookup_close(lookup);
        double start_ms = cpu_ms();
        check(tfk_lookup_open(path, &lookup, &err));
        check(tfk_lookup_find(lookup, query, &size, 1, &reply, &err));
        first_ms[i] = cpu_ms() - start_ms;
    }
    double start_ms = cpu_ms();
    for (size_t i = 0; i < REPEATS; i++)
        check(tfk_lookup_find(lookup, query, &size, 1, &reply, &err));
    printf("%-28s open and first %5.2f ms (median of %d), repeat %.0f ns\n", label,
           tfk_median(first_ms, OPENINGS), OPENINGS, (cpu_ms() - start_ms) * 1e6 / REPEATS);
    tfk_lookup_close(lookup);
    tfk_query_destroy(query);
}

int main(int argc, char **argv) {
    long devices = argc == 4 ? strtol(argv[2], NULL, 10) : 10;
    long sizes = argc == 4 ? strtol(argv[3], NULL, 10) : 10;
    if ((argc != 2 && argc != 4) || devices < 1 || sizes < 1 || devices > TRIALS / sizes) {
        fputs("usage: bench_lookup DATABASE [DEVICES SIZES]\n", stderr);
        return 2;
    }
    if (access(argv[1], F_OK) != 0) fill(argv[1], devices, sizes);
    measure(argv[1], "tuned device and size", "GPU 0", SIZE_STEP);
    measure(argv[1], "tuned device, other size", "GPU 0", SIZE_STEP + 128);
    measure(argv[1], "unseen device", "RTX 9090", SIZE_STEP);
    measure(argv[1], "unseen device, odd size", "RTX 9090", SIZE_STEP + 1);
    return 0;
}
