/* Comparing the names of devices and precisions. The rules are in a file that generated headers
 * also carry, so that they and the library always agree. */
#ifndef TFK_STORE_NAMES_H
#define TFK_STORE_NAMES_H

#include <stdbool.h>
#include <string.h>

#include "store/embedded/spelling.h"

static inline bool tfk_device_name_equal(const char *a, const char *b) {
    char left[TFK_SPELLING_SIZE], right[TFK_SPELLING_SIZE];
    tfk_spelling_name(a, left);
    tfk_spelling_name(b, right);
    return strcmp(left, right) == 0;
}

static inline bool tfk_precision_equal(const char *a, const char *b) {
    char left[TFK_SPELLING_SIZE], right[TFK_SPELLING_SIZE];
    tfk_spelling_precision(a, left);
    tfk_spelling_precision(b, right);
    return strcmp(left, right) == 0;
}

#endif
