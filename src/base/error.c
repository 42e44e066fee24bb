#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

tfk_status(tfk_fail)(tfk_error *err, tfk_status status, const char *format, ...) {
    if (!err) return status;
    /* Written aside first: the arguments may point into the old message. */
    tfk_error written = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(written.message, sizeof written.message, format, arguments);
    va_end(arguments);
    *err = written;
    return status;
}

void tfk_error_prefix(tfk_error *err, const char *format, ...) {
    if (!err) return;
    char context[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    (tfk_fail)(err, err->status, "%s: %s", context, err->message);
}

void tfk_free(void *memory) {
    free(memory);
}

const char *tfk_version(void) {
    return TFK_VERSION;
}
