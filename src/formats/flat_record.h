/* A cache can hold gigabytes of records that are flat objects of numbers, and Jansson's reader
 * takes most of an import's time on them. */
#ifndef TFK_FORMATS_FLAT_RECORD_H
#define TFK_FORMATS_FLAT_RECORD_H

#include "base/json.h"

/* What Jansson would make of `text`, if that is spaced as Python writes it and holds only numbers,
 * plain ASCII strings and lists of numbers. Otherwise NULL. */
json_t *tfk_flat_record_parse(const char *text, size_t size);

#endif
