#include <math.h>
#include <string.h>

#include "tuning.h"

enum { MOST_SEEDS_SHOWN = 30 };

/* How much worse than the optimum a seed ended, as a share; infinite if it found nothing. */
static double shortfall(const json_t *seed, const json_t *optimum) {
    double found = cli_number_in(json_object_get(seed, "best"), "objective");
    double best = cli_number_in(optimum, "objective");
    if (isnan(found)) return INFINITY;
    return found == best ? 0 : fabs(found - best) / fabs(best);
}

static void print_seed(const json_t *summary, const json_t *seed) {
    const json_t *best = json_object_get(seed, "best");
    printf("seed %lld: %lld trials", cli_count_in(seed, "seed"), cli_count_in(seed, "trials"));
    if (cli_count_in(seed, "profiles")) printf(", %lld profiles", cli_count_in(seed, "profiles"));
    if (json_is_object(best)) {
        fputs(", best ", stdout);
        cli_print_score(best, cli_text_in(summary, "objective"));
        printf(" (%.1f %% off) at ", 100 * shortfall(seed, json_object_get(summary, "optimum")));
        cli_print_config(json_object_get(best, "config"));
    } else {
        fputs(", nothing correct", stdout);
    }
    printf("; %s\n", cli_text_in(seed, "reason"));
}

static void print_summary(const json_t *summary) {
    const json_t *optimum = json_object_get(summary, "optimum");
    const json_t *seeds = json_object_get(summary, "seeds");
    printf("%s: %lld configurations", cli_text_in(summary, "recording"),
           cli_count_in(summary, "space"));
    if (json_is_object(optimum)) {
        fputs(", optimum ", stdout);
        cli_print_score(optimum, cli_text_in(summary, "objective"));
    }
    printf("; searcher %s\n", cli_text_in(summary, "searcher"));
    size_t count = json_array_size(seeds), near = 0;
    long long trials = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *seed = json_array_get(seeds, i);
        if (count <= MOST_SEEDS_SHOWN) print_seed(summary, seed);
        near += shortfall(seed, optimum) <= 0.05;
        trials += cli_count_in(seed, "trials") + cli_count_in(seed, "profiles");
    }
    if (count > 1) {
        printf("%zu of %zu seeds ended within 5 %% of the optimum, after %.1f trials on average\n",
               near, count, (double)trials / (double)count);
    }
}

static int exit_status_of(const json_t *summary) {
    const json_t *seeds = json_object_get(summary, "seeds");
    int exit_status = EXIT_NOTHING;
    for (size_t i = 0; i < json_array_size(seeds); i++) {
        const json_t *seed = json_array_get(seeds, i);
        if (strcmp(cli_text_in(seed, "stop"), "interrupted") == 0) return EXIT_INTERRUPTED;
        if (json_is_object(json_object_get(seed, "best"))) exit_status = EXIT_DONE;
    }
    return exit_status;
}

/* Searchers' notes would repeat for every seed. */
static bool print_first_notes(void *user, const tfk_event *event) {
    if (tfk_event_get_kind(event) == TFK_EVENT_NOTE && !(tfk_event_number(event, "search") > 0))
        fprintf(stderr, "%s\n", tfk_event_message(event));
    return cli_print_warnings(user, event);
}

static int run(const cli_arguments *arguments) {
    tfk_error err;
    tfk_tuner *tuner = NULL;
    tfk_result *result = NULL;
    json_t *summary = NULL;
    tfk_status status = cli_tuner_create(arguments, &tuner, &err);
    if (!cli_value(arguments, "quiet")) tfk_tuner_set_listener(tuner, print_first_notes, NULL);
    if (!status) status = tfk_replay(tuner, arguments->operands[0], &result, &err);
    if (!status) status = cli_summary(result, &summary, &err);
    if (!status && cli_value(arguments, "json")) {
        status = cli_print_json(json_incref(summary), &err);
    } else if (!status) {
        print_summary(summary);
    }
    int exit_status = status ? cli_finish(status, &err) : exit_status_of(summary);
    json_decref(summary);
    tfk_result_destroy(result);
    cli_tuner_destroy(tuner);
    return exit_status;
}

const cli_command command_replay = {
    .name = "replay",
    .operands = "RECORDING",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Search recorded results instead of a device",
    .details = "The recording's rows are the space. It may be in any format that 'import' reads.\n"
               "A seed and a window fix the sequence of trials. No database is used.",
    .flags =
        (const cli_flag[]){
            CLI_SEARCH_FLAGS,
            {"seeds", "N", "search N times, with seeds counting up from --seed"},
            {"window", "N", "trials in flight (default 1)"},
            {"trace", "FILE", "write seed, trial and parameters of each trial or profile as CSV"},
            {"db", "FILE", "accepted and ignored"},
            {"json", NULL, "print the result as JSON"},
            {"quiet", NULL, "print no notes"},
            {0},
        },
    .run = run,
};
