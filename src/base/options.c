#include "base/options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/value.h"

static bool same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "-_");
        b += strspn(b, "-_");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
        if (!*a) return true;
    }
}

const tfk_option *tfk_option_find(const tfk_option *table, const char *name) {
    for (; table && table->name; table++) {
        if (same_name(table->name, name)) return table;
    }
    return NULL;
}

/* The position of `word` among "a|b|c", or -1. */
static int choice_of(const char *choices, const char *word, size_t length) {
    for (int position = 0;; position++) {
        size_t span = strcspn(choices, "|");
        if (span == length && strncasecmp(choices, word, length) == 0) return position;
        if (!choices[span]) return -1;
        choices += span + 1;
    }
}

static double duration_ms(const char *text) {
    static const double unit_ms[] = {1e3, 1e-6, 1e-3, 1, 1e3, 6e4, 6e4, 36e5, 864e5};
    double total = 0;
    do {
        char *unit;
        double amount = tfk_strtod(text, &unit);
        if (unit == text || amount < 0) return NAN;
        unit += strspn(unit, " ");
        size_t length = strcspn(unit, " 0123456789");
        int which = choice_of("|ns|us|ms|s|m|min|h|d", unit, length);
        if (which < 0 || (length == 0 && (*unit || total > 0))) return NAN;
        total += amount * unit_ms[which];
        text = unit + length;
    } while (*text);
    return total;
}

static tfk_status set_number(const tfk_option *option, void *field, const char *text,
                             tfk_error *err) {
    tfk_value value = tfk_value_parse(text);
    bool whole = option->kind == TFK_OPTION_INT, timed = option->kind == TFK_OPTION_DURATION;
    double number = timed ? duration_ms(text) : tfk_value_number(value);
    if (!isfinite(number) || value.kind == TFK_VALUE_BOOL ||
        (whole && value.kind != TFK_VALUE_INT)) {
        const char *wanted = timed ? "a duration such as 500ms, 90s or 2h" : "a number";
        return tfk_fail(err, TFK_INVALID, "%s is '%s' but must be %s", option->name, text,
                        whole ? "a whole number" : wanted);
    }
    bool above = (option->min != 0 || option->max != 0) && number > option->max;
    if (above || number < option->min) {
        return tfk_fail(err, TFK_INVALID, "%s is %s but must be at %s %.15g%s", option->name, text,
                        above ? "most" : "least", above ? option->max : option->min,
                        timed ? " ms" : "");
    }
    if (whole) {
        *(int64_t *)field = value.as.integer;
    } else {
        *(double *)field = number;
    }
    return TFK_OK;
}

static tfk_status unknown_option(const tfk_option *table, const char *name, tfk_error *err) {
    tfk_text known = {0};
    for (; table && table->name; table++)
        tfk_text_printf(&known, "%s%s", known.size ? ", " : "", table->name);
    (tfk_fail)(err, TFK_INVALID, "there is no option '%s'; the options are: %s", name,
               known.size ? known.data : "(none)");
    tfk_text_clear(&known);
    return TFK_INVALID;
}

tfk_status tfk_option_set(const tfk_option *table, void *settings, const char *name,
                          const char *text, tfk_error *err) {
    if (!name || !text) return tfk_fail(err, TFK_INVALID, "an option needs a name and a value");
    const tfk_option *option = tfk_option_find(table, name);
    if (!option) return unknown_option(table, name, err);
    void *field = (char *)settings + option->offset;
    if (option->kind == TFK_OPTION_TEXT) {
        char *copy = strdup(text);
        if (!copy) return tfk_no_memory(err);
        free(*(char **)field);
        *(char **)field = copy;
        return TFK_OK;
    }
    bool is_bool = option->kind == TFK_OPTION_BOOL;
    if (!is_bool && option->kind != TFK_OPTION_CHOICE) return set_number(option, field, text, err);
    int choice =
        choice_of(is_bool ? "false|true|0|1|no|yes|off|on" : option->choices, text, strlen(text));
    if (choice < 0) {
        return tfk_fail(err, TFK_INVALID, "%s is '%s' but must be one of %s", option->name, text,
                        is_bool ? "true|false" : option->choices);
    }
    if (is_bool) {
        *(bool *)field = choice % 2;
    } else {
        *(int *)field = choice;
    }
    return TFK_OK;
}

void tfk_options_release(const tfk_option *table, void *settings) {
    for (; table && table->name; table++) {
        if (table->kind != TFK_OPTION_TEXT) continue;
        char **field = (char **)((char *)settings + table->offset);
        free(*field);
        *field = NULL;
    }
}
