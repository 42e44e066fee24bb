/* A database in a nameless temporary file, which takes the first import so that a failed or killed
 * one leaves nothing behind. Removing a real database instead would not be safe: another process
 * may have opened it meanwhile. */
#ifndef TFK_STORE_DRAFT_H
#define TFK_STORE_DRAFT_H

#include "store/db.h"

/* Messages about the draft name the destination. Release it with tfk_store_close(). */
tfk_status tfk_draft_open(const tfk_store *destination, tfk_store **out, tfk_error *err);
/* Adds the draft's content, all of it or none; neither store may be in a transaction. `counts` are
 * corrected if another process has filled the destination meanwhile. */
tfk_status tfk_draft_publish(tfk_store *draft, tfk_store *destination, tfk_batch_counts *counts,
                             tfk_error *err);

#endif
