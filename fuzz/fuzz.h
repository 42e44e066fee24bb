/* What the fuzz targets share. Each `fuzz_<family>.c` is one target; see docs/reliability.md. */
#ifndef TFK_FUZZ_FUZZ_H
#define TFK_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (condition) break;                                                                      \
        fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);              \
        abort();                                                                                   \
    } while (0)

/* Where the library explains the failures that fuzz_accepted() looks at. */
extern tfk_error fuzz_error;

/* Input may be refused, but only as bad input, and with a reason. */
bool fuzz_accepted(tfk_status status);
/* The path of a file in a fresh folder, which goes when the process exits and is $TMPDIR until
 * then. It is valid until the next call of either function. */
const char *fuzz_path(const char *name);
void fuzz_write(const char *name, const void *bytes, size_t size);

#endif
