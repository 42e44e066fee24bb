/* A folder of files, and a problem with its instance, for the tests of the problem layer. */
#ifndef TESTS_PROBLEM_SUPPORT_H
#define TESTS_PROBLEM_SUPPORT_H

#include <stdio.h>

#include "base/file.h"
#include "problem/instance.h"
#include "support.h"

static char folder[64];
static tfk_problem *problem;
static tfk_instance *instance;
static tfk_step step;
static tfk_index point[TFK_MAX_PARAMETERS];

static inline void forget_problem(void) {
    tfk_step_clear(&step);
    tfk_instance_destroy(instance);
    tfk_problem_destroy(problem);
    instance = NULL;
    problem = NULL;
}

static int enter_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/tunefork-test-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) || tfk_problem_create(&problem, &err);
}

static int leave_folder(void **state) {
    (void)state;
    forget_problem();
    tfk_folder_remove(folder);
    return chdir("/");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

static inline void save(const char *path, const char *text) {
    OK(tfk_file_write(path, text, strlen(text), &err));
}

/* Loads a file whose JSON is written with backquotes, which C need not escape. */
static inline void load(const char *parameters, const char *specification, const char *rest) {
    char *text = tfk_format(
        "{`ConfigurationSpace`: {`TuningParameters`: [%s]}, `KernelSpecification`: {%s}%s}",
        parameters, specification, rest);
    REQUIRE(text, "out of memory");
    for (char *at = text; (at = strchr(at, '`'));) *at = '"';
    save("problem.json", text);
    free(text);
    forget_problem();
    OK(tfk_problem_load("problem.json", &problem, &err));
}

static inline tfk_status instantiate(const tfk_device *device) {
    tfk_instance_destroy(instance);
    instance = NULL;
    TFK_TRY(tfk_instance_create(problem, NULL, &instance, &err));
    return tfk_instance_bind(instance, device, &err);
}

/* Sets `point` and `step`. */
static inline tfk_status plan(const tfk_kernel *kernel, const char *configuration) {
    tfk_config *config = NULL;
    OK(tfk_config_parse(configuration, &config, &err));
    tfk_status status = tfk_instance_point(instance, config, point, &err);
    tfk_config_destroy(config);
    tfk_step_clear(&step);
    return status ? status : tfk_instance_step(instance, kernel, point, &step, &err);
}

static inline tfk_kernel *add_c_kernel(const char *source) {
    tfk_kernel *kernel = NULL;
    OK(tfk_problem_add_kernel(problem, "f", NULL, &kernel, &err));
    OK(tfk_kernel_set(kernel, "language", "c", &err));
    OK(tfk_kernel_set(kernel, "source", source, &err));
    return kernel;
}

#define CONTAINS(text, part) REQUIRE(strstr(text, part), "no '%s' in:\n%s", part, text)
#define LACKS(text, part) REQUIRE(!strstr(text, part), "'%s' in:\n%s", part, text)
#define TRIPLE(array, x, y, z)                                                                     \
    REQUIRE((array)[0] == (x) && (array)[1] == (y) && (array)[2] == (z), "%s is %zu, %zu, %zu",    \
            #array, (array)[0], (array)[1], (array)[2])

#endif
