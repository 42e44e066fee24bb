#include "formats/json_cursor.h"

#include <string.h>

enum { MAX_DEPTH = 64 };

tfk_json_cursor tfk_json_cursor_start(tfk_input *input, tfk_error *err) {
    return (tfk_json_cursor){
        .input = input, .line = 1, .status = tfk_input_rewind(input, err), .err = err};
}

static bool has_bytes(tfk_json_cursor *cursor) {
    tfk_input *input = cursor->input;
    if (!cursor->status && input->at == input->end)
        cursor->status = tfk_input_next(input, cursor->err);
    return !cursor->status && input->at < input->end;
}

int tfk_json_peek(tfk_json_cursor *cursor) {
    for (; has_bytes(cursor); cursor->input->at++) {
        unsigned char byte = (unsigned char)*cursor->input->at;
        /* Zeros count as blank: a machine that lost power can leave them at the end of a file. */
        if (byte != ' ' && byte != '\n' && byte != '\t' && byte != '\r' && byte) return byte;
        cursor->line += byte == '\n';
    }
    return TFK_JSON_END;
}

bool tfk_json_accept(tfk_json_cursor *cursor, char byte) {
    if (tfk_json_peek(cursor) != byte) return false;
    cursor->input->at++;
    return true;
}

typedef struct nesting {
    size_t depth;
    size_t item_bytes; /* of the value's current item, counted in whole blocks */
    bool in_string, escaped, done;
} nesting;

/* Moves the input to the end of the value or of the block. */
static void follow_nesting(tfk_json_cursor *cursor, nesting *state) {
    static const bool matters[256] = {
        ['"'] = true, ['\\'] = true, ['\n'] = true, ['{'] = true,
        ['}'] = true, ['['] = true,  [']'] = true,
    };
    const char *at = cursor->input->at, *end = cursor->input->end;
    while (at < end && !state->done) {
        if (state->escaped) {
            state->escaped = false;
            at++;
        }
        while (at < end && !matters[(unsigned char)*at]) at++;
        if (at == end) break;
        char byte = *at++;
        cursor->line += byte == '\n';
        if (byte == '"') {
            state->in_string = !state->in_string;
        } else if (state->in_string) {
            state->escaped = byte == '\\';
        } else if (byte == '{' || byte == '[') {
            state->depth++;
        } else if (byte == '}' || byte == ']') {
            state->depth--;
        }
        if (state->depth <= 1 && !state->in_string) state->item_bytes = 0;
        state->done = (state->depth == 0 && !state->in_string) || state->depth > MAX_DEPTH;
    }
    cursor->input->at = at;
}

static void follow_until(tfk_input *input, const char *stops, nesting *state) {
    while (input->at < input->end && !(*input->at && strchr(stops, *input->at))) input->at++;
    state->done = input->at < input->end;
}

/* Up to one of the `stops`, or without them to where the nesting ends. */
static bool step(tfk_json_cursor *cursor, const char *stops, bool take) {
    nesting state = {0};
    cursor->value.size = 0;
    cursor->value_line = cursor->line;
    while (!state.done && has_bytes(cursor)) {
        const char *start = cursor->input->at;
        state.item_bytes += (size_t)(cursor->input->end - start);
        if (stops) {
            follow_until(cursor->input, stops, &state);
        } else {
            follow_nesting(cursor, &state);
        }
        if (take) tfk_text_add_bytes(&cursor->value, start, (size_t)(cursor->input->at - start));
        /* A list of records that is only skipped may have any length, but no record may. */
        size_t length = take ? cursor->value.size : state.item_bytes;
        if (cursor->value.failed) {
            cursor->status = tfk_no_memory(cursor->err);
        } else if (state.depth > MAX_DEPTH || length >> 20 >= TFK_MAX_RECORD_MIB) {
            cursor->status = tfk_fail(cursor->err, TFK_INVALID,
                                      "the value from line %zu is over %d MiB long or %d levels "
                                      "deep; is a quote or a bracket left open?",
                                      cursor->value_line, TFK_MAX_RECORD_MIB, MAX_DEPTH);
        }
    }
    if (!cursor->status && tfk_json_has_too_many_parts(cursor->value.data, cursor->value.size)) {
        cursor->status = tfk_fail(cursor->err, TFK_INVALID,
                                  "the value from line %zu has more than %d keys and values; is a "
                                  "bracket left open?",
                                  cursor->value_line, TFK_MAX_JSON_PARTS);
    }
    return state.done && !cursor->status;
}

static bool step_over_value(tfk_json_cursor *cursor, bool take) {
    int first = tfk_json_peek(cursor);
    bool nests = first == '"' || first == '{' || first == '[';
    return step(cursor, nests ? NULL : ",:]} \t\r\n", take);
}

bool tfk_json_skip_value(tfk_json_cursor *cursor) {
    return step_over_value(cursor, false);
}

bool tfk_json_take_value(tfk_json_cursor *cursor) {
    return step_over_value(cursor, true);
}

bool tfk_json_take_line(tfk_json_cursor *cursor) {
    return step(cursor, "\r\n", true);
}

/* Appends `text` with null in place of NaN and Infinity. Returns its last token's offset in `out`.
 */
static size_t add_without_pythonisms(tfk_text *out, const char *text) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    size_t last_token = 0;
    while (*text) {
        size_t size = strcspn(text, "\",:[]{} \t\r\n");
        if (*text == '"') {
            for (size = 1; text[size] && text[size] != '"'; size++)
                size += text[size] == '\\' && text[size + 1];
            size += text[size] == '"';
        }
        size += size == 0;
        bool is_null = false;
        for (size_t i = 0; i < TFK_COUNT(words); i++)
            is_null |= size == strlen(words[i]) && strncmp(text, words[i], size) == 0;
        if (!strchr(" \t\r\n", *text)) last_token = out->size;
        tfk_text_add_bytes(out, is_null ? "null" : text, is_null ? strlen("null") : size);
        text += size;
    }
    return last_token;
}

tfk_status tfk_json_parse_taken(tfk_json_cursor *cursor, json_t **out, bool *torn, tfk_error *err) {
    if (cursor->status) return cursor->status;
    json_error_t problem;
    const char *taken = cursor->value.size ? cursor->value.data : "";
    *out = json_loadb(taken, cursor->value.size, JSON_DECODE_ANY, &problem);
    if (*out) return TFK_OK;
    tfk_text strict = {0};
    size_t last_token = add_without_pythonisms(&strict, taken);
    *out = strict.failed ? NULL : json_loads(tfk_text_string(&strict), JSON_DECODE_ANY, &problem);
    bool no_memory =
        !*out && (strict.failed || json_error_code(&problem) == json_error_out_of_memory);
    tfk_text_clear(&strict);
    if (no_memory) return tfk_no_memory(err);
    if (*out) return TFK_OK;
    if (torn) *torn = (size_t)problem.position > last_token;
    size_t line = cursor->value_line + (problem.line > 0 ? (size_t)problem.line - 1 : 0);
    return tfk_fail(err, TFK_INVALID, "bad JSON in line %zu: %s", line, problem.text);
}
