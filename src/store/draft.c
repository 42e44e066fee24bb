#include "store/draft.h"

#include <stdlib.h>
#include <string.h>

#include "store/records.h"

tfk_status tfk_draft_open(const tfk_store *destination, tfk_store **out, tfk_error *err) {
    tfk_store *draft = calloc(1, sizeof *draft);
    if (!draft) return tfk_no_memory(err);
    draft->mode = TFK_STORE_WRITE;
    draft->path = strdup(destination->path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int code = draft->path ? sqlite3_open_v2("", &draft->db, flags, NULL) : SQLITE_NOMEM;
    tfk_status status = tfk_db_status(draft, code, err);
    if (status) {
        tfk_store_close(draft);
        return status;
    }
    *out = draft;
    return TFK_OK;
}

/* SQLite copies pages only outside a transaction, so the lock is made to outlast this one: nobody
 * may write between finding the destination empty and replacing it. */
static tfk_status copy_pages(tfk_store *draft, tfk_store *destination, tfk_error *err) {
    tfk_status status = tfk_db_execute(destination, "PRAGMA locking_mode = EXCLUSIVE", err);
    status = tfk_db_end(destination, status, err);
    if (!status) {
        sqlite3_backup *copy = sqlite3_backup_init(destination->db, "main", draft->db, "main");
        int code = copy ? sqlite3_backup_step(copy, -1) : sqlite3_errcode(destination->db);
        sqlite3_backup_finish(copy);
        status = tfk_db_status(destination, code, err);
    }
    tfk_db_disconnect(destination);
    return status;
}

tfk_status tfk_draft_publish(tfk_store *draft, tfk_store *destination, tfk_batch_counts *counts,
                             tfk_error *err) {
    int64_t in_use = 0;
    tfk_status status = tfk_db_begin(destination, TFK_DB_WRITE, err);
    if (!status) {
        status = tfk_db_number(destination, &in_use, err,
                               "SELECT 1 FROM runs UNION ALL SELECT 1 FROM states LIMIT 1", "");
    }
    if (!status && !in_use) return copy_pages(draft, destination, err);
    *counts = (tfk_batch_counts){0};
    if (!status) status = tfk_db_begin(draft, TFK_DB_READ, err);
    if (!status) status = tfk_rows_merge(draft, destination, counts, err);
    return tfk_db_end(destination, tfk_db_end(draft, status, err), err);
}
