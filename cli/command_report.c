/* tunefork report: the results as one HTML page. */
#include <unistd.h>

#include "exchange.h"

static int run(const cli_arguments *arguments) {
    tfk_error err;
    const char *path = cli_value(arguments, "output");
    bool as_json = cli_value(arguments, "json");
    /* Nobody wants megabytes of HTML on their terminal. */
    if (!path && (as_json || isatty(STDOUT_FILENO))) path = "tunefork-report.html";
    if (path && !as_json && strcmp(path, "-") == 0) path = NULL;
    const char **options =
        cli_exchange_options(arguments, arguments->operand_count ? arguments->operands[0] : NULL);
    tfk_store *store = NULL;
    char *html = NULL;
    tfk_status status =
        options ? tfk_store_open(cli_value(arguments, "db"), TFK_STORE_READ, &store, &err)
                : tfk_fail(&err, TFK_NO_MEMORY, "out of memory");
    if (!status) status = tfk_report(store, options, path, &html, &err);
    if (!status && as_json) {
        status = cli_print_json(json_pack("{so}", "output", cli_any_text_json(path)), &err);
    } else if (!status && path) {
        fprintf(stderr, "Wrote %s\n", path);
    } else if (!status) {
        fputs(html, stdout);
    }
    tfk_free(html);
    tfk_store_close(store);
    free(options);
    return cli_finish(status, &err);
}

static const cli_flag flags[] = {
    {"output", "FILE", "default: standard output, or tunefork-report.html on a terminal"},
    {"name", "NAME", "only this problem or kernel"},
    {"device", "NAME", "only this device"},
    {"size", "SIZE", "only this size, such as 1024x768"},
    {"precision", "TYPE", "only this precision"},
    {"run", "UUID", "only this run; the start of its UUID is enough"},
    {"db", "FILE", "the database"},
    {"json", NULL, "print where the report went as JSON"},
    {0},
};

const cli_command command_report = {
    .name = "report",
    .operands = "[NAME | PROBLEM.json]",
    .max_operands = 1,
    .summary = "Write the results as one HTML page that works offline",
    .details = "The page opens on the newest run and has a menu of the others.",
    .flags = flags,
    .run = run,
};
