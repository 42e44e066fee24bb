/* The words that other tools use for outcomes, units, counters and objectives. */
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "formats/reader.h"

bool tfk_outcome_of_word(const char *word, tfk_outcome *out) {
    static const struct {
        const char *word;
        tfk_outcome outcome;
    } words[] = {
        /* T4 */
        {"runtime", TFK_OUTCOME_CRASH},
        {"correctness", TFK_OUTCOME_WRONG},
        {"constraints", TFK_OUTCOME_LAUNCH},
        /* Kernel Tuner */
        {"CompilationFailedConfig", TFK_OUTCOME_COMPILE},
        {"RuntimeFailedConfig", TFK_OUTCOME_CRASH},
        {"InvalidConfig", TFK_OUTCOME_LAUNCH},
        {"ErrorConfig", TFK_OUTCOME_CRASH},
        /* KTT */
        {"Ok", TFK_OUTCOME_CORRECT},
        {"ComputationFailed", TFK_OUTCOME_CRASH},
        {"CompilationFailed", TFK_OUTCOME_COMPILE},
        {"ValidationFailed", TFK_OUTCOME_WRONG},
        {"DeviceLimitsExceeded", TFK_OUTCOME_LAUNCH},
    };
    if (tfk_outcome_parse(word, out)) return true;
    for (size_t i = 0; word && i < TFK_COUNT(words); i++) {
        if (strcasecmp(word, words[i].word) != 0) continue;
        *out = words[i].outcome;
        return true;
    }
    return false;
}

double tfk_unit_ms(const char *unit) {
    static const struct {
        const char *word;
        double ms;
    } units[] = {
        {"ms", 1},    {"milliseconds", 1}, {"miliseconds", 1},     {"us", 1e-3},
        {"µs", 1e-3}, {"μs", 1e-3},        {"microseconds", 1e-3}, {"ns", 1e-6},
        {"s", 1e3},   {"seconds", 1e3},    {"nanoseconds", 1e-6},
    };
    for (size_t i = 0; i < TFK_COUNT(units); i++) {
        if (strcasecmp(unit, units[i].word) == 0) return units[i].ms;
    }
    return 0;
}

double tfk_to_ms(double amount, double unit_ms) {
    return unit_ms < 1 ? amount / round(1 / unit_ms) : amount * unit_ms;
}

static bool matches_any(const char *name, const char *const *patterns, size_t count, int flags) {
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], name, flags) == 0) return true;
    }
    return false;
}

bool tfk_is_counter_name(const char *name) {
    static const char *const patterns[] = {
        "?*__*.*",    "*_utilization", "*_transactions",     "*_efficiency",
        "inst_*",     "flop_count_*",  "achieved_occupancy", "local_memory_overhead",
        "*_hit_rate", "stall_*",       "*_per_request",      "gld_*",
        "gst_*",      "dram_*",
    };
    /* Asked of every figure of every record, and each pattern has an underscore. */
    return strchr(name, '_') && matches_any(name, patterns, TFK_COUNT(patterns), 0);
}

bool tfk_is_maximized_name(const char *objective) {
    static const char *const patterns[] = {"score", "fitness", "*flop*", "*B/s", "*throughput*"};
    return objective && matches_any(objective, patterns, TFK_COUNT(patterns), FNM_CASEFOLD);
}
