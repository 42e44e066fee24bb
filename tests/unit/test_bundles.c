/* Configurations that share a program get the code that each gets alone, or else do not share. */
#include "cubin_support.h"

#include <stdio.h>

#include "backend/cuda/cuda.h"
#include "backend/cuda/nvrtc.h"
#include "backend/shared_headers.h"
#include "base/file.h"
#include "exec/job.h"
#include "exec/runner.h"

enum { MEMBERS = 3, MOST_JOBS = 24 };

static char folder[] = "/tmp/tunefork-bundles-XXXXXX";
static const tfk_nvrtc *nvrtc;

static int set_up(void **state) {
    (void)state;
    if (!mkdtemp(folder)) return 1;
    setenv("XDG_CACHE_HOME", folder, 1);
    if (tfk_nvrtc_choose("sm_90", "", &nvrtc, NULL)) return 0;
    tfk_shared_headers_enable(folder);
    tfk_cuda_warm_compiler();
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    tfk_folder_remove(folder);
    return 0;
}

/* With PLACE as 1, 2 and 3, and likewise a V in `entry`. If they share a program, their code must
 * be unchanged. */
static bool can_share(const char *body, const char *entry, char *option) {
    if (!nvrtc) skip();
    const tfk_device device = {.architecture = "sm_90"};
    char *sources[MEMBERS], names[MEMBERS][32];
    tfk_entry entries[MEMBERS];
    tfk_compilation units[MEMBERS];
    tfk_binary alone[MEMBERS] = {0};
    for (size_t i = 0; i < MEMBERS; i++) {
        sources[i] = tfk_format("#define PLACE %zu\n#line 1 \"a.cu\"\n%s", i + 1, body);
        snprintf(names[i], sizeof names[i], "%s", entry);
        if (strchr(entry, 'V')) *strchr(names[i], 'V') = (char)('1' + i);
        entries[i] = (tfk_entry){.name = names[i]};
        units[i] = (tfk_compilation){.source = sources[i],
                                     .compiler = "",
                                     .architecture = "",
                                     .options = {&option, option != NULL},
                                     .entries = &entries[i],
                                     .entry_count = 1};
        REQUIRE(!tfk_cuda_compile(&device, &units[i], &alone[i], &err), "%s",
                tfk_text_string(&alone[i].log));
    }
    tfk_bundle_code code = {0};
    bool shared = tfk_cuda_compile_bundle(
        &device, (const tfk_compilation *[]){&units[0], &units[1], &units[2]}, MEMBERS, &code);
    for (size_t i = 0; i < MEMBERS; i++) {
        tfk_text *member = &code.heads[i];
        tfk_text_add_bytes(member, tfk_text_string(&code.common), code.common.size);
        REQUIRE(!shared || (strcmp(member->data, names[i]) == 0 &&
                            tfk_hash_equal(machine_code(member), machine_code(&alone[i].code))),
                "other code for PLACE = %zu of: %s", i + 1, body);
        tfk_release(tfk_wire_binary, &alone[i]);
        free(sources[i]);
    }
    tfk_release(tfk_wire_bundle_code, &code);
    return shared;
}

#define WORK(body) "\nextern \"C\" __global__ void work(float *x) { " body " }\n"

#define REAL                                                                                       \
    "#if PLACE == 1\ntypedef double real;\n#elif PLACE == 2\ntypedef float real;\n#else\ntypedef " \
    "int real;\n#endif\n"
#define SQUARE(name) "__device__ real " name "(real v) { return v * v; }"

static void usual_kernels_share_a_program(void **state) {
    (void)state;
    static const char *const sources[] = {
        "#if PLACE > 1\ntypedef float2 item;\n#define ZERO make_float2(0, 0)\n#else\n"
        "using item = float;\n#define ZERO 0\n#endif\n"
        "enum { FIRST = PLACE, SECOND };\nconstexpr int third = PLACE + 2, fourth = PLACE + 3;\n"
        "struct base { int at; };\nstruct pair : base { item value; };\n"
        "template <typename T, int Step = PLACE> __device__ T pick(const T *x) { return x[Step]; "
        "}\n"
        "static_assert(PLACE > 0, \"\");" WORK("pair p; p.at = FIRST + SECOND + third + fourth;"
                                               "p.value = ZERO; ((item *)x)[p.at] = p.value;"
                                               "x[__LINE__] = pick(x);"),
        "namespace own { __device__ float twice(float x) { return PLACE * x; } }\n"
        "extern \"C\" { __global__ void work(float *x) { *x = own::twice(*x); } }",
        WORK("__shared__ char flags[PLACE]; __shared__ float stage[32];"
             "stage[threadIdx.x] = flags[threadIdx.y] = *x; __syncthreads();"
             "_Pragma(\"unroll\") for (int i = 0; i < PLACE; i++) x[i] = stage[i] / flags[i];"),
        REAL SQUARE("_square") SQUARE("__square")
            WORK("*x = _square(*x * 0.1) + __square(*x * 0.1);"),
        "__global__ void work(float *x) { *x = PLACE; }\n"
        "__global__ void other(float *x) { *x = sqrtf(*x); } // \\",
    };
    for (size_t i = 0; i < TFK_COUNT(sources); i++)
        REQUIRE(can_share(sources[i], "work", NULL), "alone: %s", sources[i]);
    assert_true(
        can_share("template <int K> __global__ void work(int *x) { *x = K; }", "work<V>", NULL));
}

static void kernels_with_cub_share_a_program(void **state) {
    (void)state;
    if (!nvrtc || !nvrtc->nvrtcSetPCHHeapSize) skip();
    assert_true(can_share("#include <cub/warp/warp_reduce.cuh>\n"
                          "using reduce = cub::WarpReduce<float, 4 << PLACE>;" WORK(
                              "__shared__ reduce::TempStorage room; *x = reduce(room).Sum(x[1]);"),
                          "work", NULL));
}

static void what_could_change_code_or_log_is_compiled_alone(void **state) {
    (void)state;
    static const char *const sources[] = {
        "__device__ short min(short a, short b) { return a < b ? a : b; }" WORK(
            "*x = min(x[PLACE], x[9]);"),
        "template <int> struct tag {};\n__device__ float operator+(float2 a, tag<PLACE>) { return "
        "a.x; "
        "}" WORK("*x = PLACE;"),
        "#define HELPER(T) __device__ float sqrt(T v) { return v.x; }\n"
        "#if PLACE == 1\nHELPER(float2)\n#endif" WORK("*x = PLACE;"),
        "namespace own { constexpr int one = 1; }\nusing namespace own;" WORK("*x = PLACE + one;"),
        "#if PLACE == 2\n#pragma pack(1)\n#endif\nstruct s { char a; int b; };" WORK(
            "*x = sizeof(s);"),
        "#if PLACE == 1\n#undef __CUDACC_RTC__\n#endif" WORK("*x = PLACE;"),

        WORK("*x = PLACE + sizeof __func__;"),
        "__constant__ float table[4];" WORK("*x = table[PLACE];"),
        "__device__ float table[4] = {1};" WORK("*x = table[PLACE];"),
        "namespace own { __device__ float sum; }" WORK("own::sum += x[PLACE];"),
        "__device__ __noinline__ float slow(float x) { return x * x; }" WORK(
            "*x = slow(x[PLACE]);"),
        WORK("*x = sinf(x[PLACE]);"),
        WORK("extern __shared__ __align__(1024 >> PLACE) float stage[]; *x = stage[PLACE];"),
        REAL "#if PLACE == 3\n#define square(v) v * v\n#else\n" SQUARE("square") "\n#endif" WORK(
            "*x = square(*x * 0.1);"),
        REAL "#define NAME square\n" SQUARE("NAME") WORK("*x = square(*x * 0.1);"),
        REAL SQUARE("(square)") WORK("*x = square(*x * 0.1);"),
        WORK("int unused; *x = PLACE;"),
    };
    for (size_t i = 0; i < TFK_COUNT(sources); i++)
        REQUIRE(!can_share(sources[i], "work", NULL), "shared: %s", sources[i]);
    assert_false(can_share("constexpr int unroll = PLACE;" WORK(
                               "\n#pragma unroll unroll\nfor (int i = 0; i < *x; i++) x[i]++;"),
                           "work", (char[]){"-w"}));
}

/* A problem's compilers, with one worker. */
typedef struct workshop {
    tfk_problem *problem;
    tfk_instance *instance;
    tfk_caller caller;
    tfk_compilers compilers;
    tfk_device device;
} workshop;

static void open_workshop(workshop *self, const char *path) {
    if (!nvrtc) skip();
    *self = (workshop){0};
    OK(tfk_problem_load(path, &self->problem, &err));
    OK(tfk_caller_init(&self->caller, self->problem, &(tfk_runner_settings){0}, &err));
    OK(tfk_instance_create(self->problem, NULL, &self->instance, &err));
    OK(tfk_device_for_compiling(TFK_LANGUAGE_CUDA, &self->device, &err));
    OK(tfk_compilers_init(&self->compilers, &self->caller, self->instance, 1, &err));
    OK(tfk_instance_bind(self->instance, &self->device, &err));
    OK(tfk_compilers_identify(&self->compilers, &self->device, &err));
}

static void close_workshop(workshop *self) {
    tfk_compilers_clear(&self->compilers);
    tfk_caller_clear(&self->caller);
    tfk_instance_destroy(self->instance);
    tfk_problem_destroy(self->problem);
}

/* Builds `count` points spread over the space. The code of one that does not compile is zero. */
static void build(workshop *self, size_t count, bool in_bundles, tfk_hash *codes) {
    const tfk_space *space = tfk_instance_space(self->instance);
    tfk_compilers *compilers = &self->compilers;
    compilers->takes_bundles = in_bundles;
    compilers->builds = compilers->bundled_builds = 0;
    tfk_job *jobs[MOST_JOBS];
    for (size_t i = 0; i < count; i++) {
        tfk_index point[TFK_MAX_PARAMETERS];
        tfk_space_point_at(space, tfk_space_count(space) * i / count, point);
        OK(tfk_job_create(self->instance, compilers, point, &jobs[i], &err));
        OK(tfk_job_plan(jobs[i], &self->device, false, false, &err));
    }
    for (size_t i = 0; i < count; i++) {
        tfk_response failure = {0};
        OK(tfk_job_await(jobs[i], &failure, &err));
        codes[i] = failure.status ? (tfk_hash){0}
                                  : machine_code(&jobs[i]->artifacts[0]->reply.binary.code);
        tfk_response_clear(&failure);
        tfk_job_destroy(jobs[i]);
    }
}

static void the_examples_keep_their_code_in_bundles(void **state) {
    (void)state;
    static const char *const names[] = {"gemm", "stencil", "convolution", "transpose"};
    for (size_t i = 0; i < TFK_COUNT(names); i++) {
        enum { COUNT = 7 };
        char path[4096];
        snprintf(path, sizeof path, SOURCE_DIR "/examples/%s/cuda.json", names[i]);
        workshop shop;
        tfk_hash bundled[COUNT], cached[COUNT], alone[COUNT];
        open_workshop(&shop, path);
        build(&shop, COUNT, true, bundled);
        size_t members = shop.compilers.bundled_builds;
        assert_true(members > 0 && !shop.compilers.bundling.failed_bundles);
        build(&shop, COUNT, true, cached);
        assert_int_equal(shop.compilers.builds, 0);
        /* The cache must not serve these from a bundle. */
        build(&shop, COUNT, false, alone);
        assert_int_equal(shop.compilers.builds, members);
        assert_memory_equal(bundled, alone, sizeof alone);
        assert_memory_equal(cached, alone, sizeof alone);
        close_workshop(&shop);
    }
}

static void open_own(workshop *shop, const char *source) {
    static const char problem[] =
        "{\"ConfigurationSpace\": {\"TuningParameters\": [{\"Name\": \"PLACE\", \"Values\": "
        "\"range(24)\"}]},"
        " \"KernelSpecification\": {\"Language\": \"CUDA\", \"KernelFile\": \"work.cu\","
        " \"KernelName\": \"work\", \"LocalSize\": {\"X\": 1}, \"GlobalSize\": {\"X\": 1},"
        " \"Arguments\": [{\"Name\": \"x\", \"MemoryType\": \"Vector\", \"Type\": \"float\","
        " \"Size\": 32, \"AccessType\": \"WriteOnly\"}]}}";
    char path[sizeof folder + 16];
    snprintf(path, sizeof path, "%s/work.cu", folder);
    OK(tfk_file_write(path, source, strlen(source), &err));
    snprintf(path, sizeof path, "%s/work.json", folder);
    OK(tfk_file_write(path, problem, strlen(problem), &err));
    open_workshop(shop, path);
}

static void a_failure_costs_its_bundle_nothing_but_time(void **state) {
    (void)state;
    workshop shop;
    tfk_hash codes[MOST_JOBS];
    open_own(&shop, WORK("static_assert(PLACE != 5, \"\"); *x = PLACE;"));
    build(&shop, MOST_JOBS, true, codes);
    for (size_t i = 0; i < MOST_JOBS; i++) assert_int_equal(codes[i].low == 0, i == 5);
    assert_int_equal(shop.compilers.bundling.failed_bundles, 1);
    assert_int_equal(shop.compilers.builds, MOST_JOBS);
    close_workshop(&shop);
}

static void bundles_that_keep_failing_are_given_up(void **state) {
    (void)state;
    workshop shop;
    tfk_hash codes[MOST_JOBS];
    open_own(&shop, WORK("*x = PLACE + sizeof __func__;"));
    build(&shop, MOST_JOBS, true, codes);
    for (size_t i = 0; i < MOST_JOBS; i++) assert_true(codes[i].low);
    assert_int_equal(shop.compilers.bundling.failed_bundles, 3);
    close_workshop(&shop);
}

static size_t size_after(size_t fit, size_t unfit, double each_ms, size_t waiting) {
    tfk_bundling bundling = {fit, unfit, .fit_cpu_ms = (double)fit * each_ms, .quickest_ms = 250};
    return tfk_bundling_size(&bundling, waiting, 4, 60e3);
}

static void bundles_shrink_with_failures_slowness_and_a_short_queue(void **state) {
    (void)state;
    assert_int_equal(size_after(100, 0, 50, 1000), TFK_MAX_BUNDLE);
    assert_int_equal(size_after(0, 0, 50, 1000), 1);
    assert_int_equal(size_after(100, 10, 50, 1000), 1);
    assert_int_equal(size_after(100, 0, 1000, 1000), 3);
    assert_int_equal(size_after(100, 0, 1400, 1000), 1);
    assert_int_equal(size_after(100, 0, 50, 9), 2);
    assert_int_equal(size_after(100, 0, 50, 1), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_kernels_share_a_program),
        cmocka_unit_test(kernels_with_cub_share_a_program),
        cmocka_unit_test(what_could_change_code_or_log_is_compiled_alone),
        cmocka_unit_test(the_examples_keep_their_code_in_bundles),
        cmocka_unit_test(a_failure_costs_its_bundle_nothing_but_time),
        cmocka_unit_test(bundles_that_keep_failing_are_given_up),
        cmocka_unit_test(bundles_shrink_with_failures_slowness_and_a_short_queue),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
