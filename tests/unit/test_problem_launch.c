/* What a configuration compiles and launches. */
#include "problem_support.h"

#define BLOCKS                                                                                     \
    "{`Name`: `block_size_x`, `Values`: `[16, 64]`}, {`Name`: `tile`, `Values`: `[1, 3]`}"
#define CUDA "`Language`: `CUDA`, `KernelName`: `k`, `KernelFile`: `k.cu`, "

static void grid_divisors_win_over_a_wrong_global_size(void **state) {
    (void)state;
    save("k.cu", "\xef\xbb\xbfint n = grid_size_x + block_size_y + kernel_tuner;");
    load(BLOCKS,
         CUDA "`ProblemSize`: [1000, 7], `GridDivX`: [`block_size_x`, `tile`], `GridDivY`: [],"
              "`LocalSize`: {`X`: `NONE`}, `GlobalSize`: {`X`: `262144 // NONE`}",
         "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[0], "block_size_x=16,tile=3"));
    TRIPLE(step.blocks, 21, 7, 1);
    TRIPLE(step.threads, 16, 1, 1);
    assert_string_equal(step.source,
                        "#define grid_size_x 21\n#define block_size_y 1\n#define kernel_tuner 1\n"
                        "#line 1 \"k.cu\"\nint n = grid_size_x + block_size_y + kernel_tuner;");
    assert_string_equal(problem->name, "k(block_size_x,tile)");
}

static void global_size_type_is_independent_of_the_language(void **state) {
    (void)state;
    save("k.cu", "int grid_size_x;");
    load("{`Name`: `W`, `Values`: [48]}",
         CUDA "`GlobalSizeType`: `OpenCL`, `CompilerOptions`: [``],"
              "`LocalSize`: {`X`: `W * defaultSize`, `Y`: 2}, `GlobalSize`: {`X`: 100, `Y`: `4`}, "
              "`SharedMemory`: 64",
         "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[0], "W=48"));
    TRIPLE(step.blocks, 3, 2, 1);
    assert_int_equal(step.dimensions, 2);
    assert_int_equal(step.shared_bytes, 64);
    assert_int_equal(step.options.count, 1);
    LACKS(step.source, "#define");

    load("{`Name`: `W`, `Values`: [48]}",
         "`Language`: `OpenCL`, `KernelName`: `k`, `KernelFile`: `k.cu`,"
         "`GlobalSizeType`: `CUDA`, `LocalSize`: {`X`: `W`}, `GlobalSize`: {`X`: 100}, "
         "`SharedMemory`: 64",
         "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[0], "W=48"));
    TRIPLE(step.blocks, 100, 1, 1);
    assert_int_equal(problem->arguments[0]->kind, TFK_ARGUMENT_LOCAL);
}

static void modifiers_truncate_and_then_round_up(void **state) {
    (void)state;
    save("k.cu", "x");
    load("{`Name`: `M`, `Values`: [8]}, {`Name`: `D`, `Values`: [0, 7]}",
         CUDA
         "`GlobalSizeType`: `OpenCL`, `LocalSize`: [1], `GlobalSize`: [57], `MultiplyLocal`: [`M`],"
         "`MultiplyGlobal`: [`M`], `DivideGlobal`: [`D`], `ClusterSize`: [3], `Cooperative`: true",
         "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[0], "D=7"));
    TRIPLE(step.blocks, 9, 1, 1); /* 456 / 7 = 65 threads */
    TRIPLE(step.cluster, 3, 1, 1);
    assert_true(step.cooperative);
    FAILS(plan(problem->kernels[0], "D=0"), TFK_INVALID, "divided by zero");
}

static void device_limits_prune_the_space(void **state) {
    (void)state;
    save("k.cu", "x");
    load("{`Name`: `X`, `Values`: [8, 16, 32]}, {`Name`: `Y`, `Values`: [1, 4, 8]}, {`Name`: `L`, "
         "`Values`: [1, 2, 3]}",
         CUDA "`LocalSize`: [`X`, `Y`], `GlobalSize`: [1], `LocalMemory`: `100 * L`,"
              "`Arguments`: [{`Type`: `float`, `MemoryType`: `Local`, `Size`: `25 * L`}]",
         "");
    tfk_device device = {
        .max_threads = 64, .max_threads_along = {64, 4, 1}, .local_memory_bytes = 400};
    OK(instantiate(&device));
    assert_int_equal(tfk_space_count(tfk_instance_space(instance)), 5 * 2);
    device.local_memory_bytes = 199;
    FAILS(instantiate(&device), TFK_INVALID, "local memory of k");
    load("", CUDA "`LocalSize`: [128], `GlobalSize`: [1]", "");
    FAILS(instantiate(&device), TFK_INVALID, "work-group of k");
    OK(instantiate(NULL));
    assert_int_equal(tfk_space_count(tfk_instance_space(instance)), 1);
}

static void unroll_factors_follow_kernel_tuner(void **state) {
    (void)state;
    save("k.cu", "a\n  #pragma unroll loop_unroll_factor_i\nb FAST");
    load("{`Name`: `loop_unroll_factor_i`, `Values`: [0, 4]}, {`Name`: `FAST`, `Values`: `[True]`}",
         CUDA "`LocalSize`: [1], `GlobalSize`: [1]", "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[0], "loop_unroll_factor_i=4"));
    CONTAINS(step.source, "constexpr int loop_unroll_factor_i = 4;\n#define FAST 1\n");
    CONTAINS(step.source, "#pragma unroll");
    OK(plan(problem->kernels[0], "loop_unroll_factor_i=0"));
    CONTAINS(step.source, "a\n\nb");
}

static void templates_and_options_take_parameters(void **state) {
    (void)state;
    save("k.cu", "T N");
    load("{`Name`: `T`, `Values`: [`half`]}, {`Name`: `N`, `Values`: [4]}, {`Name`: `B`, `Values`: "
         "[false]},"
         "{`Name`: `FLAG`, `Values`: [``, `-x; y`]}",
         "`KernelName`: `N::k`, `KernelFile`: `k.cu`, `KernelTypeNames`: [`T`, `N * 2`, `B`, "
         "`int`], `Macros`: false,"
         "`CompilerOptions`: [`-O{N} -D A`, `{FLAG}`, `-DS=a b`, `-I /my dir`], `LocalSize`: [1], "
         "`GlobalSize`: [1],"
         "`Compiler`: `nvcc`, `Architecture`: `sm_90a`, `Reference`: {`KernelName`: `plain<T>`}",
         "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[0], "FLAG='-x; y'"));
    assert_string_equal(step.entry, "N::k<half, 4 * 2, false, int>");
    LACKS(step.source, "#define");
    const char *expected[] = {"-O4", "-DA", "-x; y", "-DS=a b", "-I/my dir"};
    assert_int_equal(step.options.count, 6);
    for (size_t i = 0; i < 5; i++) assert_string_equal(step.options.items[i + 1], expected[i]);
    OK(plan(problem->reference_kernels[0], "FLAG=''"));
    assert_string_equal(step.entry, "plain<half>");
    assert_int_equal(step.options.count, 5);
    assert_string_equal(problem->reference_kernels[0]->compiler, "nvcc");
}

static void a_string_stays_inside_its_define(void **state) {
    (void)state;
    tfk_value values[] = {tfk_string("a\n#undef B\r\nc\\"), tfk_string("a /* b")};
    OK(tfk_problem_add_parameter_values(problem, "A", values, 2, &err));
    OK(tfk_problem_add_parameter(problem, "B", "[1]", &err));
    tfk_kernel *kernel = add_c_kernel("A B");
    OK(instantiate(NULL));
    OK(tfk_instance_step(instance, kernel, (tfk_index[]){0, 0}, &step, &err));
    CONTAINS(step.source, "#define A a \\\n#undef B \\\nc\\\n\n#define B 1\n");
    FAILS(tfk_instance_step(instance, kernel, (tfk_index[]){1, 0}, &step, &err), TFK_INVALID,
          "comment");
}

static void stages_have_their_own_arguments_and_geometry(void **state) {
    (void)state;
    save("k.cu", "x");
    load("{`Name`: `G`, `Values`: [1, 8]}",
         "`KernelFile`: `k.cu`, `LocalSize`: [32], `Kernels`: ["
         "{`KernelName`: `a`, `ArgumentNames`: [`sums`, `x`], `GlobalSize`: [`G`], "
         "`CompilerOptions`: [`-O3`]},"
         "{`KernelName`: `b`, `ArgumentNames`: [`sums`], `GlobalSize`: [1], `When`: `G > 1`}],"
         "`Reference`: {`KernelName`: `r`, `LocalSize`: [1]},"
         "`Arguments`: [{`Name`: `x`, `Type`: `float`, `Size`: 4},"
         "{`Name`: `sums`, `Type`: `double`, `Size`: `G`, `AccessType`: `Scratch`}]",
         "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[1], "G=1"));
    assert_false(step.active);
    OK(plan(problem->kernels[1], "G=8"));
    assert_int_equal(step.argument_count, 1);
    assert_int_equal(step.options.count, 1);
    OK(plan(problem->kernels[0], "G=8"));
    assert_true(step.arguments[0] == 1 && step.arguments[1] == 0 && step.threads[0] == 32);
    size_t bytes = 0;
    OK(tfk_instance_bytes(instance, 1, point, &bytes, &err));
    assert_int_equal(bytes, 64);
    OK(plan(problem->reference_kernels[0], "G=8"));
    assert_true(step.argument_count == 2 && step.arguments[0] == 0 && step.blocks[0] == 8 &&
                step.threads[0] == 1);
}

static void only_the_chosen_rival_runs(void **state) {
    (void)state;
    OK(tfk_problem_begin_implementation(problem, "plain", &err));
    tfk_kernel *plain = add_c_kernel("x");
    OK(tfk_problem_begin_implementation(problem, "tiled", &err));
    OK(tfk_problem_add_parameter(problem, "T", "[2, 4, 8]", &err));
    FAILS(tfk_problem_add_parameter(problem, "T", "[1]", &err), TFK_INVALID, "duplicate");
    OK(tfk_problem_add_constraint(problem, "T > 2", &err));
    FAILS(instantiate(NULL), TFK_INVALID, "tiled has no kernel");
    OK(tfk_problem_add_kernel(problem, "tiled", NULL, NULL, &err));
    OK(instantiate(NULL));
    assert_int_equal(tfk_space_count(tfk_instance_space(instance)), 3);
    assert_true(tfk_instance_default(instance, point));
    OK(plan(plain, "implementation=plain"));
    assert_true(step.active && tfk_space_contains(tfk_instance_space(instance), point));
    OK(plan(plain, "implementation=tiled,T=4"));
    assert_false(step.active);
    tfk_config *config = NULL;
    OK(tfk_config_parse("implementation=plain", &config, &err));
    assert_false(tfk_problem_uses_parameter(problem, config, "T"));
    OK(tfk_config_set(config, "implementation", tfk_string("tiled"), &err));
    assert_true(tfk_problem_uses_parameter(problem, config, "T"));
    tfk_config_destroy(config);
}

static void commands_get_values_as_single_words(void **state) {
    (void)state;
    load("{`Name`: `V`, `Values`: [`a b; c`]}",
         "`ProblemSize`: [5, 6], `BuildCommand`: `cc '-DV={V}' -o {build}/a`, `CostPattern`: "
         "`t=([0-9]+)`,"
         "`RunCommand`: [`{build}/a`, `{V}`, `{ProblemSize[1]}`, `${V} {print}`], `Environment`: "
         "{`E`: `<{V}>`}",
         "");
    OK(instantiate(NULL));
    OK(plan(problem->kernels[0], "V='a b; c'"));
    assert_int_equal(problem->language, TFK_LANGUAGE_COMMAND);
    assert_string_equal(step.build.items[1], "-DV=a b; c");
    const char *expected[] = {"{build}/a", "a b; c", "6", "${V} {print}"};
    for (size_t i = 0; i < 4; i++) assert_string_equal(step.run.items[i], expected[i]);
    assert_string_equal(step.environment.items[0], "V=a b; c");
    assert_string_equal(step.environment.items[1], "E=<a b; c>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(grid_divisors_win_over_a_wrong_global_size),
        IN_FOLDER(global_size_type_is_independent_of_the_language),
        IN_FOLDER(modifiers_truncate_and_then_round_up),
        IN_FOLDER(device_limits_prune_the_space),
        IN_FOLDER(unroll_factors_follow_kernel_tuner),
        IN_FOLDER(templates_and_options_take_parameters),
        IN_FOLDER(a_string_stays_inside_its_define),
        IN_FOLDER(stages_have_their_own_arguments_and_geometry),
        IN_FOLDER(only_the_chosen_rival_runs),
        IN_FOLDER(commands_get_values_as_single_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
