/* A file's bytes, block by block, with gzip undone. Readers pass over a file twice, first for its
 * layout and then for its records, so a pipe is copied to a temporary file. */
#ifndef TFK_FORMATS_INPUT_H
#define TFK_FORMATS_INPUT_H

#include <zlib.h>

#include "base/error.h"

enum {
    TFK_INPUT_BLOCK = 1 << 18,
    TFK_MAX_RECORD_MIB = 16,
    TFK_MAX_FIELDS = 4096, /* columns of a table, or parameters or figures of a record */
};

typedef struct tfk_input {
    gzFile file;
    char *block;
    const char *at, *end; /* the bytes of the block that are not yet used */
} tfk_input;

/* Reads the first block. Close the input whether or not this fails. */
tfk_status tfk_input_open(tfk_input *input, const char *path, tfk_error *err);
void tfk_input_close(tfk_input *input);
/* Reads the next block; at the end of the file it is empty. */
tfk_status tfk_input_next(tfk_input *input, tfk_error *err);
/* Reads the first block again. */
tfk_status tfk_input_rewind(tfk_input *input, tfk_error *err);

#endif
