/* Tunes the problem file that it is given, and prints the winner. */
#include <stdio.h>
#include <tunefork/tunefork.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    tfk_error err;
    tfk_tuner *tuner = NULL;
    tfk_problem *problem = NULL;
    tfk_result *result = NULL;
    tfk_status status = tfk_tuner_create(&tuner, &err);
    if (!status) status = tfk_tuner_set(tuner, "db", ":memory:", &err);
    if (!status) status = tfk_problem_load(argv[1], &problem, &err);
    if (!status) status = tfk_tune(tuner, problem, &result, &err);
    const tfk_trial *best = status ? NULL : tfk_result_best(result);
    char *winner = best ? tfk_config_text(tfk_trial_config(best)) : NULL;
    puts(winner ? winner : status ? err.message : "nothing is correct");
    tfk_free(winner);
    tfk_result_destroy(result);
    tfk_problem_destroy(problem);
    tfk_tuner_destroy(tuner);
    return best ? 0 : 1;
}
