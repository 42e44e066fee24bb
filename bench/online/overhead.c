/* The tuner's own time: for a settled call, and while it explores short regions. Exits with 1 if a
 * target is missed. Times are the thread's CPU time, so other work on the machine matters little.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tunefork/online.h>
#include <unistd.h>

#include "base/random.h"

enum { SETTLED_CALLS = 2000000, EXPLORING_CALLS = 2000, SEEDS = 20 };
#define TARGET_NS 100
#define TARGET_SHARE 0.05

/* These stand in for the C library's, in every library of the process. */
static _Thread_local size_t allocations;
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    allocations++;
    return __libc_realloc(memory, size);
}

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

/* 65,536 configurations. */
static tfk_region *declare(tfk_online **online, const char *db, int seed) {
    static const char *const names[] = {"a", "b", "c", "d"};
    char text[16];
    snprintf(text, sizeof text, "%d", seed);
    tfk_choices *choices;
    tfk_region *region;
    tfk_online_create(online, NULL);
    tfk_online_set(*online, "db", db, NULL);
    tfk_online_set(*online, "seed", text, NULL);
    tfk_choices_create(&choices, NULL);
    for (size_t i = 0; i < 4; i++) tfk_choices_add_list(choices, names[i], "range(16)", NULL);
    tfk_region_declare(*online, "bowl", choices, &region, NULL);
    tfk_choices_destroy(choices);
    return region;
}

/* 1 at the optimum, and 1.6 at the default. */
static double slowdown(const tfk_config *config) {
    double sum = 1;
    for (size_t i = 0; i < 4; i++) {
        double off = (double)tfk_config_value(config, i)->as.integer - 5 - 2 * (double)i;
        sum += off * off / 460;
    }
    return sum;
}

static bool measure_settled(const char *what, const char *context, double size, bool is_timed) {
    tfk_online *online;
    /* With a database there is a second thread, which makes locks dearer. */
    char db[] = "/tmp/tunefork-bench-XXXXXX";
    close(mkstemp(db));
    tfk_region *region = declare(&online, db, 0);
    tfk_call call;
    double cost_ms = 0;
    for (int i = 0; i < 2 * EXPLORING_CALLS; i++) {
        cost_ms = slowdown(tfk_region_begin(region, context, size, &call));
        tfk_region_report(region, call, cost_ms);
    }
    /* An empty region's real time is not what it settled on, so let it settle again. */
    for (int i = 0; is_timed && i < SETTLED_CALLS; i++) {
        tfk_region_begin(region, context, size, &call);
        tfk_region_end(region, call);
    }
    size_t allocated = allocations;
    double start_ms = cpu_ms();
    for (int i = 0; i < SETTLED_CALLS; i++) {
        tfk_region_begin(region, context, size, &call);
        if (is_timed) {
            tfk_region_end(region, call);
        } else {
            tfk_region_report(region, call, cost_ms * (i % 2 ? 1.03 : 0.97));
        }
    }
    double ns = (cpu_ms() - start_ms) * 1e6 / SETTLED_CALLS;
    allocated = allocations - allocated;
    printf("settled, %-36s %5.0f ns, %zu allocations\n", what, ns, allocated);
    tfk_online_destroy(online);
    unlink(db);
    return is_timed || (ns < TARGET_NS && allocated == 0);
}

/* The region is imagined, so all the CPU time is the tuner's and this loop's. The share is taken up
 * to the last trial; the settled calls after it would only flatter it. */
static bool measure_exploring(double region_ms) {
    double worst = 0, sum = 0, final = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        tfk_online *online;
        tfk_region *region = declare(&online, ":memory:", seed);
        tfk_random random = tfk_random_seeded((uint64_t)seed);
        const tfk_config *previous = NULL;
        double start_ms = cpu_ms(), application_ms = 0, share = 0;
        for (int i = 0, changes = 0; i < EXPLORING_CALLS; i++) {
            tfk_call call;
            const tfk_config *config = tfk_region_begin(region, NULL, 0, &call);
            double cost_ms = region_ms * slowdown(config) * (0.9 + 0.2 * tfk_random_unit(&random));
            tfk_region_report(region, call, cost_ms);
            application_ms += cost_ms;
            if (config != previous && ++changes % 16 == 0)
                share = (cpu_ms() - start_ms) / application_ms;
            previous = config;
        }
        final += slowdown(previous) / SEEDS;
        sum += share / SEEDS;
        worst = fmax(worst, share);
        tfk_online_destroy(online);
    }
    printf(
        "exploring %4.0f us regions: %.1f %% of their time (worst %.1f %%), ending at %.2f x the "
        "optimum\n",
        region_ms * 1e3, 100 * sum, 100 * worst, final);
    return worst < TARGET_SHARE;
}

int main(void) {
    bool met = measure_settled("cost supplied:", NULL, 0, false);
    met &= measure_settled("cost supplied, with a name and size:", "smoother", 4096, false);
    met &= measure_settled("timed by the tuner:", NULL, 0, true);
    met &= measure_exploring(0.05);
    met &= measure_exploring(0.5);
    return met ? 0 : 1;
}
