#include "base/table.h"

#include <stdlib.h>

struct tfk_table_slot {
    tfk_hash key;
    size_t value_plus_one; /* 0 marks a free slot */
};

static struct tfk_table_slot *slot_for(const tfk_table *table, tfk_hash key) {
    for (size_t at = key.low;; at++) {
        struct tfk_table_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->value_plus_one || tfk_hash_equal(slot->key, key)) return slot;
    }
}

bool tfk_table_find(const tfk_table *table, tfk_hash key, size_t *value) {
    size_t found = table->count ? slot_for(table, key)->value_plus_one : 0;
    if (found && value) *value = found - 1;
    return found != 0;
}

static bool grow(tfk_table *table) {
    tfk_table larger = {.count = table->count,
                        .capacity = table->capacity ? table->capacity * 2 : 16};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots) return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].value_plus_one)
            *slot_for(&larger, table->slots[i].key) = table->slots[i];
    }
    free(table->slots);
    *table = larger;
    return true;
}

bool tfk_table_put(tfk_table *table, tfk_hash key, size_t value) {
    if (table->count * 4 >= table->capacity * 3 && !grow(table)) return false;
    struct tfk_table_slot *slot = slot_for(table, key);
    table->count += !slot->value_plus_one;
    *slot = (struct tfk_table_slot){key, value + 1};
    return true;
}

void tfk_table_clear(tfk_table *table) {
    free(table->slots);
    *table = (tfk_table){0};
}
