/* All that the tool prints. It goes to standard error, since standard output is the application's.
 */
#include <errno.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

enum { CONTEXTS_SHOWN = 8 };

void say(const char *format, ...) {
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "tunefork: %s\n", line);
}

void say_diagnostics(tfk_online *online) {
    tfk_error diagnostic;
    while (tfk_online_diagnostic(online, &diagnostic)) say("%s", diagnostic.message);
}

static void print_context(json_t *context) {
    const char *name = "", *state = "", *origin = "", *key;
    double size = 0;
    json_int_t calls = 0, trials = 0;
    json_t *config = NULL, *cost = NULL, *default_cost = NULL, *value;
    json_unpack(context, "{ss ss ss sF sI sI so so so}", "context", &name, "state", &state,
                "origin", &origin, "size", &size, "calls", &calls, "trials", &trials, "config",
                &config, "cost_ms", &cost, "default_cost_ms", &default_cost);
    if (*name) fprintf(stderr, size > 0 ? "    with %s; size %g\n" : "    with %s\n", name, size);
    fprintf(stderr, "      %s:", state);
    json_object_foreach(config, key, value) {
        if (json_is_string(value)) {
            fprintf(stderr, " %s=%s", key, json_string_value(value));
        } else {
            fprintf(stderr, " %s=%.10g", key, json_number_value(value));
        }
    }
    fprintf(stderr, "\n      %lld calls, %lld trials, from the %s", calls, trials, origin);
    if (json_is_number(cost)) fprintf(stderr, "; %.3g ms", json_number_value(cost));
    if (json_is_number(default_cost))
        fprintf(stderr, " (default %.3g ms)", json_number_value(default_cost));
    fputc('\n', stderr);
}

static void print_summary(const char *text) {
    json_t *summary = json_loads(text, 0, NULL), *regions = json_object_get(summary, "regions");
    if (json_array_size(regions) == 0) {
        say("nothing was tuned; Kokkos needs Kokkos_ENABLE_TUNING=ON, and its own tuners need "
            "KOKKOS_TUNE_INTERNALS=1");
    } else {
        say("summary");
    }
    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_t *region = json_array_get(regions, i);
        json_t *contexts = json_object_get(region, "contexts");
        size_t count = json_array_size(contexts);
        fprintf(stderr, "  %s\n", json_string_value(json_object_get(region, "name")));
        for (size_t k = 0; k < count && k < CONTEXTS_SHOWN; k++)
            print_context(json_array_get(contexts, k));
        if (count == 0) fprintf(stderr, "      not tuned\n");
        if (count > CONTEXTS_SHOWN) fprintf(stderr, "    and %zu more\n", count - CONTEXTS_SHOWN);
    }
    json_decref(summary);
}

static void write_summary(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    bool written = file && fprintf(file, "%s\n", text) > 0;
    if ((file && fclose(file) != 0) || !written)
        say("cannot write the summary to %s: %s", path, strerror(errno));
}

void report(tfk_online *online) {
    const char *where = getenv("TUNEFORK_SUMMARY");
    if (where && strcmp(where, "0") == 0) return;
    char *text = NULL;
    tfk_error err;
    if (tfk_online_summary(online, &text, &err) != TFK_OK) {
        say("no summary: %s", err.message);
    } else if (where && *where && strcmp(where, "1") != 0) {
        write_summary(where, text);
    } else {
        print_summary(text);
    }
    tfk_free(text);
}
