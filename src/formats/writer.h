/* What the writers of all formats share. */
#ifndef TFK_FORMATS_WRITER_H
#define TFK_FORMATS_WRITER_H

#include <zlib.h>

#include "formats/formats.h"

typedef struct tfk_writer {
    const tfk_results_source *source;
    tfk_text *text; /* writers append to it; between trials it is emptied into the file */
    gzFile file;    /* NULL if the text itself is wanted */
    size_t records; /* written so far; writers count them */
} tfk_writer;

typedef tfk_status tfk_writer_visit(tfk_writer *writer, void *context, const tfk_run *run,
                                    const tfk_trial *trial, tfk_error *err);

/* Visits the trials of all runs. */
tfk_status tfk_writer_each(tfk_writer *writer, tfk_writer_visit *visit, void *context,
                           tfk_error *err);
/* For formats that hold one kernel on one device at one size. */
tfk_status tfk_writer_need_one_problem(const tfk_writer *writer, tfk_error *err);
/* The refusal of runs that differ in `what`, which lists them. */
tfk_status tfk_writer_refuse_mixture(const tfk_writer *writer, const char *what, tfk_error *err);
/* Starts the next record of a JSON list or object on a line of its own. */
void tfk_writer_next_record(tfk_writer *writer);
/* Appends the object, which it takes over, with a last member `key` that is left open. */
void tfk_writer_open_member(tfk_writer *writer, json_t *header, const char *key, char bracket);
/* An array, or NULL if memory ran out. */
json_t *tfk_samples_to_json(const tfk_trial *trial);
/* The shortest text that reads back as the finite `number`. */
void tfk_text_add_number(tfk_text *text, double number);

#endif
