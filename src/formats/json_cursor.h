/* Steps over JSON values without parsing them. */
#ifndef TFK_FORMATS_JSON_CURSOR_H
#define TFK_FORMATS_JSON_CURSOR_H

#include "base/json.h"
#include "base/text.h"
#include "formats/input.h"

enum { TFK_JSON_END = -1 };

/* After a failure, which stays in `status`, the cursor is at the end of the file. */
typedef struct tfk_json_cursor {
    tfk_input *input;
    size_t line;
    tfk_text value;    /* the text that was last taken; the caller clears it */
    size_t value_line; /* where it starts */
    tfk_status status;
    tfk_error *err;
} tfk_json_cursor;

/* At the start of the file. */
tfk_json_cursor tfk_json_cursor_start(tfk_input *input, tfk_error *err);
/* The next byte that is not blank, or TFK_JSON_END. */
int tfk_json_peek(tfk_json_cursor *cursor);
/* Steps over the next byte that is not blank, if it is `byte`. */
bool tfk_json_accept(tfk_json_cursor *cursor, char byte);
/* These three return false if the file ends first. */
bool tfk_json_skip_value(tfk_json_cursor *cursor);
bool tfk_json_take_value(tfk_json_cursor *cursor);
bool tfk_json_take_line(tfk_json_cursor *cursor);
/* Parses the text that was last taken. If only its end is missing, the status is TFK_INVALID and
 * `*torn`, which may be NULL, is set. */
tfk_status tfk_json_parse_taken(tfk_json_cursor *cursor, json_t **out, bool *torn, tfk_error *err);

#endif
