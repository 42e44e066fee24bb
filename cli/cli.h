/* What the commands share. A file `command_<name>.c` that defines `command_<name>` is found by the
 * build. Commands use only the library's public headers. */
#ifndef TUNEFORK_CLI_H
#define TUNEFORK_CLI_H

#include <jansson.h>
#include <stdio.h>
#include <tunefork/core.h>

enum {
    EXIT_DONE = 0,
    EXIT_NOTHING = 1,
    EXIT_USAGE = 2,
    EXIT_UNAVAILABLE = 3,
    EXIT_INTERRUPTED = 130,
};

/* A list of flags ends with one whose name is NULL. */
typedef struct cli_flag {
    const char *name;  /* without its hyphens */
    const char *value; /* what its value is called in the help; NULL for a switch */
    const char *help;
} cli_flag;

typedef struct cli_setting {
    const char *name, *value; /* a switch has the value "true" */
} cli_setting;

typedef struct cli_arguments {
    const char **operands;
    size_t operand_count;
    cli_setting *settings; /* in the order given */
    size_t setting_count;
} cli_arguments;

typedef struct cli_command {
    const char *name;
    const char *operands; /* for the help: "PROBLEM" */
    size_t min_operands, max_operands;
    const char *summary;
    const char *details; /* more help, or NULL */
    const cli_flag *flags;
    int (*run)(const cli_arguments *arguments); /* returns the exit status */
} cli_command;

/* The last value given for a flag, or NULL. */
const char *cli_value(const cli_arguments *arguments, const char *name);
/* Leaves `*out` alone if the flag is absent. */
tfk_status cli_count(const cli_arguments *arguments, const char *name, uint64_t *out,
                     tfk_error *err);

/* Prints the error, if `status` is one, and returns its exit status. */
int cli_finish(tfk_status status, const tfk_error *err);
void cli_warn(const char *message);

/* Prints the object on standard output and releases it; NULL is taken as running out of memory. */
tfk_status cli_print_json(json_t *object, tfk_error *err);
json_t *cli_config_json(const tfk_config *config);
json_t *cli_figures_json(const tfk_figures *figures);
/* null for NaN. */
json_t *cli_number_json(double number);

#endif
