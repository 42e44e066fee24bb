/* Errors and JSON, as every command writes them. */
#include <math.h>

#include "cli.h"

int cli_finish(tfk_status status, const tfk_error *err) {
    if (status == TFK_OK) return EXIT_DONE;
    fprintf(stderr, "tunefork: %s\n", err->message);
    switch (status) {
    case TFK_NOT_FOUND: return EXIT_NOTHING;
    case TFK_UNAVAILABLE: return EXIT_UNAVAILABLE;
    case TFK_INTERRUPTED: return EXIT_INTERRUPTED;
    default: return EXIT_USAGE;
    }
}

void cli_warn(const char *message) {
    fprintf(stderr, "tunefork: warning: %s\n", message);
}

tfk_status cli_print_json(json_t *object, tfk_error *err) {
    if (!object) return tfk_fail(err, TFK_NO_MEMORY, "out of memory");
    int failed = json_dumpf(object, stdout, JSON_INDENT(2));
    json_decref(object);
    if (failed || putchar('\n') == EOF) return tfk_fail(err, TFK_IO, "cannot write the result");
    return TFK_OK;
}

json_t *cli_number_json(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *value_json(const tfk_value *value) {
    switch (value->kind) {
    case TFK_VALUE_INT: return json_integer(value->as.integer);
    case TFK_VALUE_FLOAT: return cli_number_json(value->as.real);
    case TFK_VALUE_BOOL: return json_boolean(value->as.integer);
    default: return json_string(value->as.string);
    }
}

json_t *cli_config_json(const tfk_config *config) {
    json_t *object = json_object();
    for (size_t i = 0; i < tfk_config_count(config); i++) {
        json_object_set_new(object, tfk_config_name(config, i),
                            value_json(tfk_config_value(config, i)));
    }
    return object;
}

json_t *cli_figures_json(const tfk_figures *figures) {
    json_t *object = json_object();
    for (size_t i = 0; i < tfk_figures_count(figures); i++) {
        json_object_set_new(object, tfk_figures_name(figures, i),
                            cli_number_json(tfk_figures_value(figures, i)));
    }
    return object;
}
