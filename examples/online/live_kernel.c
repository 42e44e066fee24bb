/* Tunes a compiled kernel on the application's own arrays, one trial per call. Every call counts:
 * the result is checked at the end. The variant with UNROLL=3 is wrong on purpose; it fails its
 * check in the background, and never sees the arrays. */
#include <stdio.h>
#include <stdlib.h>
#include <tunefork/online.h>
#include <tunefork/problem.h>

enum { LENGTH = 1 << 16 };

static const char source[] = "void add(int n, const int *x, int *y) {\n"
                             "    for (int i = 0; i + UNROLL <= n; i += UNROLL)\n"
                             "        for (int k = 0; k < UNROLL; k++) y[i + k] += x[i + k];\n"
                             "}\n";

static tfk_status describe(tfk_problem *problem, int *x, int *y, tfk_error *err) {
    tfk_kernel *kernel = NULL;
    tfk_argument *input = NULL, *output = NULL;
    tfk_status status = tfk_problem_add_parameter(problem, "UNROLL", "[1, 2, 3, 4, 16]", err);
    if (!status) status = tfk_problem_add_kernel(problem, "add", NULL, &kernel, err);
    if (!status) status = tfk_kernel_set(kernel, "language", "C", err);
    if (!status) status = tfk_kernel_set(kernel, "source", source, err);
    if (!status)
        status =
            tfk_problem_add_argument(problem, "n", TFK_ROLE_SCALAR, "int32", "65536", NULL, err);
    if (!status)
        status =
            tfk_problem_add_argument(problem, "x", TFK_ROLE_INPUT, "int32", "65536", &input, err);
    if (!status)
        status =
            tfk_problem_add_argument(problem, "y", TFK_ROLE_IN_OUT, "int32", "65536", &output, err);
    if (!status) status = tfk_argument_set(input, "constant", "7", err);
    if (!status) status = tfk_problem_attach(problem, NULL, NULL, err);
    if (!status) status = tfk_argument_attach(input, x, err);
    return status ? status : tfk_argument_attach(output, y, err);
}

int main(int argc, char **argv) {
    static int x[LENGTH], y[LENGTH];
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 5000, wrong = 0;
    for (int i = 0; i < LENGTH; i++) x[i] = 1 + i % 5;

    tfk_error err;
    tfk_problem *problem = NULL;
    tfk_online *online = NULL;
    tfk_region *region = NULL;
    const tfk_config *config = NULL;
    tfk_status status = tfk_problem_create(&problem, &err);
    if (!status) status = describe(problem, x, y, &err);
    if (!status) status = tfk_online_create(&online, &err);
    if (!status) status = tfk_region_declare_kernel(online, problem, &region, &err);
    for (long i = 0; i < calls && !status; i++) status = tfk_region_run(region, &config, &err);

    for (int i = 0; i < LENGTH; i++) wrong += y[i] != calls * x[i];
    if (status == TFK_OK) {
        printf("%ld wrong elements after %ld calls, the last with UNROLL=%d\n", wrong, calls,
               (int)tfk_config_int(config, "UNROLL", 0));
    } else {
        fprintf(stderr, "%s\n", err.message);
    }
    tfk_online_destroy(online);
    tfk_problem_destroy(problem);
    return status != TFK_OK || wrong > 0;
}
