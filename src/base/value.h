/* Parameter values and configurations, beyond what the public header offers. */
#ifndef TFK_BASE_VALUE_H
#define TFK_BASE_VALUE_H

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

static inline tfk_value tfk_int(int64_t integer) {
    return (tfk_value){TFK_VALUE_INT, {.integer = integer}};
}
static inline tfk_value tfk_float(double real) {
    return (tfk_value){TFK_VALUE_FLOAT, {.real = real}};
}
static inline tfk_value tfk_bool(bool truth) {
    return (tfk_value){TFK_VALUE_BOOL, {.integer = truth}};
}
static inline tfk_value tfk_string(const char *string) {
    return (tfk_value){TFK_VALUE_STRING, {.string = string}};
}

/* NaN for a string. */
double tfk_value_number(tfk_value value);
/* As Python's ==: 1, 1.0 and True are equal. */
bool tfk_value_equal(tfk_value a, tfk_value b);
/* An integer, a finite float or a boolean if all of `text` spells one; else `text` itself. */
tfk_value tfk_value_parse(const char *text);
void tfk_text_add_value(tfk_text *text, tfk_value value);

/* NULL if memory ran out or JSON cannot hold the value. */
json_t *tfk_value_to_json(tfk_value value);
/* False unless `json` is a number, boolean or string. The string stays `json`'s. */
bool tfk_value_from_json(const json_t *json, tfk_value *out);

/* An object in the configuration's order, or NULL as for tfk_value_to_json(). */
json_t *tfk_config_to_json(const tfk_config *config);
/* Lists, objects and null become their JSON text. */
tfk_status tfk_config_from_json(const json_t *object, tfk_config **out, tfk_error *err);

#endif
