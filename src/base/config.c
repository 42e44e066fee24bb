#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/value.h"

#define BLANKS " \t\r\n\f\v"

typedef struct entry {
    char *name; /* one allocation, which also holds a string value */
    tfk_value value;
} entry;

struct tfk_config {
    entry *entries;
    size_t count, capacity;
};

tfk_status tfk_config_create(tfk_config **out, tfk_error *err) {
    tfk_config *config = calloc(1, sizeof *config);
    if (!config) return tfk_no_memory(err);
    *out = config;
    return TFK_OK;
}

void tfk_config_destroy(tfk_config *config) {
    if (!config) return;
    for (size_t i = 0; i < config->count; i++) free(config->entries[i].name);
    free(config->entries);
    free(config);
}

static size_t position(const tfk_config *config, const char *name) {
    size_t at = 0;
    while (at < config->count && strcmp(config->entries[at].name, name) != 0) at++;
    return at;
}

tfk_status tfk_config_set(tfk_config *config, const char *name, tfk_value value, tfk_error *err) {
    bool is_string = value.kind == TFK_VALUE_STRING;
    if (!config || !name || (is_string && !value.as.string))
        return tfk_fail(err, TFK_INVALID, "tfk_config_set needs a configuration, name and value");
    size_t name_size = strlen(name) + 1, string_size = is_string ? strlen(value.as.string) + 1 : 0;
    char *copy = malloc(name_size + string_size);
    if (!copy || !TFK_RESERVE(config->entries, config->capacity, config->count + 1)) {
        free(copy);
        return tfk_no_memory(err);
    }
    memcpy(copy, name, name_size);
    if (is_string) value.as.string = memcpy(copy + name_size, value.as.string, string_size);
    size_t at = position(config, name);
    if (at < config->count) {
        free(config->entries[at].name);
    } else {
        config->count++;
    }
    config->entries[at] = (entry){copy, value};
    return TFK_OK;
}

static tfk_status hand_over(tfk_status status, tfk_config *config, tfk_config **out) {
    if (status == TFK_OK) {
        *out = config;
    } else {
        tfk_config_destroy(config);
    }
    return status;
}

tfk_status tfk_config_copy(const tfk_config *config, tfk_config **out, tfk_error *err) {
    tfk_config *copy = NULL;
    tfk_status status = tfk_config_create(&copy, err);
    for (size_t i = 0; i < tfk_config_count(config) && !status; i++)
        status = tfk_config_set(copy, config->entries[i].name, config->entries[i].value, err);
    return hand_over(status, copy, out);
}

size_t tfk_config_count(const tfk_config *config) {
    return config ? config->count : 0;
}

const char *tfk_config_name(const tfk_config *config, size_t index) {
    return index < tfk_config_count(config) ? config->entries[index].name : NULL;
}

const tfk_value *tfk_config_value(const tfk_config *config, size_t index) {
    return index < tfk_config_count(config) ? &config->entries[index].value : NULL;
}

const tfk_value *tfk_config_find(const tfk_config *config, const char *name) {
    return config && name ? tfk_config_value(config, position(config, name)) : NULL;
}

int64_t tfk_config_int(const tfk_config *config, const char *name, int64_t fallback) {
    const tfk_value *value = tfk_config_find(config, name);
    bool whole = value && (value->kind == TFK_VALUE_INT || value->kind == TFK_VALUE_BOOL);
    return whole ? value->as.integer : fallback;
}

static void add_string(tfk_text *text, const char *string) {
    if (*string && !strpbrk(string, ",'\"" BLANKS) &&
        tfk_value_parse(string).kind == TFK_VALUE_STRING) {
        tfk_text_add(text, string);
        return;
    }
    tfk_text_add(text, "'");
    for (; *string; string++) {
        if (*string == '\'' || *string == '\\') tfk_text_add(text, "\\");
        tfk_text_add_bytes(text, string, 1);
    }
    tfk_text_add(text, "'");
}

char *tfk_config_text(const tfk_config *config) {
    tfk_text text = {0};
    for (size_t i = 0; i < tfk_config_count(config); i++) {
        const entry *item = &config->entries[i];
        tfk_text_printf(&text, "%s%s=", i ? "," : "", item->name);
        if (item->value.kind == TFK_VALUE_STRING) {
            add_string(&text, item->value.as.string);
        } else {
            tfk_text_add_value(&text, item->value);
        }
    }
    return tfk_text_take(&text);
}

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);) *--end = 0;
    return text;
}

/* Cuts the value at `*cursor` out in place. False if its quotes do not enclose it. */
static bool cut_value(char **cursor, tfk_value *out) {
    char *start = *cursor + strspn(*cursor, BLANKS);
    if (*start != '\'' && *start != '"') {
        char *end = strchrnul(start, ',');
        *cursor = end + (*end != '\0');
        *end = '\0';
        *out = tfk_value_parse(trim(start));
        return true;
    }
    char quote = *start, *read = start + 1, *write = start;
    for (; *read && *read != quote; read++) {
        if (*read == '\\' && read[1]) read++;
        *write++ = *read;
    }
    if (!*read) return false;
    *write = '\0';
    *out = tfk_string(start);
    *cursor = read + 1 + strspn(read + 1, BLANKS);
    return **cursor == ',' || !**cursor;
}

static tfk_status parse_entries(char *cursor, tfk_config *config, tfk_error *err) {
    while (*(cursor += strspn(cursor, "," BLANKS))) {
        char *name = cursor;
        cursor += strcspn(cursor, "=,");
        bool named = *cursor == '=' && cursor > name;
        *cursor++ = '\0';
        if (!named)
            return tfk_fail(err, TFK_INVALID, "'%s' is not NAME=VALUE; write A=1,B=2", name);
        name = trim(name);
        tfk_value value;
        if (!cut_value(&cursor, &value))
            return tfk_fail(err, TFK_INVALID, "the quotes in the value of %s do not match", name);
        if (tfk_config_find(config, name))
            return tfk_fail(err, TFK_INVALID, "%s is given twice; keep one value", name);
        TFK_TRY(tfk_config_set(config, name, value, err));
    }
    return TFK_OK;
}

tfk_status tfk_config_parse(const char *text, tfk_config **out, tfk_error *err) {
    if (!text) return tfk_fail(err, TFK_INVALID, "tfk_config_parse needs text such as A=1,B=2");
    tfk_config *config = NULL;
    char *copy = strdup(text);
    tfk_status status = copy ? tfk_config_create(&config, err) : tfk_no_memory(err);
    if (!status) status = parse_entries(copy, config, err);
    free(copy);
    return hand_over(status, config, out);
}

json_t *tfk_config_to_json(const tfk_config *config) {
    json_t *object = json_object();
    for (size_t i = 0; object && i < tfk_config_count(config); i++) {
        const entry *item = &config->entries[i];
        if (json_object_set_new(object, item->name, tfk_value_to_json(item->value)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

tfk_status tfk_config_from_json(const json_t *object, tfk_config **out, tfk_error *err) {
    if (!json_is_object(object))
        return tfk_fail(err, TFK_INVALID, "a configuration must be an object of names and values");
    tfk_config *config = NULL;
    tfk_status status = tfk_config_create(&config, err);
    const char *name;
    json_t *member;
    json_object_foreach((json_t *)object, name, member) {
        if (status) break;
        tfk_value value;
        char *spelt = NULL;
        if (!tfk_value_from_json(member, &value)) {
            spelt = json_dumps(member, JSON_ENCODE_ANY);
            value = tfk_string(spelt);
            if (!spelt) status = tfk_no_memory(err);
        }
        if (!status) status = tfk_config_set(config, name, value, err);
        free(spelt);
    }
    return hand_over(status, config, out);
}
