/* What `explain` and `train` share. */
#ifndef TUNEFORK_CLI_ANALYSIS_H
#define TUNEFORK_CLI_ANALYSIS_H

#include "cli.h"

#define CLI_SOURCE_HELP                                                                            \
    "SOURCE is a recording, or a problem file or problem name whose trials are in the database.\n" \
    "Of the stored runs that fit, the newest is used."

/* clang-format off */
#define CLI_SOURCE_FLAGS                                                                           \
    {"db", "FILE", "the results database"},                                                        \
    {"name", "NAME", "the problem's or the kernel's name"},                                        \
    {"run", "UUID", "this run, or the start of its UUID"},                                         \
    {"device", "NAME", "only runs on this device"},                                                \
    {"size", "SIZE", "only runs at this size, such as 1024x768"},                                  \
    {"precision", "NAME", "only runs in this precision"},                                          \
    {"json", NULL, "print one JSON object"}
/* clang-format on */

typedef tfk_status (*cli_analysis)(const cli_arguments *arguments, const char *const *settings,
                                   char **json, tfk_error *err);

/* Passes the operand and the flags on as settings, and prints the answer: as it is with --json,
 * else through `print`. Returns the exit status. */
int cli_analyse(const cli_arguments *arguments, cli_analysis analyse,
                void (*print)(const json_t *answer));

/* Such as "gemm on NVIDIA H100 at 1024x1024". */
void cli_print_source(const json_t *answer);

#endif
