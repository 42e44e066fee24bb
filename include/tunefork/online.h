/** Tuning inside a running application.
 *
 *      tfk_online_create(&online, NULL);
 *      tfk_choices_create(&choices, NULL);
 *      tfk_choices_add_list(choices, "block", "[64, 16, 32, 128]", NULL);
 *      tfk_region_declare(online, "sweep", choices, &sweep, NULL);
 *      while (working) {
 *          tfk_call call;
 *          const tfk_config *config = tfk_region_begin(sweep, NULL, n, &call);
 *          do_sweep(n, tfk_config_int(config, "block", 64));
 *          tfk_region_end(sweep, call);
 *      }
 *      tfk_online_destroy(online);
 *
 *  Nothing here needs checking for the application to go on: whatever fails gives one diagnostic
 *  and the default configuration, and every call accepts the NULL that a failed create leaves.
 *  Calls on an online tuner and its regions may overlap from any threads, except for
 *  tfk_online_destroy(). docs/online.md describes the policy. */
#ifndef TUNEFORK_ONLINE_H
#define TUNEFORK_ONLINE_H

#include <tunefork/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What a region may choose from. Each parameter's default is its first value unless said
 *  otherwise. A call that fails is remembered, and makes the declaration unusable. */
typedef struct tfk_choices tfk_choices;

/** Sets `*out` to NULL on failure. */
TFK_API tfk_status tfk_choices_create(tfk_choices **out, tfk_error *err);
TFK_API void tfk_choices_destroy(tfk_choices *choices);

/** Adds a parameter. If its values are all numbers, near ones are expected to behave alike. */
TFK_API tfk_status tfk_choices_add(tfk_choices *choices, const char *name, const tfk_value *values,
                                   size_t count, tfk_error *err);
/** The same from an expression as in a problem file, such as "[2**i for i in range(8)]". */
TFK_API tfk_status tfk_choices_add_list(tfk_choices *choices, const char *name, const char *values,
                                        tfk_error *err);
/** Adds a parameter whose values have no order, even if they are numbers. */
TFK_API tfk_status tfk_choices_add_categories(tfk_choices *choices, const char *name,
                                              const tfk_value *values, size_t count,
                                              tfk_error *err);
/** Adds `low`, `low + step`, ... up to and including `high`: integers if all three are. A step of 0
 *  means any value between. At most 1,025 values of a range are candidates, spread over all of it,
 *  and so is a default anywhere within it. */
TFK_API tfk_status tfk_choices_add_range(tfk_choices *choices, const char *name, tfk_value low,
                                         tfk_value high, tfk_value step, tfk_error *err);
/** Adds `depth` parameters of which each one's values depend on those before it. `rows` lists the
 *  allowed combinations, `depth` values each; the first is the default. */
TFK_API tfk_status tfk_choices_add_nested(tfk_choices *choices, const char *const *names,
                                          size_t depth, const tfk_value *rows, size_t row_count,
                                          tfk_error *err);

/** The largest team that can run with this vector length; 0 if none can. */
typedef int64_t (*tfk_team_limit)(void *user, int64_t vector_length);

/** Adds "vector_length" (`max_vector_length` and its halves, ascending) and within it "team_size"
 *  (the limit and its halves, descending). A positive `vector_length` or `team_size` fixes that
 *  one. `limit` is called only during this call. */
TFK_API tfk_status tfk_choices_add_team(tfk_choices *choices, int64_t team_size,
                                        int64_t vector_length, int64_t max_vector_length,
                                        tfk_team_limit limit, void *user, tfk_error *err);
/** Adds "<name>_0" to "<name>_<rank - 1>": powers of two whose product is at most `max_product`. */
TFK_API tfk_status tfk_choices_add_tiles(tfk_choices *choices, const char *name, size_t rank,
                                         int64_t max_product, tfk_error *err);
/** Adds a percentage from 5 to 100 in steps of 5, with the default 100. */
TFK_API tfk_status tfk_choices_add_occupancy(tfk_choices *choices, const char *name,
                                             tfk_error *err);

/** Allows only configurations for which the expression, as in a problem file, holds. */
TFK_API tfk_status tfk_choices_constrain(tfk_choices *choices, const char *expression,
                                         tfk_error *err);
TFK_API tfk_status tfk_choices_set_default(tfk_choices *choices, const char *name, tfk_value value,
                                           tfk_error *err);
/** Adds the parameters, constraints and defaults of `other`, whose names must be new. */
TFK_API tfk_status tfk_choices_combine(tfk_choices *choices, const tfk_choices *other,
                                       tfk_error *err);

/** The configuration at one fraction in [0, 1) per parameter: of the n values open to a parameter
 *  after the earlier ones, fraction f takes number floor(f * n). If that breaks a constraint, the
 *  result is a valid configuration near it. The caller owns `*out`. */
TFK_API tfk_status tfk_choices_at(const tfk_choices *choices, const double *fractions, size_t count,
                                  tfk_config **out, tfk_error *err);

/** Settings, the database and the regions of one application. */
typedef struct tfk_online tfk_online;

/** Sets `*out` to NULL on failure. */
TFK_API tfk_status tfk_online_create(tfk_online **out, tfk_error *err);
/** Saves what was learnt and releases the regions. */
TFK_API void tfk_online_destroy(tfk_online *online);

/** Changes a setting for the regions declared afterwards.
 *
 *  - "mode": "tune"; "frozen", which only looks up; or "off", which gives the defaults.
 *  - "db": the database, fixed by the first declaration. ":memory:" keeps nothing.
 *  - "application", "device": what is learnt is kept apart by these names.
 *  - "calls": how many calls of each context to expect (2000). More justify more exploring.
 *  - "risk": the share of time by which exploring may fall behind the default (0.05).
 *  - "overhead": the share of a region's time that choosing candidates may take (0.025).
 *  - "contexts": how many contexts a region keeps (256).
 *  - "seed".
 *
 *  TFK_INVALID, changing nothing, for an unknown name or a malformed value. */
TFK_API tfk_status tfk_online_set(tfk_online *online, const char *name, const char *value,
                                  tfk_error *err);

/** Takes the oldest diagnostic not yet taken; false if there is none. Each kind of fault is
 *  reported once for the tuner or for a region. */
TFK_API bool tfk_online_diagnostic(tfk_online *online, tfk_error *out);
/** Writes what was learnt now. A thread also does so every few seconds. */
TFK_API tfk_status tfk_online_save(tfk_online *online, tfk_error *err);
/** The regions and their contexts as JSON (docs/online.md). Release it with tfk_free(). */
TFK_API tfk_status tfk_online_summary(tfk_online *online, char **json, tfk_error *err);

/** A piece of the application that is run again and again. It lives as long as its tuner. */
typedef struct tfk_region tfk_region;

/** Declares a region, which does not need `choices` afterwards, and reads what is known about it.
 *  `*out` is usable even on failure: it then always gives the defaults, as far as they were
 *  declared (or is NULL, which gives no values at all). */
TFK_API tfk_status tfk_region_declare(tfk_online *online, const char *name,
                                      const tfk_choices *choices, tfk_region **out, tfk_error *err);

/** One execution of a region. Never 0. */
typedef uint64_t tfk_call;

/** The configuration for this call, valid as long as the region. Each `context` (or
 *  NULL) has an optimum of its own, and so has each `size` (or 0), except that near sizes share
 *  one. Any number of calls may be open, of one region or several, and may finish in any order. */
TFK_API const tfk_config *tfk_region_begin(tfk_region *region, const char *context, double size,
                                           tfk_call *call);
/** Finishes a call, whose cost is the time since it began. */
TFK_API void tfk_region_end(tfk_region *region, tfk_call call);
/** Finishes a call with the caller's cost instead, at any later time and from any thread. INFINITY
 *  means that the configuration failed, and must not be given again. */
TFK_API void tfk_region_report(tfk_region *region, tfk_call call, double cost_ms);
/** Finishes a call without learning from it. */
TFK_API void tfk_region_cancel(tfk_region *region, tfk_call call);

struct tfk_problem;

/** Declares a region that tunes a problem's kernel on the application's own buffers. The problem is
 *  attached to them, and must stay unchanged for as long as the tuner lives. Candidates are
 *  compiled and checked in the background, in worker processes and on the problem's test data; only
 *  those that passed touch the buffers. Waits for the first one. The problem's callbacks are also
 *  called from the background thread. On failure `*out` is NULL. */
TFK_API tfk_status tfk_region_declare_kernel(tfk_online *online, const struct tfk_problem *problem,
                                             tfk_region **out, tfk_error *err);
/** Runs the kernel once on the buffers, waits for it, and learns from its time. `config`, which may
 *  be NULL, receives what was run. Calls on one region take turns. */
TFK_API tfk_status tfk_region_run(tfk_region *region, const tfk_config **config, tfk_error *err);

#ifdef __cplusplus
}
#endif
#endif
