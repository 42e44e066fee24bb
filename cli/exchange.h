/* What the commands import, export and report share. */
#ifndef TUNEFORK_CLI_EXCHANGE_H
#define TUNEFORK_CLI_EXCHANGE_H

#include <stdlib.h>
#include <string.h>
#include <tunefork/exchange.h>

#include "cli.h"

/* The flags as the library's options, but for those that the command itself acts on; `name`, if not
 * NULL, is the default of --name. Release the list with free(). NULL if memory ran out. */
static inline const char **cli_exchange_options(const cli_arguments *arguments, const char *name) {
    const char **options = calloc(2 * arguments->setting_count + 3, sizeof *options);
    if (!options) return NULL;
    const char **next = options;
    if (name) {
        *next++ = "name";
        *next++ = name;
    }
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const cli_setting *setting = &arguments->settings[i];
        if (strcmp(setting->name, "db") == 0 || strcmp(setting->name, "json") == 0 ||
            strcmp(setting->name, "format") == 0 || strcmp(setting->name, "output") == 0)
            continue;
        *next++ = setting->name;
        *next++ = setting->value;
    }
    return options;
}

/* A JSON string, also of text that is not UTF-8. */
static inline json_t *cli_any_text_json(const char *text) {
    json_t *string = json_string(text);
    return string ? string : json_string("(not UTF-8)");
}

#endif
