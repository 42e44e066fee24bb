/** Learning from finished trials: why the winner wins, and a model for the next search.
 *
 *  `settings` is names and values in turn, ended by NULL; it may itself be NULL. Both calls take
 *  - "source": a recording, a problem file whose stored trials are wanted, or a problem's name;
 *  - "db", "name", "run", "device", "size", "precision": which stored trials, the newest that fit.
 *
 *  Both hand over a JSON object, described in docs/counters.md, to be released with tfk_free().
 *  They give TFK_NOT_FOUND if the database has nothing that fits, and never change it. */
#ifndef TUNEFORK_EXPLAIN_H
#define TUNEFORK_EXPLAIN_H

#include <tunefork/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What limits a configuration, how it differs from the default, and which parameters matter.
 *  Also takes "config" (instead of the winner), "baseline" (instead of the default) and
 *  "multiprocessors". */
TFK_API tfk_status tfk_explain(const char *const *settings, char **json, tfk_error *err);

/** Fits trees that predict hardware counters from parameters, writes them to the file `output` for
 *  the tuner's "model" setting, and reports their error on rows held out. Also takes "fraction" (of
 *  the rows to train on) and "seed". */
TFK_API tfk_status tfk_train(const char *const *settings, const char *output, char **json,
                             tfk_error *err);

#ifdef __cplusplus
}
#endif
#endif
