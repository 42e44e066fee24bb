/* An imagined application with one tuned parameter, x. Costs are supplied and planning is not
 * rationed, so no test depends on the clock. */
#ifndef TESTS_ONLINE_SUPPORT_H
#define TESTS_ONLINE_SUPPORT_H

#include <tunefork/online.h>

#include "base/json.h"
#include "base/random.h"
#include "support.h"

static inline tfk_online *open_tuner(const char *db, const char *mode) {
    tfk_online *online = NULL;
    OK(tfk_online_create(&online, &err));
    OK(tfk_online_set(online, "db", db, &err));
    OK(tfk_online_set(online, "mode", mode, &err));
    OK(tfk_online_set(online, "overhead", "1", &err));
    return online;
}

/* Whether that succeeded shows in the diagnostics. */
static inline tfk_region *declare(tfk_online *online, const char *name, const char *values) {
    tfk_choices *choices;
    tfk_region *region;
    tfk_choices_create(&choices, NULL);
    tfk_choices_add_list(choices, "x", values, NULL);
    tfk_region_declare(online, name, choices, &region, NULL);
    tfk_choices_destroy(choices);
    return region;
}

static inline int64_t begin(tfk_region *region, const char *context, double size, tfk_call *call) {
    return tfk_config_int(tfk_region_begin(region, context, size, call), "x", -1);
}

/* 1 at the optimum, and a quarter more for each step away from it. */
static inline double valley(int64_t x, int64_t optimum) {
    return 1 + 0.25 * fabs((double)(x - optimum));
}

typedef struct outcome {
    int64_t first, last;
    size_t changes; /* from one call's x to the next's */
} outcome;

static inline outcome run(tfk_region *region, const char *context, double size, int64_t optimum,
                          size_t calls) {
    tfk_random random = tfk_random_seeded(calls);
    outcome seen = {0};
    for (size_t i = 0; i < calls; i++) {
        tfk_call call;
        int64_t x = begin(region, context, size, &call);
        tfk_region_report(region, call,
                          valley(x, optimum) * exp(0.05 * tfk_random_normal(&random)));
        if (i == 0) seen.first = seen.last = x;
        seen.changes += x != seen.last;
        seen.last = x;
    }
    return seen;
}

static inline void expect_settled(tfk_region *region, const char *context, double size,
                                  int64_t optimum) {
    outcome seen = run(region, context, size, optimum, 200);
    assert_int_equal(seen.first, optimum);
    assert_int_equal(seen.changes, 0);
}

static inline void expect_one_diagnostic(tfk_online *online, const char *words) {
    REQUIRE(tfk_online_diagnostic(online, &err), "no diagnostic about '%s'", words);
    REQUIRE(strstr(err.message, words), "wanted '%s', got '%s'", words, err.message);
    REQUIRE(!tfk_online_diagnostic(online, &err), "a second diagnostic: %s", err.message);
}

/* The contexts of the first region; the caller owns them. */
static inline json_t *summary_contexts(tfk_online *online) {
    char *text = NULL;
    json_t *contexts = NULL;
    OK(tfk_online_summary(online, &text, &err));
    json_t *summary = json_loads(text, 0, NULL);
    assert_int_equal(json_unpack(summary, "{s[{sO}]}", "regions", "contexts", &contexts), 0);
    json_decref(summary);
    tfk_free(text);
    return contexts;
}

#endif
