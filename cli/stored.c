#include "stored.h"

#include <string.h>
#include <strings.h>
#include <tunefork/problem.h>

const char *cli_stored_name(const cli_arguments *arguments) {
    if (arguments->operand_count) return arguments->operands[0];
    const char *kernel = cli_value(arguments, "kernel");
    return kernel ? kernel : cli_value(arguments, "name");
}

static bool is_problem_file(const char *word) {
    const char *extension = strrchr(word, '.');
    return extension && strcasecmp(extension, ".json") == 0;
}

static tfk_status read_problem(const cli_arguments *arguments, tfk_query *query, tfk_error *err) {
    const char *name = cli_value(arguments, "name");
    tfk_problem *problem = NULL;
    tfk_status status = tfk_problem_load(arguments->operands[0], &problem, err);
    if (!status && name) status = tfk_problem_set(problem, "name", name, err);
    if (!status) status = tfk_query_set_problem(query, problem, err);
    tfk_problem_destroy(problem);
    return status;
}

tfk_status cli_stored_query(const cli_arguments *arguments, tfk_query **out, tfk_error *err) {
    static const char *const keys[] = {"precision",    "objective", "device", "vendor",
                                       "architecture", "type",      "driver", "source"};
    tfk_status status = tfk_query_create(cli_stored_name(arguments), out, err);
    if (!status && arguments->operand_count && is_problem_file(arguments->operands[0]))
        status = read_problem(arguments, *out, err);
    for (size_t i = 0; i < sizeof keys / sizeof *keys && !status; i++) {
        const char *value = cli_value(arguments, keys[i]);
        if (value) status = tfk_query_set(*out, keys[i], value, err);
    }
    return status;
}

tfk_status cli_stored_json(const char *text, json_t **out, tfk_error *err) {
    *out = json_loads(text, JSON_ALLOW_NUL, NULL);
    return *out ? TFK_OK : tfk_fail(err, TFK_NO_MEMORY, "out of memory");
}

const char *cli_stored_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static tfk_value value_of(const json_t *json) {
    if (json_is_string(json))
        return (tfk_value){TFK_VALUE_STRING, {.string = json_string_value(json)}};
    if (json_is_real(json)) return (tfk_value){TFK_VALUE_FLOAT, {.real = json_real_value(json)}};
    if (json_is_boolean(json)) return (tfk_value){TFK_VALUE_BOOL, {.integer = json_is_true(json)}};
    return (tfk_value){TFK_VALUE_INT, {.integer = json_integer_value(json)}};
}

void cli_stored_print_config(const json_t *config) {
    tfk_config *values = NULL;
    tfk_status status = tfk_config_create(&values, NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)config, name, value) {
        if (!status) status = tfk_config_set(values, name, value_of(value), NULL);
    }
    char *text = status ? NULL : tfk_config_text(values);
    fputs(text ? text : "(out of memory)", stdout);
    tfk_free(text);
    tfk_config_destroy(values);
}

void cli_stored_print_name(const json_t *object) {
    const char *name = cli_stored_text(object, "name"), *kernel = cli_stored_text(object, "kernel");
    const char *precision = cli_stored_text(object, "precision");
    const char *objective = cli_stored_text(object, "objective");
    fputs(name, stdout);
    if (strncmp(name, kernel, strlen(kernel)) != 0) printf(", kernel %s", kernel);
    if (*precision) printf(", precision %s", precision);
    if (*objective && strcmp(objective, "time") != 0) printf(", objective %s", objective);
}
