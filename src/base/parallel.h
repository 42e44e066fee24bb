/* Spreads a loop over much memory across the cores. */
#ifndef TFK_BASE_PARALLEL_H
#define TFK_BASE_PARALLEL_H

#include <stddef.h>

typedef void tfk_stretch_work(void *user, size_t offset, size_t size);

/* Calls `work` for stretches that cover `size` bytes, perhaps at once, and waits for them. Each
 * begins at a multiple of 1 MiB. */
void tfk_work_in_stretches(size_t size, tfk_stretch_work *work, void *user);

#endif
