/* Files of results: other tools' and our own CSV, gzipped or not. A file's format is told from its
 * content. Runs and trials stream through a sink, so memory does not grow with the file.
 *
 * What readers give:
 * - Times are in ms. A correct trial has a finite `objective`, which is its `time_ms` unless the
 *   run names another objective. A failed trial has neither.
 * - Trials keep the file's order and its repeats.
 * - Figures go by the names in problem/trial.h where one fits (compile_ms, registers, spill_bytes,
 *   shared_bytes, constant_bytes, blocks, threads_per_block); hardware counters keep the file's
 *   names, apart from the figures. What was not recorded is absent.
 * - `run.origin` names the format. What the format lacks is left unknown. */
#ifndef TFK_FORMATS_FORMATS_H
#define TFK_FORMATS_FORMATS_H

#include "problem/run.h"

/* A failure of either call ends the stream with that status. */
typedef struct tfk_results_sink {
    void *context;
    /* The trials that follow belong to this run. The sink may change the run, or move it away and
     * leave it zeroed. */
    tfk_status (*begin)(void *context, tfk_run *run, tfk_error *err);
    /* Takes over the trial, also on failure. */
    tfk_status (*add)(void *context, tfk_trial *trial, tfk_error *err);
    /* Something the user should know, such as a torn last record. May be NULL. */
    void (*warn)(void *context, const char *message);
} tfk_results_sink;

/* TFK_INVALID, naming the file and the record at fault, for a file that is bad or has no records.
 * The sink may have been given earlier records by then. */
tfk_status tfk_results_read(const char *path, const tfk_results_sink *sink, tfk_error *err);

/* Reads a file of one kernel, device and size into `*out`, to be released with
 * tfk_recording_clear(). A file that mixes several is TFK_INVALID. */
tfk_status tfk_recording_read(const char *path, tfk_recording *out, tfk_error *err);

#endif
