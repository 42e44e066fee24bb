#include "base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool tfk_array_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) return true;
    if (needed > SIZE_MAX / 2 / item_size) return false;
    size_t room = *capacity * 2 > needed ? *capacity * 2 : needed;
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, room * item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = room;
    return true;
}
