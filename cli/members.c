#include "members.h"

#include <math.h>

const char *cli_text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double cli_number_in(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

long long cli_count_in(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static tfk_value value_of(const json_t *json) {
    if (json_is_string(json))
        return (tfk_value){TFK_VALUE_STRING, {.string = json_string_value(json)}};
    if (json_is_real(json)) return (tfk_value){TFK_VALUE_FLOAT, {.real = json_real_value(json)}};
    if (json_is_boolean(json)) return (tfk_value){TFK_VALUE_BOOL, {.integer = json_is_true(json)}};
    return (tfk_value){TFK_VALUE_INT, {.integer = json_integer_value(json)}};
}

char *cli_config_text(const json_t *config) {
    tfk_config *copy = NULL;
    tfk_status status = tfk_config_create(&copy, NULL);
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)config, name, value) {
        if (!status) status = tfk_config_set(copy, name, value_of(value), NULL);
    }
    char *text = status ? NULL : tfk_config_text(copy);
    tfk_config_destroy(copy);
    return text;
}

void cli_print_config(const json_t *config) {
    char *text = cli_config_text(config);
    fputs(text ? text : "?", stdout);
    tfk_free(text);
}
