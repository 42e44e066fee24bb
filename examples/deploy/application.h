/* The application's real work, whichever way it learns its tile. */
#ifndef APPLICATION_H
#define APPLICATION_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "transpose.h"

/* A size that is never tuned, and that tiles of 64 do not divide. */
enum { SIZE = 720 };

/* Returns the exit status. */
static int run_application(int64_t rows, int64_t columns, const char *reason) {
    const size_t count = (size_t)SIZE * SIZE;
    float *in = calloc(2 * count, sizeof *in);
    if (!in) return 1;
    float *out = in + count;
    for (size_t i = 0; i < count; i++) in[i] = (float)i;
    transpose_tiled(SIZE, in, out, (int)rows, (int)columns);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) wrong += out[i % SIZE * SIZE + i / SIZE] != in[i];
    printf("Size %d in tiles of %d x %d, %zu wrong elements\n  %s\n", SIZE, (int)rows, (int)columns,
           wrong, reason);
    free(in);
    return wrong != 0;
}

#endif
