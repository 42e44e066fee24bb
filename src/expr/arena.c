#include "expr/arena.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 2048 };

struct tfk_arena_block {
    struct tfk_arena_block *previous;
    double bytes[];
};

void *tfk_arena_take(tfk_arena *arena, size_t size) {
    size = (size / sizeof(double) + 1) * sizeof(double);
    if (size > arena->room) {
        size_t room = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        struct tfk_arena_block *block = malloc(sizeof *block + room);
        if (!block) return NULL;
        block->previous = arena->blocks;
        *arena = (tfk_arena){(char *)block->bytes, room, block};
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void tfk_arena_clear(tfk_arena *arena) {
    while (arena->blocks) {
        struct tfk_arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (tfk_arena){0};
}
