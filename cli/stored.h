/* What the commands that read the database share. */
#ifndef TUNEFORK_CLI_STORED_H
#define TUNEFORK_CLI_STORED_H

#include <tunefork/lookup.h>

#include "members.h"

/* The problem or kernel that the first operand, --name or --kernel gives; NULL if none does. */
const char *cli_stored_name(const cli_arguments *arguments);
/* A query with that name, or for the problem file that it is, and with every flag that a query
 * knows. Destroy it also after a failure. */
tfk_status cli_stored_query(const cli_arguments *arguments, tfk_query **out, tfk_error *err);
/* Reads JSON that the library made. */
tfk_status cli_stored_json(const char *text, json_t **out, tfk_error *err);

/* Prints "name, kernel k, precision 32", leaving out what is unknown or says nothing new. */
void cli_stored_print_name(const json_t *object);

#endif
