/* tunefork import: other tools' results into the database. */
#include "exchange.h"
#include "stored.h"

static void print_best(const json_t *best) {
    const char *objective = json_string_value(json_object_get(best, "objective_name"));
    double value = json_number_value(json_object_get(best, "objective"));
    const char *most = json_is_true(json_object_get(best, "maximize")) ? "highest" : "lowest";
    printf("  %s %s %.6g%s at ", most, objective, value,
           strcmp(objective, "time") == 0 ? " ms" : "");
    cli_print_config(json_object_get(best, "config"));
    putchar('\n');
}

static void print_summary(const char *path, const json_t *summary) {
    printf("%s: %lld records (%lld failed, %lld new)", path,
           json_integer_value(json_object_get(summary, "records")),
           json_integer_value(json_object_get(summary, "failed")),
           json_integer_value(json_object_get(summary, "new_records")));
    const json_t *names = json_object_get(summary, "names");
    if (json_array_size(names) == 1) printf(" of %s", json_string_value(json_array_get(names, 0)));
    if (json_array_size(names) > 1) printf(" of %zu problems", json_array_size(names));
    putchar('\n');
    const json_t *best = json_object_get(summary, "best");
    if (json_is_object(best) && json_array_size(names) == 1) print_best(best);
}

/* Adds the file's summary, or its error, to `files`. Returns the exit status. */
static int import_file(tfk_store *store, const char *path, const char *const *options, bool as_json,
                       json_t *files) {
    tfk_error err;
    char *text = NULL;
    tfk_status status = tfk_import(store, path, options, &text, &err);
    json_t *summary = status ? json_pack("{so so}", "file", cli_any_text_json(path), "error",
                                         cli_any_text_json(err.message))
                             : json_loads(text, 0, NULL);
    tfk_free(text);
    if (json_array_append_new(files, summary) != 0)
        return cli_finish(tfk_fail(&err, TFK_NO_MEMORY, "out of memory"), &err);
    size_t i;
    const json_t *warning;
    json_array_foreach(json_object_get(summary, "warnings"), i, warning)
        cli_warn(json_string_value(warning));
    if (!status && !as_json) print_summary(path, summary);
    return cli_finish(status, &err);
}

static int run(const cli_arguments *arguments) {
    tfk_error err;
    tfk_store *store;
    tfk_status status = tfk_store_open(cli_value(arguments, "db"), TFK_STORE_WRITE, &store, &err);
    if (status) return cli_finish(status, &err);
    const char **options = cli_exchange_options(arguments, NULL);
    bool as_json = cli_value(arguments, "json");
    json_t *files = json_array();
    int worst = EXIT_DONE;
    /* A bad file does not keep the others out. */
    for (size_t i = 0; options && i < arguments->operand_count; i++) {
        int exit_status = import_file(store, arguments->operands[i], options, as_json, files);
        if (exit_status > worst) worst = exit_status;
    }
    if (!options) status = tfk_fail(&err, TFK_NO_MEMORY, "out of memory");
    if (!status && as_json) status = cli_print_json(json_pack("{sO}", "files", files), &err);
    json_decref(files);
    free(options);
    tfk_store_close(store);
    return status ? cli_finish(status, &err) : worst;
}

static const cli_flag flags[] = {
    {"name", "NAME", "the problem's name, which look-up and transfer go by"},
    {"kernel", "NAME", "the kernel's name"},
    {"precision", "TYPE", "such as float or double"},
    {"size", "SIZE", "the problem's size, such as 1024x768"},
    {"device", "NAME", "the device that was measured"},
    {"vendor", "NAME", "its vendor"},
    {"architecture", "NAME", "its architecture, such as sm_90"},
    {"type", "TYPE", "GPU, CPU or accelerator"},
    {"maximize", NULL, "a higher objective is better"},
    {"minimize", NULL, "a lower objective is better, even if it is called score or GFLOP/s"},
    {"db", "FILE", "the database"},
    {"json", NULL, "print the summary as JSON"},
    {0},
};

const cli_command command_import = {
    .name = "import",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Add other tools' results to the database",
    .details =
        "Reads T4, Kernel Tuner caches, KTT's JSON and counter tables, CLBlast's tuner output\n"
        "and database, Kernel Launcher wisdom and CSV recordings, gzipped or not. Each file is\n"
        "imported whole or not at all, and adds nothing the second time. The flags supply\n"
        "what a file does not say, and overrule what it does.",
    .flags = flags,
    .run = run,
};
