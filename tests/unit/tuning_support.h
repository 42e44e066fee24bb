/* A problem and a tuner with a database of their own, for tests that run in several languages
 * through the public interface. Kernels are embedded, so the programs run wherever the build is. */
#ifndef TESTS_TUNING_SUPPORT_H
#define TESTS_TUNING_SUPPORT_H

#include <stdio.h>
#include <tunefork/tuner.h>

#include "support.h"

static const char *language;
static char database[32];
static tfk_problem *problem;
static tfk_tuner *tuner;
static tfk_result *result;
static size_t new_trials, reused_trials;

static bool count_trials(void *user, const tfk_event *event) {
    (void)user;
    new_trials += tfk_event_get_kind(event) == TFK_EVENT_TRIAL;
    reused_trials += tfk_event_get_kind(event) == TFK_EVENT_REUSED;
    return true;
}

static int begin_tuning(void **state) {
    language = *state;
    snprintf(database, sizeof database, "/tmp/tunefork-test-XXXXXX");
    close(mkstemp(database));
    setenv("TUNEFORK_LOCK_SCOPE", database, 1);
    OK(tfk_problem_create(&problem, &err));
    OK(tfk_tuner_create(&tuner, &err));
    OK(tfk_tuner_set(tuner, "db", database, &err));
    OK(tfk_tuner_set(tuner, "searcher", "exhaustive", &err));
    OK(tfk_tuner_set(tuner, "window", "1", &err));
    OK(tfk_tuner_set(tuner, "jobs", "1", &err));
    tfk_tuner_set_listener(tuner, count_trials, NULL);
    return 0;
}

static int end_tuning(void **state) {
    (void)state;
    tfk_result_destroy(result);
    tfk_tuner_destroy(tuner);
    tfk_problem_destroy(problem);
    result = NULL;
    return unlink(database);
}

/* The name ends in the language, so that the program's argument "*CUDA" selects the GPU's tests. */
#define IN(language, test)                                                                         \
    { #test " in " language, test, begin_tuning, end_tuning, language }

static inline bool language_is(const char *name) {
    return strcmp(language, name) == 0;
}

/* Skips the test without a device for its language. CI must have all but a GPU. */
static inline void need_device(void) {
    if (language_is("C")) return;
    tfk_devices *devices = NULL;
    OK(tfk_devices_create(language_is("CUDA") ? "cuda" : "opencl", &devices, &err));
    bool found = tfk_devices_at(devices, 0);
    tfk_devices_destroy(devices);
    if (found) return;
    if (getenv("CI") && !language_is("CUDA")) fail_msg("there is no OpenCL device");
    skip();
}

/* One text serves all three languages. A thread takes one item, so too small a launch shows. */
static inline const char *prelude(void) {
    if (language_is("C")) return "#define KERNEL\n#define GLOBAL\n#define FIRST 0\n#define NEXT 1";
    if (language_is("OpenCL")) {
        return "#define KERNEL __kernel\n#define GLOBAL __global\n"
               "#define FIRST get_global_id(0)\n#define NEXT 1000000";
    }
    return "#define KERNEL __global__\n#define GLOBAL\n"
           "#define FIRST (blockIdx.x * blockDim.x + threadIdx.x)\n#define NEXT 1000000";
}

/* With a NULL `source`, the kernel shares the first one's. */
static inline tfk_kernel *add_kernel(const char *name, const char *source, const char *blocks) {
    tfk_kernel *kernel = NULL;
    OK(tfk_problem_add_kernel(problem, name, NULL, &kernel, &err));
    if (source) {
        char text[2048];
        snprintf(text, sizeof text,
                 "%s\n#define EACH(i, n) for (int i = FIRST; i < (n); i += NEXT)\n%s", prelude(),
                 source);
        OK(tfk_kernel_set(kernel, "language", language, &err));
        OK(tfk_kernel_set(kernel, "source", text, &err));
    }
    if (language_is("C")) return kernel;
    OK(tfk_kernel_set(kernel, "local_size", "16", &err));
    OK(tfk_kernel_set(kernel, "grid_size", blocks, &err));
    return kernel;
}

static inline tfk_argument *add_ints(const char *name, tfk_role role, const char *amount) {
    tfk_argument *argument = NULL;
    OK(tfk_problem_add_argument(problem, name, role, "int32", amount, &argument, &err));
    return argument;
}

static inline tfk_status tune(void) {
    tfk_result_destroy(result);
    result = NULL;
    new_trials = reused_trials = 0;
    return tfk_tune(tuner, problem, &result, &err);
}

/* Runs one configuration once, as tfk_execute() does, and requires that it ran. */
static inline void execute(const char *configuration, void *const *outputs) {
    tfk_config *config = NULL;
    tfk_trial *trial = NULL;
    OK(tfk_config_parse(configuration, &config, &err));
    OK(tfk_execute(tuner, problem, config, outputs, &trial, &err));
    REQUIRE(tfk_trial_outcome(trial) == TFK_OUTCOME_CORRECT, "%s", tfk_trial_log(trial));
    tfk_trial_destroy(trial);
    tfk_config_destroy(config);
}

/* The result's outcomes are these, in order, as in "correct wrong". */
static inline void require_outcomes(const char *wanted) {
    char found[256] = "", logs[2048] = "";
    for (size_t i = 0; i < tfk_result_trial_count(result); i++) {
        const tfk_trial *trial = tfk_result_trial(result, i);
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s%s", i ? " " : "",
                 tfk_outcome_name(tfk_trial_outcome(trial)));
        snprintf(logs + strlen(logs), sizeof logs - strlen(logs), "\n%.300s", tfk_trial_log(trial));
    }
    REQUIRE(strcmp(found, wanted) == 0, "wanted '%s', got '%s':%s", wanted, found, logs);
}

static inline int64_t winning(const char *parameter) {
    REQUIRE(tfk_result_best(result), "there is no winner");
    return tfk_config_int(tfk_trial_config(tfk_result_best(result)), parameter, -1);
}

#endif
