/* The search log and the trace: CSV files with a row for each trial or profile, as it finishes. */
#ifndef TFK_TUNER_LOGBOOK_H
#define TFK_TUNER_LOGBOOK_H

#include <stdio.h>

#include "space/space.h"
#include "tuner/tuner.h"

typedef struct tfk_logbook {
    const char *path; /* borrowed; NULL writes nothing */
    bool brief;       /* a trace: only the seed, the trial's number and the parameters */
    FILE *file;
} tfk_logbook;

/* Creates the file with its header, unless that has been done. */
tfk_status tfk_logbook_open(tfk_logbook *book, const tfk_space *space, tfk_error *err);
/* `event` is about a trial, a reused trial or a profile at `point`. */
tfk_status tfk_logbook_add(tfk_logbook *book, const tfk_event *event, const tfk_space *space,
                           const tfk_index *point, tfk_error *err);
tfk_status tfk_logbook_flush(tfk_logbook *book, tfk_error *err);
void tfk_logbook_close(tfk_logbook *book);

#endif
