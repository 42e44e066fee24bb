/* Reporting failures. */
#ifndef TFK_BASE_ERROR_H
#define TFK_BASE_ERROR_H

#include <tunefork/core.h>

#define TFK_COUNT(array) (sizeof(array) / sizeof *(array))

/* Returns from the calling function on failure, so use it only where nothing needs releasing. */
#define TFK_TRY(call)                                                                              \
    do {                                                                                           \
        tfk_status tried = (call);                                                                 \
        if (tried != TFK_OK) return tried;                                                         \
    } while (0)

/* Shows the static analyser that a failure is never TFK_OK. The status is evaluated twice. */
#define tfk_fail(err, status, ...) ((tfk_fail)(err, status, __VA_ARGS__), (status))

static inline tfk_status tfk_no_memory(tfk_error *err) {
    return tfk_fail(err, TFK_NO_MEMORY, "out of memory");
}

/* Puts "<context>: " before the message already in `err`. */
void tfk_error_prefix(tfk_error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
