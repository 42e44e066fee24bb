/* Reading the JSON that the library hands over. */
#ifndef TUNEFORK_CLI_MEMBERS_H
#define TUNEFORK_CLI_MEMBERS_H

#include "cli.h"

/* A member that is missing or of another type reads as "", NaN or 0. */
const char *cli_text_in(const json_t *object, const char *key);
double cli_number_in(const json_t *object, const char *key);
long long cli_count_in(const json_t *object, const char *key);

/* "A=1,B=2" from an object of values, or NULL without memory. Release with tfk_free(). */
char *cli_config_text(const json_t *config);
void cli_print_config(const json_t *config);

#endif
