/* NVRTC needs no GPU, so compiling is tested wherever the toolkit is. */
#include "cubin_support.h"

#include <stdio.h>
#include <sys/wait.h>

#include "backend/cuda/cuda.h"
#include "backend/cuda/nvrtc.h"
#include "backend/cuda/prune.h"
#include "backend/shared_headers.h"
#include "base/file.h"

static char folder[] = "/tmp/tunefork-nvrtc-XXXXXX";
static char *include_option;
static const tfk_nvrtc *nvrtc;

/* What NVRTC has been asked to do. */
static int (*real_compile)(void *, int, char *const *);
static struct { int compiles, headers_made, headers_used; } seen;

static int watch_compile(void *program, int count, char *const *options) {
    seen.compiles++;
    for (int i = 0; i < count; i++) {
        seen.headers_made += strstr(options[i], "--create-pch") != NULL;
        seen.headers_used += strstr(options[i], "--use-pch") != NULL;
    }
    return real_compile(program, count, options);
}

static int set_up(void **state) {
    (void)state;
    if (!mkdtemp(folder)) return 1;
    include_option = tfk_format("-I%s", folder);
    if (tfk_nvrtc_choose("sm_90", "", &nvrtc, NULL)) return 0;
    tfk_shared_headers_enable(folder);
    tfk_cuda_warm_compiler();
    real_compile = nvrtc->nvrtcCompileProgram;
    ((tfk_nvrtc *)nvrtc)->nvrtcCompileProgram = watch_compile;
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    tfk_folder_remove(folder);
    free(include_option);
    return 0;
}

/* A run has room for only a few headers. */
static int empty_folder(void **state) {
    (void)state;
    tfk_folder_remove(folder);
    return tfk_folder_create(folder, NULL) != TFK_OK;
}

static tfk_compilation unit_of(const char *source, tfk_entry *entry) {
    return (tfk_compilation){.source = source,
                             .compiler = "",
                             .architecture = "",
                             .options = {.items = &include_option, .count = 1},
                             .entries = entry,
                             .entry_count = 1};
}

static tfk_status compile(const char *source, const char *entry, tfk_text *binary) {
    const tfk_device device = {.architecture = "sm_90"};
    const tfk_compilation unit = unit_of(source, &(tfk_entry){.name = entry});
    memset(&seen, 0, sizeof seen);
    tfk_binary built = {0};
    tfk_status status = tfk_cuda_compile(&device, &unit, &built, &err);
    tfk_text_clear(binary);
    tfk_text_add_bytes(binary, built.code.data, built.code.size);
    tfk_release(tfk_wire_binary, &built);
    if (status == TFK_UNAVAILABLE) skip();
    return status;
}

static bool holds(const tfk_text *binary, const char *name) {
    return binary->data && memmem(binary->data, binary->size, name, strlen(name) + 1);
}

static void shortcuts_never_lose_the_kernel(void **state) {
    (void)state;
    tfk_text binary = {0};
    OK(compile("__constant__ float table[4];\n"
               "extern \"C\" __global__ void work(float *x) { *x = table[1]; }\n"
               "extern \"C\" __global__ void other(float *x) { *x = 2; }",
               "work", &binary));
    assert_true(holds(&binary, ".text.work") && holds(&binary, "table"));
    assert_false(holds(&binary, ".text.other"));
    OK(compile("__global__ void work(int *x) { *x = 1; }", "work", &binary));
    assert_true(holds(&binary, ".text._Z4workPi"));
    OK(compile("__global__ void work(cudaTextureObject_t t, float *x) { *x = tex1D<float>(t, 0); }",
               "work", &binary));
    assert_true(holds(&binary, ".text._Z4workyPf"));
    tfk_text_clear(&binary);
}

static void a_missing_kernel_is_told_from_a_broken_one(void **state) {
    (void)state;
    tfk_text binary = {0};
    assert_int_equal(compile("__global__ void work() {}", "wrok", &binary), TFK_MISMATCH);
    assert_int_equal(compile("__global__ void work() { no }", "work", &binary), TFK_FAULT(COMPILE));
    assert_int_equal(seen.compiles, 1);
    tfk_text_clear(&binary);
}

/* Leaves in `seen` what the compile with shortcuts did. */
static void assert_code_is_unchanged(const char *definitions, const char *body, const char *entry) {
    if (!nvrtc) skip();
    char *source = tfk_format("%s#line 1 \"a.cu\"\n%s", definitions, body);
    const tfk_compilation unit = unit_of(source, &(tfk_entry){.name = entry});
    tfk_strings options = {0};
    tfk_strings_add(&options, include_option);
    tfk_strings_add(&options, "-arch=sm_90");
    tfk_nvrtc_add_own_options(nvrtc, &options);
    tfk_binary plain = {0};
    tfk_text quick = {0};
    OK(tfk_nvrtc_run(nvrtc, source, &options, &unit, &plain, &err));
    OK(compile(source, entry, &quick));
    assert_true(tfk_hash_equal(machine_code(&plain.code), machine_code(&quick)));
    tfk_release(tfk_wire_binary, &plain);
    tfk_text_clear(&quick);
    tfk_strings_clear(&options);
    free(source);
}

static bool is_pruned(const char *source, const char *entry) {
    tfk_text pruned = {0};
    const tfk_compilation unit = unit_of(source, &(tfk_entry){.name = entry});
    tfk_cuda_prune(&unit, &pruned);
    bool changed = strcmp(pruned.data, source) != 0;
    tfk_text_clear(&pruned);
    return changed;
}

static void the_examples_keep_their_code_without_their_references(void **state) {
    (void)state;
    static const char *const names[] = {"gemm", "stencil", "convolution", "transpose"};
    const char *definitions =
        "#define block_size_x 16\n#define block_size_y 8\n#define tile_size_x 2\n"
        "#define tile_size_y 2\n#define tile_size_z 4\n#define tile_depth 8\n#define run_length 2\n"
        "#define padding 1\n#define load_ahead 1\n#define unroll_z 2\n#define use_registers 1\n"
        "#define adjacent 0\n#define use_shared 1\n#define unroll_rows 0\n#define by_columns 0\n";
    for (size_t i = 0; i < TFK_COUNT(names); i++) {
        char path[4096];
        tfk_text source = {0};
        snprintf(path, sizeof path, SOURCE_DIR "/examples/%s/%s.cu", names[i], names[i]);
        OK(tfk_file_read(path, 1 << 20, &source, &err));
        assert_true(is_pruned(source.data, names[i]));
        assert_code_is_unchanged(definitions, source.data, names[i]);
        tfk_text_clear(&source);
    }
}

static void a_kernel_that_may_matter_stays_whole(void **state) {
    (void)state;
#define WORK "\n__global__ void work(int *x) { *x = 1; }\n"
#define OTHER(body) "\n__global__ void other(int *x) { " body " }\n"
#define LOOPS "__device__ int f(int n) { while (n > 9) n /= 3; return n; }"
    assert_true(
        is_pruned(LOOPS "namespace a { extern \"C\" {" WORK OTHER("*x = 2;") "} }", "work"));
    static const char *const sources[] = {
        LOOPS WORK OTHER("*x = f(*x);"),
        LOOPS "\n#define G f" WORK OTHER("*x = G(*x);"),
        LOOPS "__device__ int g(int n) { return f(n); }" WORK OTHER("*x = g(*x);"),
        "static __device__ int flag;" WORK OTHER("flag = 1;"),
        "__shared__ int stage[8];" WORK OTHER("stage[*x] = 1;"),
        "#include \"mine.h\"" WORK OTHER("*x = 2;"),
        OTHER("*x = 2;") "__global__ void work(int *x) { other<<<1, 1>>>(x); }",
        "#define work other" OTHER("*x = 2;") "__global__ void __third() {}",
        "#define work oth##er" OTHER("*x = 2;") "__global__ void __third() {}",
        "#if A\n__global__ void work(int *x)\n#else\n__global__ void other(int *x)\n#endif\n{}"
        "__global__ void __third() {}",
    };
    for (size_t i = 0; i < TFK_COUNT(sources); i++)
        REQUIRE(!is_pruned(sources[i], "work"), "pruned: %s", sources[i]);
}

static void cub_is_read_once_for_all_copies_of_a_process(void **state) {
    (void)state;
    if (!nvrtc || !nvrtc->nvrtcSetPCHHeapSize) skip();
#define SUM                                                                                        \
    "#ifndef THREADS\n#define THREADS 32\n#endif\n#include <cub/block/block_reduce.cuh>\n"         \
    "__global__ void work(int *x) {\n"                                                             \
    "  x[__LINE__] = cub::BlockReduce<int, THREADS>().Sum(x[threadIdx.x]); }"
    tfk_text binary = {0};
    pid_t sibling = fork();
    if (sibling == 0)
        _exit(compile("#define THREADS 64\n#line 1 \"a.cu\"\n" SUM, "work", &binary) != TFK_OK);
    int ending;
    assert_true(waitpid(sibling, &ending, 0) == sibling && ending == 0);
    assert_code_is_unchanged("#define THREADS 128\n", SUM, "work");
    assert_true(seen.compiles == 1 && seen.headers_used == 1 && seen.headers_made == 0);
}

static void write_header(const char *name, const char *text) {
    char path[sizeof folder + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    OK(tfk_file_write(path, text, strlen(text), &err));
}

static void a_header_that_reads_a_parameter_is_not_precompiled(void **state) {
    (void)state;
    if (!nvrtc || !nvrtc->nvrtcSetPCHHeapSize) skip();
    static const char *const headers[] = {
        "#if TILE_X > 1\n#define VALUE 7\n#else\n#define VALUE 3\n#endif",
        "#define TEXT(x) #x\n#define JOIN(a, b) a##b\n#define SPELL(x) TEXT(x)\n"
        "constexpr int VALUE = SPELL(JOIN(TILE_, X))[0];",
        "#undef TILE_X\n#define TILE_X 5\n#define VALUE TILE_X",
    };
    for (size_t i = 0; i < TFK_COUNT(headers); i++) {
        char name[16], body[160];
        snprintf(name, sizeof name, "own%zu.h", i);
        write_header(name, headers[i]);
        snprintf(body, sizeof body,
                 "#include <cuda_fp16.h>\n#include \"own%zu.h\"\n"
                 "__global__ void work(half *x) { x[__LINE__] = VALUE; }",
                 i);
        assert_code_is_unchanged("#define TILE_X 1\n", body, "work");
        assert_code_is_unchanged("#define TILE_X 2\n", body, "work");
        assert_true(seen.compiles == 1 && seen.headers_used == 1);
    }
}

static void cub_is_precompiled_from_a_header_that_reads_a_parameter(void **state) {
    (void)state;
    if (!nvrtc || !nvrtc->nvrtcSetPCHHeapSize) skip();
    write_header("outer.cuh", "#pragma once\n#include <cuda_fp16.h>\n#include \"inner.cuh\"\n");
    write_header("inner.cuh", "#ifndef INNER\n#define INNER\n#include <cub/warp/warp_reduce.cuh>\n"
                              "using reduce = cub::WarpReduce<int, LANES>;\n#endif\n");
    const char *body = "#include \"outer.cuh\"\n__global__ void work(int *x) {\n"
                       "  __shared__ reduce::TempStorage room;\n"
                       "  x[__LINE__] = reduce(room).Sum(x[threadIdx.x]); }";
    assert_code_is_unchanged("#define LANES 8\n", body, "work");
    assert_true(seen.headers_made == 1 && seen.headers_used == 1);
    assert_code_is_unchanged("#define LANES 32\n", body, "work");
    assert_true(seen.compiles == 1 && seen.headers_used == 1);
}

static void a_driver_gets_no_code_that_is_too_new(void **state) {
    (void)state;
    if (!nvrtc) skip();
    const tfk_nvrtc *chosen;
    OK(tfk_nvrtc_choose("sm_90", "999.1, CUDA 99.0", &chosen, &err));
    FAILS(tfk_nvrtc_choose("sm_90", "418.39, CUDA 10.1", &chosen, &err), TFK_UNAVAILABLE,
          "the driver (418.39, CUDA 10.1)");
    assert_non_null(strstr(err.message, "NVRTC 1"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_never_lose_the_kernel),
        cmocka_unit_test(a_missing_kernel_is_told_from_a_broken_one),
        cmocka_unit_test(the_examples_keep_their_code_without_their_references),
        cmocka_unit_test(a_kernel_that_may_matter_stays_whole),
        cmocka_unit_test(cub_is_read_once_for_all_copies_of_a_process),
        cmocka_unit_test(a_header_that_reads_a_parameter_is_not_precompiled),
        cmocka_unit_test_setup(cub_is_precompiled_from_a_header_that_reads_a_parameter,
                               empty_folder),
        cmocka_unit_test(a_driver_gets_no_code_that_is_too_new),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
