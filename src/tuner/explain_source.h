/* The trials that `explain` and `train` work on. */
#ifndef TFK_TUNER_EXPLAIN_SOURCE_H
#define TFK_TUNER_EXPLAIN_SOURCE_H

#include "base/options.h"
#include "problem/run.h"

/* The first member of both calls' settings. */
typedef struct tfk_trial_source {
    char *source, *db, *name, *run, *device, *size, *precision;
} tfk_trial_source;

#define TFK_SOURCE_OPTION(field)                                                                   \
    { #field, TFK_OPTION_TEXT, offsetof(tfk_trial_source, field), 0, 0, NULL, "" }
#define TFK_SOURCE_OPTIONS                                                                         \
    TFK_SOURCE_OPTION(source), TFK_SOURCE_OPTION(db), TFK_SOURCE_OPTION(name),                     \
        TFK_SOURCE_OPTION(run), TFK_SOURCE_OPTION(device), TFK_SOURCE_OPTION(size),                \
        TFK_SOURCE_OPTION(precision)

/* Sets names and values that come in turn, up to a NULL name. */
tfk_status tfk_options_set_pairs(const tfk_option *table, void *settings, const char *const *pairs,
                                 tfk_error *err);

/* From the database: the newest series that fits and has trials, or if asked, counters. */
tfk_status tfk_trial_source_read(const tfk_trial_source *source, bool with_counters,
                                 tfk_recording *out, tfk_error *err);
/* Where the trials are from, or NULL if memory ran out. */
json_t *tfk_trial_source_to_json(const tfk_trial_source *source, const tfk_run *run);

/* Takes over `answer`, which is NULL if memory ran out. */
tfk_status tfk_answer_with_json(json_t *answer, char **out, tfk_error *err);

#endif
