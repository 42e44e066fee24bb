/* What online tuning has learnt, shared by the processes that use one database. */
#include <stdlib.h>

#include "base/clock.h"
#include "store/db.h"

enum { MAX_KEYS_IN_REGION = 4096 };

static tfk_status read_region(tfk_store *store, const char *region, size_t limit, json_t **values,
                              tfk_error *err) {
    tfk_rows rows = tfk_db_query(
        store, "SELECT key, value FROM states WHERE region = ? ORDER BY written DESC LIMIT ?", "si",
        region, limit ? (int64_t)limit : (int64_t)-1);
    tfk_status status = TFK_OK;
    while (!status && tfk_rows_next(&rows)) {
        json_t *value = NULL;
        status = tfk_row_json(&rows, 1, &value, err);
        if (!status) tfk_json_put(values, tfk_row_text(&rows, 0), value);
    }
    return tfk_rows_end(&rows, status || *values ? status : tfk_no_memory(err), err);
}

tfk_status tfk_store_state_read(tfk_store *store, const char *region, size_t limit, json_t **out,
                                tfk_error *err) {
    json_t *values = json_object();
    tfk_status status = tfk_db_begin(store, TFK_DB_READ, err);
    if (!status) status = read_region(store, region, limit, &values, err);
    status = tfk_db_end(store, status, err);
    if (status) {
        json_decref(values);
        return status;
    }
    *out = values;
    return TFK_OK;
}

typedef struct writer {
    tfk_store *store;
    tfk_state_merge merge;
    void *user;
} writer;

static tfk_status write_value(const writer *to, const char *region, const char *key,
                              json_t *offered, tfk_error *err) {
    json_t *stored = NULL;
    tfk_rows rows = tfk_db_query(to->store, "SELECT value FROM states WHERE region = ? AND key = ?",
                                 "ss", region, key);
    tfk_status status =
        to->merge && tfk_rows_next(&rows) ? tfk_row_json(&rows, 0, &stored, err) : TFK_OK;
    TFK_TRY(tfk_rows_end(&rows, status, err));
    json_t *value = stored ? to->merge(to->user, stored, offered) : json_incref(offered);
    json_decref(stored);
    char *text = NULL;
    TFK_TRY(tfk_json_hand_over(value, &text, err));
    status = tfk_db_run(to->store, err, "REPLACE INTO states VALUES (?, ?, ?, ?)", "ssds", region,
                        key, tfk_clock_unix_s(), text);
    free(text);
    return status;
}

static tfk_status write_region(const writer *to, const char *region, json_t *values,
                               tfk_error *err) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(values, key, value) {
        TFK_TRY(write_value(to, region, key, value, err));
    }
    return tfk_db_run(to->store, err,
                      "DELETE FROM states WHERE rowid IN (SELECT rowid FROM states WHERE region = ?"
                      " ORDER BY written DESC LIMIT -1 OFFSET ?)",
                      "si", region, (int64_t)MAX_KEYS_IN_REGION);
}

tfk_status tfk_store_state_write(tfk_store *store, const json_t *regions, tfk_state_merge merge,
                                 void *user, tfk_error *err) {
    if (json_object_size(regions) == 0) return TFK_OK;
    writer to = {store, merge, user};
    const char *region = NULL;
    json_t *values = NULL;
    tfk_status status = tfk_db_begin(store, TFK_DB_WRITE, err);
    json_object_foreach((json_t *)regions, region, values) {
        if (!status) status = write_region(&to, region, values, err);
    }
    return tfk_db_end(store, status, err);
}
