/* Tunes at the problem's three sizes, then runs at a fourth with what the database advises.
 *
 *     with_library transpose.json results.db */
#include <tunefork/lookup.h>
#include <tunefork/problem.h>
#include <tunefork/tuner.h>

#include "application.h"

/* Nothing is searched again if the database has these runs already. */
static tfk_status tune(const char *problem_file, const char *database, tfk_result **result,
                       tfk_error *err) {
    tfk_problem *problem = NULL;
    tfk_tuner *tuner = NULL;
    tfk_status status = tfk_problem_load(problem_file, &problem, err);
    if (!status) status = tfk_tuner_create(&tuner, err);
    if (!status) status = tfk_tuner_set(tuner, "db", database, err);
    if (!status) status = tfk_tuner_set(tuner, "searcher", "exhaustive", err);
    if (!status) status = tfk_tune(tuner, problem, result, err);
    tfk_tuner_destroy(tuner);
    tfk_problem_destroy(problem);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: with_library PROBLEM DATABASE\n", stderr);
        return 2;
    }
    tfk_error err;
    tfk_result *result = NULL;
    tfk_lookup *lookup = NULL;
    tfk_query *query = NULL;
    const tfk_reply *reply = NULL;
    tfk_status status = tune(argv[1], argv[2], &result, &err);
    if (!status) status = tfk_lookup_open(argv[2], &lookup, &err);
    if (!status) status = tfk_query_create("transpose", &query, &err);
    if (!status) status = tfk_query_set_device(query, tfk_result_device(result), &err);
    if (!status) status = tfk_lookup_find(lookup, query, (int64_t[]){SIZE}, 1, &reply, &err);

    int exit_status = 1;
    if (status) {
        fprintf(stderr, "%s\n", err.message);
    } else {
        const tfk_config *config = tfk_reply_config(reply);
        exit_status =
            run_application(tfk_config_int(config, "ROWS", 8), tfk_config_int(config, "COLUMNS", 8),
                            tfk_reply_text(reply, "reason"));
    }
    tfk_query_destroy(query);
    tfk_lookup_close(lookup);
    tfk_result_destroy(result);
    return exit_status;
}
