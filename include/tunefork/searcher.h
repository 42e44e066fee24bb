/** A search strategy of your own. The tuner keeps the budget, the storage and the checking; the
 *  searcher only chooses what to try next. Its callbacks run on the thread that tunes. One that
 *  returns anything but TFK_OK, having called tfk_fail(), ends the run with TFK_CALLBACK.
 *
 *  A point is a configuration as an array with one value index for each parameter. */
#ifndef TUNEFORK_SEARCHER_H
#define TUNEFORK_SEARCHER_H

#include <tunefork/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The space and the progress of one search; valid only during a callback. */
typedef struct tfk_search tfk_search;

TFK_API size_t tfk_search_parameter_count(const tfk_search *search);
/** NULL past the last parameter. */
TFK_API const char *tfk_search_parameter_name(const tfk_search *search, size_t parameter);
/** 0 past the last parameter. */
TFK_API size_t tfk_search_value_count(const tfk_search *search, size_t parameter);
/** False, writing nothing, if there is no such value. */
TFK_API bool tfk_search_value(const tfk_search *search, size_t parameter, uint32_t index,
                              tfk_value *out);
/** Whether the point meets the constraints and is neither finished nor in flight. */
TFK_API bool tfk_search_is_new(const tfk_search *search, const uint32_t *point);
/** Draws uniformly among the new points, following the run's seed. False if none is left. */
TFK_API bool tfk_search_sample(tfk_search *search, uint32_t *point);

typedef enum tfk_answer {
    TFK_ANSWER_TRY = 0,  /**< try the point */
    TFK_ANSWER_WAIT = 1, /**< ask again after the next result; with nothing in flight, as DONE */
    TFK_ANSWER_DONE = 2, /**< end the search once the trials in flight have finished */
} tfk_answer;

/** Zero it, then set `size`, `ask` and what else you need. Later releases only add members. */
typedef struct tfk_searcher {
    size_t size; /**< sizeof(tfk_searcher) */
    void *user;
    /** A search begins: once in a run, or once for each parameter group. May be NULL. */
    tfk_status (*start)(void *user, tfk_search *search, tfk_error *err);
    /** Fills `point`, or changes `*answer` from TFK_ANSWER_TRY. It is called again before earlier
     *  points are told when several trials run at once. A point that is not new is passed over at
     *  no cost and is not told; a million of those in a row end the search. */
    tfk_status (*ask)(void *user, tfk_search *search, uint32_t *point, tfk_answer *answer,
                      tfk_error *err);
    /** Results come in any order, also for points that were not asked for: the default, and those
     *  of a resumed run. `cost` is lower for better (a maximised objective is negated) and NaN for
     *  a failure. May be NULL. */
    tfk_status (*tell)(void *user, tfk_search *search, const uint32_t *point, double cost,
                       const tfk_trial *trial, tfk_error *err);
} tfk_searcher;

#ifdef __cplusplus
}
#endif
#endif
