#include "analysis.h"

#include <stdlib.h>
#include <string.h>

static const char **make_settings(const cli_arguments *arguments) {
    const char **settings = calloc(2 * arguments->setting_count + 3, sizeof *settings);
    if (!settings) return NULL;
    const char **next = settings;
    if (arguments->operand_count > 0) {
        *next++ = "source";
        *next++ = arguments->operands[0];
    }
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const cli_setting *setting = &arguments->settings[i];
        if (strcmp(setting->name, "json") == 0 || strcmp(setting->name, "output") == 0) continue;
        *next++ = setting->name;
        *next++ = setting->value;
    }
    return settings;
}

static tfk_status print_text(const char *json, void (*print)(const json_t *), tfk_error *err) {
    json_t *answer = json_loads(json, 0, NULL);
    if (!answer) return tfk_fail(err, TFK_NO_MEMORY, "out of memory");
    print(answer);
    json_decref(answer);
    return TFK_OK;
}

int cli_analyse(const cli_arguments *arguments, cli_analysis analyse,
                void (*print)(const json_t *answer)) {
    tfk_error err;
    char *json = NULL;
    const char **settings = make_settings(arguments);
    tfk_status status = settings ? analyse(arguments, settings, &json, &err)
                                 : tfk_fail(&err, TFK_NO_MEMORY, "out of memory");
    if (json && cli_value(arguments, "json")) {
        puts(json);
    } else if (json) {
        status = print_text(json, print, &err);
    }
    tfk_free(json);
    free(settings);
    return cli_finish(status, &err);
}

void cli_print_source(const json_t *answer) {
    const json_t *source = json_object_get(answer, "source");
    const char *file = json_string_value(json_object_get(source, "file"));
    const char *name = json_string_value(json_object_get(source, "name"));
    const char *device = json_string_value(json_object_get(source, "device"));
    fputs(file ? file : name ? name : "an unnamed problem", stdout);
    if (device) printf(" on %s", device);
    const json_t *size = json_object_get(source, "size");
    for (size_t i = 0; i < json_array_size(size); i++)
        printf("%s%lld", i ? "x" : " at ", json_integer_value(json_array_get(size, i)));
}
