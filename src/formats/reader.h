/* What the readers of all formats share. */
#ifndef TFK_FORMATS_READER_H
#define TFK_FORMATS_READER_H

#include "formats/formats.h"
#include "formats/input.h"

typedef struct tfk_reader {
    const char *path;
    tfk_input input;
    const tfk_results_sink *sink;
    const char *format;
    /* The run that begins with the next trial, while `run_pending`. A run without trials is thus
     * never given to the sink. */
    tfk_run run;
    bool run_pending;
    bool by_time; /* whether the current run's objective is the time */
    size_t records, unmeasured;
} tfk_reader;

/* An empty run for the caller to describe before it adds the next trial. */
tfk_run *tfk_reader_new_run(tfk_reader *reader);
/* Passes the trial on if `status`, that of building it, is TFK_OK, and releases it otherwise. */
tfk_status tfk_reader_add(tfk_reader *reader, tfk_trial *trial, tfk_status status, tfk_error *err);
void tfk_reader_warn(const tfk_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Reads any format's word for an outcome, in any letter case. */
bool tfk_outcome_of_word(const char *word, tfk_outcome *out);
/* The ms in a unit such as "us", "Microseconds" or "miliseconds"; 0 if it is no unit of time. */
double tfk_unit_ms(const char *unit);
/* Converts without the rounding error of a multiplication by 0.001. */
double tfk_to_ms(double amount, double unit_ms);
/* Whether a measurement is named like a hardware counter of Nsight or nvprof. */
bool tfk_is_counter_name(const char *name);
/* Whether more is better, for formats that do not say so. */
bool tfk_is_maximized_name(const char *objective);

#endif
