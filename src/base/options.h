/* Options by name: a table describes the fields of a settings struct, and text sets them. */
#ifndef TFK_BASE_OPTIONS_H
#define TFK_BASE_OPTIONS_H

#include "base/error.h"

typedef enum tfk_option_kind {
    TFK_OPTION_INT,      /* int64_t within [min, max] */
    TFK_OPTION_REAL,     /* double within [min, max] */
    TFK_OPTION_DURATION, /* double, in ms, within [min, max]; read as "90s", "2m", "1h30m", "5" (s)
                          */
    TFK_OPTION_BOOL,     /* bool */
    TFK_OPTION_CHOICE,   /* int: the position among `choices` */
    TFK_OPTION_TEXT,     /* char *, owned by the struct */
} tfk_option_kind;

/* A table ends with an entry whose name is NULL. */
typedef struct tfk_option {
    const char *name;
    tfk_option_kind kind;
    size_t offset;
    double min, max;     /* both 0: anything that is not negative */
    const char *choices; /* "warm|cold" */
    const char *help;
} tfk_option;

/* Names match whatever their letter case, hyphens and underscores. NULL if there is none. */
const tfk_option *tfk_option_find(const tfk_option *table, const char *name);
/* Changes nothing on failure. An unknown name is an error that lists the known ones. */
tfk_status tfk_option_set(const tfk_option *table, void *settings, const char *name,
                          const char *text, tfk_error *err);
/* Releases the text fields. */
void tfk_options_release(const tfk_option *table, void *settings);

#endif
