/* Growing arrays. */
#ifndef TFK_BASE_ARRAY_H
#define TFK_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

/* Makes room for `needed` items in the malloc'ed array `items`, whose room is kept in `capacity`.
 * False, with both unchanged, if memory ran out. New items are not cleared. */
#define TFK_RESERVE(items, capacity, needed)                                                       \
    tfk_array_reserve(&(items), &(capacity), (needed), sizeof *(items))

bool tfk_array_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size);

#endif
