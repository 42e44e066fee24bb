#include "formats/flat_record.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_INTEGER_DIGITS = 18, LONGEST_KEY = 255 };

static bool accept(const char **at, const char *word) {
    size_t size = strlen(word);
    if (strncmp(*at, word, size) != 0) return false;
    *at += size;
    return true;
}

static bool accept_digits(const char **at) {
    const char *start = *at;
    while (**at >= '0' && **at <= '9') ++*at;
    return *at > start;
}

static json_t *read_number(const char **at) {
    const char *start = *at;
    accept(at, "-");
    if (!accept(at, "0") && !accept_digits(at)) return NULL;
    const char *whole_end = *at;
    if (accept(at, ".") && !accept_digits(at)) return NULL;
    if ((accept(at, "e-") || accept(at, "e+")) && !accept_digits(at)) return NULL;
    if (*at > whole_end) return json_real(tfk_strtod(start, NULL));
    return *at - start <= MOST_INTEGER_DIGITS ? json_integer(strtoll(start, NULL, 10)) : NULL;
}

/* The start of the string's text, or NULL. */
static const char *read_string(const char **at, size_t *size) {
    if (!accept(at, "\"")) return NULL;
    const char *start = *at;
    while (**at >= ' ' && **at <= '~' && **at != '"' && **at != '\\') ++*at;
    *size = (size_t)(*at - start);
    return accept(at, "\"") ? start : NULL;
}

static json_t *read_value(const char **at) {
    if (**at == '"') {
        size_t size;
        const char *text = read_string(at, &size);
        return text ? json_stringn_nocheck(text, size) : NULL;
    }
    if (!accept(at, "[")) return read_number(at);
    json_t *list = json_array();
    do tfk_json_append(&list, read_number(at));
    while (list && accept(at, ", "));
    if (accept(at, "]")) return list;
    json_decref(list);
    return NULL;
}

static bool read_member(const char **at, json_t *record) {
    size_t size;
    const char *text = read_string(at, &size);
    if (!text || size > LONGEST_KEY || !accept(at, ": ")) return false;
    char key[LONGEST_KEY + 1];
    memcpy(key, text, size);
    key[size] = '\0';
    return json_object_set_new_nocheck(record, key, read_value(at)) == 0;
}

json_t *tfk_flat_record_parse(const char *text, size_t size) {
    const char *at = text;
    json_t *record = accept(&at, "{") ? json_object() : NULL;
    bool good = record && read_member(&at, record);
    while (good && accept(&at, ", ")) good = read_member(&at, record);
    if (good && accept(&at, "}") && at == text + size) return record;
    json_decref(record);
    return NULL;
}
