/* tunefork defaults: configurations for devices that were never tuned on. */
#include <string.h>

#include "stored.h"

static double number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static void print_choice(const json_t *choice, double tunings) {
    const json_t *config = json_object_get(choice, "config");
    if (!json_is_object(config)) {
        puts("none: each measured configuration fails somewhere in the group");
        return;
    }
    cli_print_config(config);
    printf("  (measured in %.0f of %.0f", number(choice, "measured_on"), tunings);
    if (json_object_get(choice, "expected_loss")) {
        printf("; expected loss %.1f %%, worst %.1f %%", 100 * number(choice, "expected_loss"),
               100 * number(choice, "worst_loss"));
    }
    puts(")");
}

static void print_entry(const json_t *entry) {
    const char *group = cli_text_in(entry, "group");
    const char *keys[] = {"vendor", "type", "architecture"};
    size_t shown = strcmp(group, "any") == 0 ? 0 : 2 + (strcmp(group, "architecture") == 0);
    fputs(shown ? " " : "  any device", stdout);
    for (size_t i = 0; i < shown; i++) {
        const char *name = cli_text_in(entry, keys[i]);
        printf(*name ? " %s" : " (unknown %s)", *name ? name : keys[i]);
    }
    fputs(": ", stdout);
    print_choice(entry, number(entry, "tunings"));
    const json_t *shortlist = json_object_get(entry, "shortlist");
    for (size_t i = 0; i < json_array_size(shortlist); i++) {
        printf("    %2zu. ", i + 1);
        print_choice(json_array_get(shortlist, i), number(entry, "tunings"));
    }
}

/* Each problem's entries end with the one for any device, unless they were narrowed to a device. */
static void print_defaults(const json_t *entries, bool narrowed) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (i == 0 || narrowed ||
            strcmp(cli_text_in(json_array_get(entries, i - 1), "group"), "any") == 0) {
            cli_stored_print_name(entry);
            putchar('\n');
        }
        print_entry(entry);
    }
}

static void warn_of_conflicts(const json_t *conflicts) {
    for (size_t i = 0; i < json_array_size(conflicts); i++) {
        const json_t *conflict = json_array_get(conflicts, i);
        const json_t *settings = json_object_get(conflict, "arguments");
        char message[1024];
        snprintf(message, sizeof message,
                 "%s was tuned with conflicting arguments (%s and %s%s); a default that spans "
                 "them is a compromise",
                 cli_text_in(conflict, "name"), json_string_value(json_array_get(settings, 0)),
                 json_string_value(json_array_get(settings, 1)),
                 json_array_size(settings) > 2 ? ", among others" : "");
        cli_warn(message);
    }
}

static int run(const cli_arguments *arguments) {
    tfk_error err;
    tfk_store *store = NULL;
    tfk_query *query = NULL;
    char *text = NULL;
    json_t *report = NULL;
    uint64_t shortlist = 0;
    tfk_status status = cli_count(arguments, "shortlist", &shortlist, &err);
    if (!status && cli_value(arguments, "shortlist") && shortlist == 0)
        status = tfk_fail(&err, TFK_INVALID, "--shortlist must be at least 1");
    if (!status) status = cli_stored_query(arguments, &query, &err);
    if (!status) status = tfk_store_open(cli_value(arguments, "db"), TFK_STORE_READ, &store, &err);
    if (!status) {
        status =
            tfk_store_defaults(store, query, cli_value(arguments, "rule"), shortlist, &text, &err);
    }
    if (!status) status = cli_stored_json(text, &report, &err);
    warn_of_conflicts(json_object_get(report, "conflicts"));
    if (!status && cli_value(arguments, "json")) {
        status = cli_print_json(json_incref(report), &err);
    } else {
        print_defaults(json_object_get(report, "defaults"),
                       cli_value(arguments, "device") || cli_value(arguments, "vendor") ||
                           cli_value(arguments, "architecture"));
    }
    json_decref(report);
    tfk_free(text);
    tfk_store_close(store);
    tfk_query_destroy(query);
    return cli_finish(status, &err);
}

static const cli_flag flags[] = {
    {"rule", "RULE", "robust (the default) or clblast"},
    {"shortlist", "N", "also list N configurations worth trying on a new device"},
    {"name", "NAME", "only this problem, in place of the operand"},
    {"kernel", "NAME", "or this kernel"},
    {"precision", "TYPE", "only this precision"},
    {"objective", "NAME", "only this objective"},
    {"device", "NAME", "only the group nearest to this device"},
    {"vendor", "NAME", "or to one from this vendor"},
    {"architecture", "NAME", "or of this architecture"},
    {"type", "TYPE", "that device's type: GPU, CPU or accelerator"},
    {"db", "FILE", "the database"},
    {"json", NULL, "print the defaults as a JSON object"},
    {0},
};

const cli_command command_defaults = {
    .name = "defaults",
    .operands = "[NAME]",
    .max_operands = 1,
    .summary = "Choose configurations for devices that were never tuned on",
    .details = "Gives one for each architecture, each vendor and type, and any device. The robust\n"
               "rule picks only a configuration that was measured and never failed in the group.\n"
               "A loss is the share of a device's best speed that is given up.",
    .flags = flags,
    .run = run,
};
