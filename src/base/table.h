/* A map from content hashes to numbers. A zeroed table is empty. */
#ifndef TFK_BASE_TABLE_H
#define TFK_BASE_TABLE_H

#include "base/hash.h"

typedef struct tfk_table {
    struct tfk_table_slot *slots;
    size_t count, capacity;
} tfk_table;

/* `value` may be NULL. */
bool tfk_table_find(const tfk_table *table, tfk_hash key, size_t *value);
/* Adds or replaces; false if memory ran out. Values are below SIZE_MAX. */
bool tfk_table_put(tfk_table *table, tfk_hash key, size_t value);
void tfk_table_clear(tfk_table *table);

#endif
