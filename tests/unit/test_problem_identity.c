/* When stored trials and builds may be reused, and problems that travel. */
#include "problem_support.h"

#define HOST "`KernelName`: `f`, `KernelFile`: `src/k.c`"
#define PARAMETER "{`Name`: `A`, `Values`: [1, 2]}"

static tfk_hash current_hash(void) {
    OK(instantiate(NULL));
    return tfk_instance_hash(instance);
}

static bool edit_changes_hash(const char *path, const char *text) {
    tfk_hash before = current_hash();
    assert_true(tfk_hash_equal(before, current_hash()));
    save(path, text);
    return !tfk_hash_equal(before, current_hash());
}

static void make_folders(void) {
    OK(tfk_folder_create("src/deep", &err));
    OK(tfk_folder_create("inc", &err));
}

static void every_way_of_including_is_followed(void **state) {
    (void)state;
    make_folders();
    save("src/k.c",
         "# /* c */ include \"deep/a.h\"\r\n#inc\\\nlude <b.h>\n#if __has_include(\"new.h\")");
    save("src/deep/a.h", "#include \"../deep/a.h\"\n#include \"c.h\"");
    const char *headers[] = {"src/deep/c.h", "inc/b.h", "forced.h", "helper.c", "src/unused.h"};
    for (size_t i = 0; i < 5; i++) save(headers[i], "1");
    load(PARAMETER, HOST ", `CompilerOptions`: [`-I`, `inc`, `-include forced.h`, `helper.c`]", "");
    for (size_t i = 0; i < 5; i++) assert_int_equal(edit_changes_hash(headers[i], "2"), i < 4);
    assert_true(edit_changes_hash("src/new.h", "1"));
    OK(plan(problem->kernels[0], "A=1"));
    CONTAINS(step.source, "/forced.h\"\n#line 1");
    tfk_hash includes = step.includes;
    assert_true(edit_changes_hash("inc/b.h", "3"));
    OK(plan(problem->kernels[0], "A=1"));
    assert_false(tfk_hash_equal(includes, step.includes));
}

static void computed_includes_cover_what_they_could_mean(void **state) {
    (void)state;
    make_folders();
    save("src/k.c", "#define TABLE \"table.txt\"\n#include TABLE\n#include \"../inc/pick.h\"");
    save("inc/pick.h", "#include STRINGIFY(NAME.h)");
    const char *files[] = {"src/table.txt", "src/deep/v1.h", "inc/v2.h", "src/notes.md"};
    for (size_t i = 0; i < 4; i++) save(files[i], "1");
    load(PARAMETER, HOST, "");
    for (size_t i = 0; i < 4; i++) assert_int_equal(edit_changes_hash(files[i], "2"), i < 3);
}

static void a_parameter_is_left_out_only_if_provably_unused(void **state) {
    (void)state;
    static const struct {
        const char *source, *options;
        bool defined;
    } cases[] = {
        {"int AB, BA;", "", false},
        {"/* ###### */", "", false},
        {"A", "", true},
        {"#include \"uses.h\"", "", true},
        {"#define CAT(x, y) x##y", "", true},
        {"#include <unknown.h>", "", true},
        {"#include NAME", "", true},
        {"B", "-DB=A", true},
    };
    save("uses.h", "A");
    OK(tfk_problem_add_parameter(problem, "A", "[1, 2]", &err));
    tfk_kernel *kernel = add_c_kernel("");
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        OK(tfk_kernel_set(kernel, "source", cases[i].source, &err));
        OK(tfk_kernel_set(kernel, "options", cases[i].options, &err));
        OK(instantiate(NULL));
        OK(plan(kernel, "A=2"));
        REQUIRE((strstr(step.source, "#define A 2") != NULL) == cases[i].defined, "%s",
                cases[i].source);
    }
}

static void only_what_affects_a_trial_is_hashed(void **state) {
    (void)state;
#define BUFFER(keys) HOST ", `Arguments`: [{`Type`: `float`, " keys "}]"
    static const char *const different[] = {
        BUFFER("`Size`: 5"),
        BUFFER("`Size`: 4, `RandomSeed`: 1"),
        BUFFER("`Size`: 4, `FillValue`: 1"),
        BUFFER("`Size`: 4, `AbsoluteTolerance`: 1"),
        BUFFER("`Size`: 4, `Check`: false"),
        BUFFER("`Size`: 4") ", `CompilerOptions`: [`-O1`]",
        BUFFER("`Size`: 4") ", `ProblemSize`: 4",
        BUFFER("`Size`: 4") ", `Reference`: {`KernelName`: `g`}",
        BUFFER("`Size`: 4") ", `OpenMP`: true",
    };
    make_folders();
    save("src/k.c", "A");
    load(PARAMETER, BUFFER("`Size`: 4"), "");
    tfk_hash first = current_hash();
    load("{`Name`: `A`, `Values`: [3, 1, 2], `Default`: 2}", BUFFER("`Size`: `2 * 2`, `Name`: `x`"),
         ", `General`: {`Name`: `other`, `Metrics`: {`m`: `1 / time_ms`}}");
    assert_true(tfk_hash_equal(first, current_hash()));
    for (size_t i = 0; i < TFK_COUNT(different); i++) {
        load(PARAMETER, different[i], "");
        REQUIRE(!tfk_hash_equal(first, current_hash()), "%s", different[i]);
    }
}

static void files_that_commands_read_are_hashed(void **state) {
    (void)state;
    make_folders();
    save("main.c", "#include <a.h>");
    const char *files[] = {"inc/a.h", "run2.py", "src/deep/data", "in.txt", "out"};
    for (size_t i = 0; i < 5; i++) save(files[i], "1");
    load(PARAMETER,
         "`BuildCommand`: `cc -I inc main.c -o out`, `Dependencies`: [`src`],"
         "`RunCommand`: [`python3`, `run{A}.py`, `--input=in.txt`]",
         "");
    for (size_t i = 0; i < 5; i++) assert_int_equal(edit_changes_hash(files[i], "2"), i < 4);
}

static tfk_status generate(void *user, const tfk_config *config, const char **source,
                           tfk_error *error) {
    *source = *(const char **)user;
    return tfk_config_int(config, "A", 0) == 2 ? tfk_fail(error, TFK_INVALID, "not two") : TFK_OK;
}

static void callbacks_need_a_version_to_be_reused(void **state) {
    (void)state;
    const char *source = "int a = A;";
    OK(tfk_problem_add_parameter(problem, "A", "[1, 2]", &err));
    tfk_kernel *kernel = add_c_kernel("");
    OK(tfk_kernel_set_generator(kernel, generate, &source, &err));
    assert_false(tfk_hash_equal(current_hash(), current_hash()));
    OK(tfk_problem_set(problem, "version", "1", &err));
    tfk_hash first = current_hash();
    assert_true(tfk_hash_equal(first, current_hash()));
    OK(plan(kernel, "A=1"));
    CONTAINS(step.source, "#define A 1\n#line 1 \"source\"\nint a = A;");
    FAILS(plan(kernel, "A=2"), TFK_CALLBACK, "not two");
    source = "int b = A;";
    assert_false(tfk_hash_equal(first, current_hash()));
}

static void a_packed_problem_needs_none_of_its_files(void **state) {
    (void)state;
    make_folders();
    save("src/k.c", "#include \"../top.h\"\n#include <b.h>");
    save("top.h", "A");
    save("inc/b.h", "b");
    save("x.bin", "data");
    char *specification = tfk_format(HOST ", `CompilerOptions`: [`-I%s/inc`], `Arguments`: "
                                          "[{`Type`: `uint8`, `Size`: 4, `DataSource`: `x.bin`}]",
                                     folder);
    load(PARAMETER, specification, "");
    free(specification);
    OK(tfk_problem_set(problem, "size", "8x8", &err));
    OK(tfk_problem_add_metric(problem, "rate", "1 / time_ms", &err));
    OK(tfk_problem_set(problem, "objective", "rate", &err));
    tfk_hash original = current_hash();
    void *bytes = NULL;
    size_t size = 0;
    OK(tfk_problem_pack(problem, &bytes, &size, &err));
    OK(tfk_problem_add_constraint(problem, "A > 1", &err));
    FAILS(tfk_problem_pack(problem, &bytes, &size, &err), TFK_INVALID, "can be packed");
    forget_problem();
    tfk_folder_remove(folder);
    assert_int_equal(chdir("/"), 0);

    FAILS(tfk_problem_unpack(bytes, size - 1, &problem, &err), TFK_INVALID, "cut short");
    OK(tfk_problem_unpack(bytes, size, &problem, &err));
    tfk_free(bytes);
    assert_true(tfk_hash_equal(original, current_hash()));
    char root[256];
    snprintf(root, sizeof root, "%s", problem->root);
    forget_problem();
    assert_int_not_equal(access(root, F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(every_way_of_including_is_followed),
        IN_FOLDER(computed_includes_cover_what_they_could_mean),
        IN_FOLDER(a_parameter_is_left_out_only_if_provably_unused),
        IN_FOLDER(only_what_affects_a_trial_is_hashed),
        IN_FOLDER(files_that_commands_read_are_hashed),
        IN_FOLDER(callbacks_need_a_version_to_be_reused),
        IN_FOLDER(a_packed_problem_needs_none_of_its_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
