/* The JSON that describes a search. docs/tuning.md lists its keys. */
#ifndef TFK_TUNER_SUMMARY_H
#define TFK_TUNER_SUMMARY_H

#include "tuner/loop.h"

/* All give a new reference, or NULL if memory ran out. */

/* null for no trial. */
json_t *tfk_summary_trial(const tfk_trial *trial);
json_t *tfk_summary_space(const tfk_space *space);
/* The best trial, the counts, and why the search ended. */
json_t *tfk_summary_search(const tfk_loop *loop);
/* The searcher and the objective, added to `*summary` as by tfk_json_put(). */
void tfk_summary_add_method(json_t **summary, const tfk_campaign *campaign);

/* The positions of the trials that no other beats in both objectives, best in the first one first.
 * Release with free(). */
tfk_status tfk_pareto_front(const tfk_loop *loop, size_t **out, size_t *count, tfk_error *err);

const char *tfk_stop_name(tfk_stop stop);

#endif
