/* Jansson writes 0.7 as 0.69999999999999996, which nobody wants to read, so numbers and the
 * containers around them are written here. */
#include <stdlib.h>
#include <string.h>

#include "formats/writer.h"

void tfk_text_add_number(tfk_text *text, double number) {
    size_t start = text->size;
    for (int digits = 15; digits <= 17; digits++) {
        text->size = start;
        tfk_text_printf(text, "%.*g", digits, number);
        if (text->failed || tfk_strtod(text->data + start, NULL) == number) return;
    }
}

static void add_real(tfk_text *text, double number) {
    size_t start = text->size;
    tfk_text_add_number(text, number);
    if (!text->failed && !strpbrk(text->data + start, ".e")) tfk_text_add(text, ".0");
}

static int add_dumped(const char *bytes, size_t size, void *text) {
    tfk_text_add_bytes(text, bytes, size);
    return 0;
}

static void add_value(tfk_text *text, json_t *json) {
    const char *key;
    json_t *member;
    size_t i = 0;
    if (json_is_real(json)) {
        add_real(text, json_real_value(json));
    } else if (json_is_array(json)) {
        tfk_text_add(text, "[");
        json_array_foreach(json, i, member) {
            if (i) tfk_text_add(text, ", ");
            add_value(text, member);
        }
        tfk_text_add(text, "]");
    } else if (json_is_object(json)) {
        tfk_text_add(text, "{");
        json_object_foreach(json, key, member) {
            if (i++) tfk_text_add(text, ", ");
            tfk_text_add_json(text, json_string(key));
            tfk_text_add(text, ": ");
            add_value(text, member);
        }
        tfk_text_add(text, "}");
    } else {
        /* In ASCII, because Python reads these files in the locale's encoding. */
        int flags = JSON_ENCODE_ANY | JSON_ENSURE_ASCII;
        text->failed |= !json || json_dump_callback(json, add_dumped, text, flags) != 0;
    }
}

void tfk_text_add_json(tfk_text *text, json_t *json) {
    add_value(text, json);
    json_decref(json);
}
