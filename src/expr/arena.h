/* Memory that is handed out piecemeal and released at once. A zeroed arena is empty; setting `next`
 * and `room` lends it a first buffer, so that small jobs never reach malloc(). */
#ifndef TFK_EXPR_ARENA_H
#define TFK_EXPR_ARENA_H

#include <stddef.h>

typedef struct tfk_arena {
    char *next;
    size_t room;
    struct tfk_arena_block *blocks;
} tfk_arena;

/* Uncleared and aligned for pointers and doubles; NULL if memory ran out. */
void *tfk_arena_take(tfk_arena *arena, size_t size);
void tfk_arena_clear(tfk_arena *arena);

#endif
