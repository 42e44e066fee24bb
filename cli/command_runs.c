/* tunefork runs: listing, showing, merging and deleting what the database holds. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "stored.h"

typedef struct request {
    const cli_arguments *arguments;
    tfk_store *store;
    const char *const *operands; /* after the action */
    size_t count;
} request;

static void print_time(const json_t *run, const char *key) {
    time_t seconds = (time_t)json_number_value(json_object_get(run, key));
    struct tm local;
    char text[32] = "";
    if (localtime_r(&seconds, &local)) strftime(text, sizeof text, "%Y-%m-%d %H:%M", &local);
    fputs(text, stdout);
}

static void print_subject(const json_t *run) {
    const char *device = cli_text_in(json_object_get(run, "device"), "name");
    const json_t *size = json_object_get(run, "size");
    cli_stored_print_name(run);
    for (size_t i = 0; i < json_array_size(size); i++)
        printf("%s%lld", i ? "x" : " at ", json_integer_value(json_array_get(size, i)));
    printf(" on %s", *device ? device : "an unknown device");
}

static void print_row(const json_t *run) {
    const json_t *best = json_object_get(json_object_get(run, "best"), "objective");
    printf("%.8s  ", cli_text_in(run, "uuid"));
    print_time(run, "started_unix_s");
    printf("  %-16s %8lld ", cli_text_in(run, "origin"),
           json_integer_value(json_object_get(run, "trials")));
    if (json_is_number(best)) {
        printf("%11.4g  ", json_number_value(best));
    } else {
        printf("%11s  ", "none");
    }
    print_subject(run);
    putchar('\n');
}

static void print_list(const json_t *result) {
    const json_t *runs = json_object_get(result, "runs");
    if (json_array_size(runs) == 0) {
        puts("No runs.");
        return;
    }
    printf("%-9s %-17s %-16s %8s %11s  %s\n", "Run", "Started", "Origin", "Trials", "Best",
           "Problem");
    for (size_t i = 0; i < json_array_size(runs); i++) print_row(json_array_get(runs, i));
}

static void print_field(const char *label, const char *text) {
    if (*text) printf("%-9s %s\n", label, text);
}

static void print_run(const json_t *run) {
    const json_t *device = json_object_get(run, "device"), *best = json_object_get(run, "best");
    printf("Run       %s\nProblem   ", cli_text_in(run, "uuid"));
    print_subject(run);
    printf("\nStarted   ");
    print_time(run, "started_unix_s");
    putchar('\n');
    print_field("Origin", cli_text_in(run, "origin"));
    print_field("Source", cli_text_in(run, "source_version"));
    print_field("Driver", cli_text_in(device, "driver"));
    print_field("Compiler", cli_text_in(device, "compiler"));
    printf("Trials    %lld", json_integer_value(json_object_get(run, "trials")));
    const char *outcome = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(run, "outcomes"), outcome, count) {
        printf(", %lld %s", json_integer_value(count), outcome);
    }
    printf("; this run added %lld records\n", json_integer_value(json_object_get(run, "records")));
    if (!json_is_object(best)) return;
    const char *objective = cli_text_in(run, "objective");
    printf("Best      ");
    cli_print_config(json_object_get(best, "config"));
    printf("  (%.4g %s)\n", json_number_value(json_object_get(best, "objective")),
           strcmp(objective, "time") == 0 ? "ms" : objective);
}

/* Takes over the text. */
static tfk_status present(const request *ask, char *text, void (*print)(const json_t *),
                          tfk_error *err) {
    json_t *result = NULL;
    tfk_status status = cli_stored_json(text, &result, err);
    tfk_free(text);
    if (status) return status;
    if (cli_value(ask->arguments, "json")) return cli_print_json(result, err);
    print(result);
    json_decref(result);
    return TFK_OK;
}

static tfk_status list(const request *ask, tfk_error *err) {
    char *text = NULL;
    const char *name = ask->count ? ask->operands[0] : cli_value(ask->arguments, "name");
    tfk_status status = tfk_store_list(ask->store, name, &text, err);
    return status ? status : present(ask, text, print_list, err);
}

static tfk_status show(const request *ask, tfk_error *err) {
    char *text = NULL;
    tfk_status status = tfk_store_show(ask->store, ask->operands[0], &text, err);
    return status ? status : present(ask, text, print_run, err);
}

static tfk_status merge(const request *ask, tfk_error *err) {
    bool as_json = cli_value(ask->arguments, "json");
    uint64_t all_runs = 0, all_trials = 0;
    for (size_t i = 0; i < ask->count; i++) {
        uint64_t runs = 0, trials = 0;
        tfk_status status = tfk_store_merge(ask->store, ask->operands[i], &runs, &trials, err);
        if (status) return status;
        if (!as_json)
            printf("%s: %" PRIu64 " new runs, %" PRIu64 " new trials\n", ask->operands[i], runs,
                   trials);
        all_runs += runs;
        all_trials += trials;
    }
    if (!as_json) return TFK_OK;
    return cli_print_json(json_pack("{sI sI}", "new_runs", (json_int_t)all_runs, "new_trials",
                                    (json_int_t)all_trials),
                          err);
}

static tfk_status delete_runs(const request *ask, tfk_error *err) {
    tfk_status status = tfk_store_delete(ask->store, ask->operands, ask->count, err);
    if (status) return status;
    if (cli_value(ask->arguments, "json"))
        return cli_print_json(json_pack("{sI}", "deleted", (json_int_t)ask->count), err);
    printf("Deleted %zu run%s.\n", ask->count, ask->count == 1 ? "" : "s");
    return TFK_OK;
}

static const struct action {
    const char *name, *operands;
    size_t min_count, max_count;
    tfk_store_mode mode;
    tfk_status (*perform)(const request *ask, tfk_error *err);
} actions[] = {
    {"list", "[NAME]", 0, 1, TFK_STORE_READ, list},
    {"show", "RUN", 1, 1, TFK_STORE_READ, show},
    {"merge", "DATABASE...", 1, SIZE_MAX, TFK_STORE_WRITE, merge},
    {"delete", "RUN...", 1, SIZE_MAX, TFK_STORE_WRITE, delete_runs},
    {0},
};

static tfk_status perform(request *ask, const char *name, tfk_error *err) {
    const struct action *action = actions;
    while (action->name && strcmp(action->name, name) != 0) action++;
    if (!action->name) {
        return tfk_fail(err, TFK_INVALID, "runs cannot '%s'; choose list, show, merge or delete",
                        name);
    }
    if (ask->count < action->min_count || ask->count > action->max_count)
        return tfk_fail(err, TFK_INVALID, "write 'tunefork runs %s %s'", name, action->operands);
    tfk_status status =
        tfk_store_open(cli_value(ask->arguments, "db"), action->mode, &ask->store, err);
    return status ? status : action->perform(ask, err);
}

static int run(const cli_arguments *arguments) {
    tfk_error err;
    size_t given = arguments->operand_count;
    request ask = {arguments, NULL, arguments->operands + 1, given ? given - 1 : 0};
    tfk_status status = perform(&ask, given ? arguments->operands[0] : "list", &err);
    tfk_store_close(ask.store);
    return cli_finish(status, &err);
}

static const cli_flag flags[] = {
    {"name", "NAME", "list only this problem or kernel"},
    {"db", "FILE", "the database"},
    {"json", NULL, "print the result as a JSON object"},
    {0},
};

const cli_command command_runs = {
    .name = "runs",
    .operands = "[ACTION]",
    .max_operands = SIZE_MAX,
    .summary = "List, show, merge or delete stored runs",
    .details = "  list [NAME]        the runs, newest first (the default)\n"
               "  show RUN           one run; the start of its UUID is enough\n"
               "  merge DATABASE...  add what other databases have; a second time adds nothing\n"
               "  delete RUN...      remove runs with their trials",
    .flags = flags,
    .run = run,
};
