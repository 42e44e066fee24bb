#include "base/value.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

double tfk_value_number(tfk_value value) {
    if (value.kind == TFK_VALUE_STRING) return NAN;
    return value.kind == TFK_VALUE_FLOAT ? value.as.real : (double)value.as.integer;
}

bool tfk_value_equal(tfk_value a, tfk_value b) {
    if (a.kind == TFK_VALUE_STRING || b.kind == TFK_VALUE_STRING)
        return a.kind == b.kind && strcmp(a.as.string, b.as.string) == 0;
    if (a.kind == TFK_VALUE_FLOAT || b.kind == TFK_VALUE_FLOAT)
        return tfk_value_number(a) == tfk_value_number(b);
    return a.as.integer == b.as.integer;
}

tfk_value tfk_value_parse(const char *text) {
    if (strcasecmp(text, "true") == 0) return tfk_bool(true);
    if (strcasecmp(text, "false") == 0) return tfk_bool(false);
    if (!*text || text[strspn(text, "0123456789+-.eE")]) return tfk_string(text);
    char *end;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (!*end && !errno) return tfk_int(integer);
    double real = tfk_strtod(text, &end);
    return !*end && isfinite(real) ? tfk_float(real) : tfk_string(text);
}

/* The fewest digits that read back as `magnitude`, and the power of ten of the first. */
static int shortest_digits(double magnitude, char digits[18]) {
    char scientific[40];
    for (int decimals = 0; decimals < 17; decimals++) {
        snprintf(scientific, sizeof scientific, "%.*e", decimals, magnitude);
        if (strtod(scientific, NULL) == magnitude) break;
    }
    const char *at = scientific;
    for (; *at != 'e'; at++) {
        if (isdigit((unsigned char)*at)) *digits++ = *at;
    }
    *digits = '\0';
    return (int)strtol(at + 1, NULL, 10);
}

static int format_real(double real, char *buffer, size_t capacity) {
    static const char zeros[] = "0000000000000000";
    const char *sign = signbit(real) ? "-" : "";
    if (isnan(real)) return snprintf(buffer, capacity, "nan");
    if (isinf(real)) return snprintf(buffer, capacity, "%sinf", sign);
    char digits[18] = "";
    int power = shortest_digits(fabs(real), digits);
    int count = (int)strlen(digits);
    if (power < -4 || power >= 16) {
        return snprintf(buffer, capacity, "%s%c%s%se%+03d", sign, digits[0], count > 1 ? "." : "",
                        digits + 1, power);
    }
    if (power < 0) return snprintf(buffer, capacity, "%s0.%.*s%s", sign, -power - 1, zeros, digits);
    if (count <= power + 1)
        return snprintf(buffer, capacity, "%s%s%.*s.0", sign, digits, power + 1 - count, zeros);
    return snprintf(buffer, capacity, "%s%.*s.%s", sign, power + 1, digits, digits + power + 1);
}

size_t tfk_value_format(tfk_value value, char *buffer, size_t capacity) {
    switch (value.kind) {
    case TFK_VALUE_INT: return (size_t)snprintf(buffer, capacity, "%" PRId64, value.as.integer);
    case TFK_VALUE_FLOAT: return (size_t)format_real(value.as.real, buffer, capacity);
    case TFK_VALUE_BOOL:
        return (size_t)snprintf(buffer, capacity, "%s", value.as.integer ? "True" : "False");
    default: return (size_t)snprintf(buffer, capacity, "%s", value.as.string);
    }
}

void tfk_text_add_value(tfk_text *text, tfk_value value) {
    char number[48];
    if (value.kind != TFK_VALUE_STRING) tfk_value_format(value, number, sizeof number);
    tfk_text_add(text, value.kind == TFK_VALUE_STRING ? value.as.string : number);
}

json_t *tfk_value_to_json(tfk_value value) {
    switch (value.kind) {
    case TFK_VALUE_INT: return json_integer(value.as.integer);
    case TFK_VALUE_FLOAT: return json_real(value.as.real);
    case TFK_VALUE_BOOL: return json_boolean(value.as.integer);
    default: return json_string(value.as.string);
    }
}

bool tfk_value_from_json(const json_t *json, tfk_value *out) {
    if (!json) return false;
    switch (json_typeof(json)) {
    case JSON_INTEGER: *out = tfk_int(json_integer_value(json)); return true;
    case JSON_REAL: *out = tfk_float(json_real_value(json)); return true;
    case JSON_STRING: *out = tfk_string(json_string_value(json)); return true;
    case JSON_TRUE:
    case JSON_FALSE: *out = tfk_bool(json_is_true(json)); return true;
    default: return false;
    }
}
