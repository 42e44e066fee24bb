/* Tuning on the caller's own context, queue and buffers. This program plays an application, and
 * opens the drivers at run time so that it builds without them. */
#include <dlfcn.h>

#include "tuning_support.h"

enum { COUNT = 256, BYTES = COUNT * sizeof(int32_t) };
enum { CL_ALL_DEVICES = -1, CL_PROFILING = 2, CL_READ_WRITE = 1, CU_NON_BLOCKING = 1 };

/* PoCL and its compiler keep memory until the process ends. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libpocl\nleak:libLLVM\nleak:libclang\nleak:libOpenCL\nleak:libhwloc\n";
}

static void *driver, *context, *queue;
static void *x, *y, *spare;
static int32_t x_data[COUNT], y_data[COUNT];

static void *symbol(const char *name) {
    void *found = dlsym(driver, name);
    REQUIRE(found, "the driver has no %s", name);
    return found;
}

/* Both drivers' functions take integers and pointers, and return a status or a handle. Leaving out
 * their prototypes saves two vendors' headers; WORD() widens what must be 64 bits. */
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#define WORD(value) ((uintptr_t)(value))
#define STATUS(name, ...) assert_int_equal(((int (*)())symbol(name))(__VA_ARGS__), 0)
#define HANDLE(name, ...) ((void *(*)())symbol(name))(__VA_ARGS__)

static void open_device(uintptr_t queue_properties) {
    context = queue = NULL;
    if (language_is("C")) return;
    driver = dlopen(language_is("CUDA") ? "libcuda.so.1" : "libOpenCL.so.1", RTLD_NOW);
    REQUIRE(driver, "%s", dlerror());
    if (language_is("CUDA")) {
        STATUS("cuInit", 0);
        STATUS("cuCtxCreate_v2", &context, 0, 0);
        STATUS("cuStreamCreate", &queue, CU_NON_BLOCKING);
        return;
    }
    void *platform = NULL, *device = NULL;
    STATUS("clGetPlatformIDs", 1, &platform, NULL);
    STATUS("clGetDeviceIDs", platform, WORD((uint32_t)CL_ALL_DEVICES), 1, &device, NULL);
    context = HANDLE("clCreateContext", NULL, 1, &device, NULL, NULL, NULL);
    queue = HANDLE("clCreateCommandQueue", context, device, queue_properties, NULL);
    assert_non_null(queue);
}

/* The copy is only queued, so the tuner has to wait for the application's earlier work. */
static void *upload(const int32_t *data) {
    void *memory = NULL;
    if (language_is("CUDA")) {
        STATUS("cuMemAlloc_v2", &memory, WORD(BYTES));
        STATUS("cuMemcpyHtoDAsync_v2", memory, data, WORD(BYTES), queue);
    } else if (language_is("OpenCL")) {
        memory = HANDLE("clCreateBuffer", context, WORD(CL_READ_WRITE), WORD(BYTES), NULL, NULL);
        STATUS("clEnqueueWriteBuffer", queue, memory, 0, WORD(0), WORD(BYTES), data, 0, NULL, NULL);
    } else {
        memory = malloc(BYTES);
        REQUIRE(memory, "out of memory");
        memcpy(memory, data, BYTES);
    }
    return memory;
}

static void require_contents(void *memory, const int32_t *wanted) {
    int32_t found[COUNT];
    if (language_is("CUDA")) {
        STATUS("cuMemcpyDtoHAsync_v2", found, memory, WORD(BYTES), queue);
        STATUS("cuStreamSynchronize", queue);
    } else if (language_is("OpenCL")) {
        STATUS("clEnqueueReadBuffer", queue, memory, 1, WORD(0), WORD(BYTES), found, 0, NULL, NULL);
    } else {
        memcpy(found, memory, BYTES);
    }
    assert_memory_equal(found, wanted, BYTES);
}

/* Each release succeeds only if the tuner has left the thing to its owner. */
static void close_device(void) {
    void *buffers[] = {x, y, spare};
    for (size_t i = 0; i < 3; i++) {
        if (language_is("C")) {
            free(buffers[i]);
        } else {
            STATUS(language_is("CUDA") ? "cuMemFree_v2" : "clReleaseMemObject", buffers[i]);
        }
    }
    if (language_is("C")) return;
    STATUS(language_is("CUDA") ? "cuStreamDestroy_v2" : "clReleaseCommandQueue", queue);
    STATUS(language_is("CUDA") ? "cuCtxDestroy_v2" : "clReleaseContext", context);
}

/* Fault 1 is a wrong sum, and fault 2 spoils the input. */
static const char source[] =
    "KERNEL void add(int fault, GLOBAL int *x, GLOBAL int *y, GLOBAL int *spare) {\n"
    "    EACH(i, 256) {\n"
    "        y[i] += x[i] + (fault == 1);\n"
    "        spare[i] = y[i] + x[i];\n"
    "        if (fault == 2) x[i] = 0;\n"
    "    }\n"
    "}\n";

static void describe(uintptr_t queue_properties, bool lends_scratch) {
    need_device();
    open_device(queue_properties);
    for (int i = 0; i < COUNT; i++) x_data[i] = i + 1, y_data[i] = 1000 - 3 * i;
    x = upload(x_data), y = upload(y_data), spare = upload(y_data);
    OK(tfk_problem_add_parameter(problem, "FAULT", "[0, 1, 2, 3]", &err));
    add_kernel("add", source, "16");
    OK(tfk_problem_attach(problem, context, queue, &err));
    add_ints("fault", TFK_ROLE_SCALAR, "FAULT");
    OK(tfk_argument_attach(add_ints("x", TFK_ROLE_INPUT, "256"), x, &err));
    OK(tfk_argument_attach(add_ints("y", TFK_ROLE_IN_OUT, "256"), y, &err));
    tfk_argument *scratch = add_ints("spare", TFK_ROLE_SCRATCH, "256");
    if (lends_scratch) OK(tfk_argument_attach(scratch, spare, &err));
}

static void require_x_added(int times) {
    int32_t sums[COUNT];
    for (int i = 0; i < COUNT; i++) sums[i] = y_data[i] + times * x_data[i];
    require_contents(x, x_data);
    require_contents(y, sums);
}

static tfk_status add_on_host(void *times, void *const *arguments, const size_t *sizes,
                              size_t count, tfk_error *why) {
    (void)sizes, (void)count, (void)why;
    assert_memory_equal(arguments[1], x_data, BYTES);
    assert_memory_equal(arguments[2], y_data, BYTES);
    for (int i = 0; i < COUNT; i++) ((int32_t *)arguments[2])[i] += *(int *)times * x_data[i];
    return TFK_OK;
}

static void tune_and_apply(int times) {
    OK(tune());
    require_outcomes("correct wrong wrong correct");
    assert_true(tfk_trial_time_ms(tfk_result_best(result)) > 0);
    require_x_added(0);
    execute("FAULT=3", NULL);
    require_x_added(times);
    close_device();
}

static void tuning_leaves_the_data_and_executing_changes_it(void **state) {
    (void)state;
    describe(CL_PROFILING, false);
    tune_and_apply(1);
}

static void a_plain_queue_and_a_reference_on_the_host_will_do(void **state) {
    (void)state;
    describe(0, true);
    int times = 1;
    OK(tfk_problem_set_reference(problem, add_on_host, &times, &err));
    tune_and_apply(times);
}

/* Afterwards y is what the kernel wrote to the scratch buffer. */
static tfk_status add_and_swap(void *failing, const tfk_config *config, tfk_launch *launch,
                               tfk_error *why) {
    tfk_status status = tfk_launch_kernel(launch, "add", NULL, NULL, why);
    if (!status) status = tfk_launch_swap(launch, "y", "spare", why);
    if (!status && failing && tfk_config_int(config, "FAULT", 0) == 2)
        return tfk_fail(why, TFK_IO, "no more");
    return status;
}

static void swap_with_scratch(bool lends_scratch) {
    describe(CL_PROFILING, lends_scratch);
    OK(tfk_problem_set_launcher(problem, add_and_swap, NULL, &err));
    int times = 2;
    OK(tfk_problem_set_reference(problem, add_on_host, &times, &err));
    tune_and_apply(times);
}

static void a_swapped_result_ends_in_the_callers_buffer(void **state) {
    (void)state;
    swap_with_scratch(false);
}

static void the_callers_scratch_buffer_can_be_swapped(void **state) {
    (void)state;
    swap_with_scratch(true);
}

static void a_run_that_fails_midway_gives_the_data_back(void **state) {
    describe(CL_PROFILING, false);
    OK(tfk_problem_set_launcher(problem, add_and_swap, state, &err));
    FAILS(tune(), TFK_CALLBACK, "no more");
    require_x_added(0);
    close_device();
}

static void a_buffer_needs_an_attached_problem(void **state) {
    (void)state;
    add_kernel("set", "void set(int *y) { *y = 1; }", NULL);
    OK(tfk_problem_add_parameter(problem, "A", "[1]", &err));
    tfk_argument *output = add_ints("y", TFK_ROLE_OUTPUT, "256");
    tfk_status status = tfk_argument_attach(output, y_data, &err);
    FAILS(status ? status : tune(), TFK_INVALID, "attach");
}

int main(int count, char **words) {
    const struct CMUnitTest tests[] = {
        IN("C", tuning_leaves_the_data_and_executing_changes_it),
        IN("OpenCL", tuning_leaves_the_data_and_executing_changes_it),
        IN("CUDA", tuning_leaves_the_data_and_executing_changes_it),
        IN("C", a_plain_queue_and_a_reference_on_the_host_will_do),
        IN("OpenCL", a_plain_queue_and_a_reference_on_the_host_will_do),
        IN("CUDA", a_plain_queue_and_a_reference_on_the_host_will_do),
        IN("C", a_swapped_result_ends_in_the_callers_buffer),
        IN("OpenCL", a_swapped_result_ends_in_the_callers_buffer),
        IN("CUDA", a_swapped_result_ends_in_the_callers_buffer),
        IN("C", the_callers_scratch_buffer_can_be_swapped),
        IN("C", a_run_that_fails_midway_gives_the_data_back),
        IN("CUDA", a_run_that_fails_midway_gives_the_data_back),
        IN("C", a_buffer_needs_an_attached_problem),
    };
    if (count > 1) cmocka_set_test_filter(words[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
