/* Small conveniences over Jansson. */
#ifndef TFK_BASE_JSON_H
#define TFK_BASE_JSON_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

/* null for what JSON cannot hold. */
static inline json_t *tfk_json_number(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

/* A string from bytes that need not be UTF-8, such as a compiler's output: if they are not, each
 * byte outside ASCII becomes '?'. */
json_t *tfk_json_text(const char *bytes);

enum { TFK_MAX_JSON_PARTS = 500000 };
/* Whether JSON text has more keys and values than that. Asked before parsing it, because each costs
 * up to a hundred times its text in memory. */
bool tfk_json_has_too_many_parts(const char *text, size_t size);

/* Both take over `item`. On failure they release the container and set it to NULL, which later
 * calls pass on, so one check at the end is enough. */
void tfk_json_append(json_t **array, json_t *item);
void tfk_json_put(json_t **object, const char *key, json_t *item);

/* An array, or NULL if memory ran out or a string is not UTF-8. */
json_t *tfk_json_strings(const tfk_strings *strings);
/* Adds the strings of an array, which may be NULL. */
void tfk_json_read_strings(const json_t *array, tfk_strings *strings);

/* A member that is missing or of another type reads as "", NaN, 0 or false. */
static inline const char *tfk_json_get_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
static inline double tfk_json_get_number(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}
static inline int64_t tfk_json_get_int(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}
static inline bool tfk_json_get_bool(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_true(member);
}

/* Three sizes, along X, Y and Z. */
static inline json_t *tfk_json_triple(const size_t sizes[3]) {
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}
static inline void tfk_json_get_triple(const json_t *object, const char *key, size_t sizes[3]) {
    for (size_t axis = 0; axis < 3; axis++)
        sizes[axis] =
            (size_t)json_integer_value(json_array_get(json_object_get(object, key), axis));
}

/* For messages between threads. */
static inline json_t *tfk_json_pointer(const void *pointer) {
    return json_integer((json_int_t)(intptr_t)pointer);
}
static inline void *tfk_json_get_pointer(const json_t *object, const char *key) {
    return (void *)(intptr_t)tfk_json_get_int(object, key); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
