/** The results database: one SQLite file, which many processes may use at once.
 *
 *  Calls that hand over `char *` give text that the caller releases with tfk_free(). The JSON keys
 *  are described in docs/database.md and docs/deployment.md; later releases only add to them. */
#ifndef TUNEFORK_STORE_H
#define TUNEFORK_STORE_H

#include <tunefork/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Calls on one handle must not overlap; threads may each open their own. A call that has waited
 * two minutes for another process's lock gives TFK_UNAVAILABLE. */
typedef struct tfk_store tfk_store;

typedef enum tfk_store_mode {
    TFK_STORE_READ = 0,
    TFK_STORE_WRITE = 1,
} tfk_store_mode;

/** Opens `path`; NULL means $TUNEFORK_DB, else tunefork/results.db under $XDG_DATA_HOME. A file
 *  that does not exist reads as empty, and is created when something is first written. One that is
 *  newer, damaged or not Tunefork's gives TFK_INVALID and is left as it is. ":memory:" keeps
 * nothing beyond the handle. */
TFK_API tfk_status tfk_store_open(const char *path, tfk_store_mode mode, tfk_store **out,
                                  tfk_error *err);
TFK_API void tfk_store_close(tfk_store *store);
TFK_API const char *tfk_store_path(const tfk_store *store);

/** {"runs": [...]}, newest first: those with this problem or kernel name, or all for NULL. */
TFK_API tfk_status tfk_store_list(tfk_store *store, const char *name, char **json, tfk_error *err);
/** One run in full. `run` is its UUID, or enough of the start to tell it from the others. */
TFK_API tfk_status tfk_store_show(tfk_store *store, const char *run, char **json, tfk_error *err);
/** Deletes the runs with their trials: all of them, or none. */
TFK_API tfk_status tfk_store_delete(tfk_store *store, const char *const *runs, size_t count,
                                    tfk_error *err);
/** Adds what the database at `path` has and this one lacks: all of it, or nothing. The counts of
 *  what was new may be NULL. */
TFK_API tfk_status tfk_store_merge(tfk_store *store, const char *path, uint64_t *new_runs,
                                   uint64_t *new_trials, tfk_error *err);

#ifdef __cplusplus
}
#endif
#endif
