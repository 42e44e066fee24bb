/* The types, sizes and bytes of arguments. */
#include "problem/type.h"
#include "problem_support.h"

#define HOST "`KernelName`: `f`, `Language`: `C`, `KernelSource`: `x`, "

static tfk_argument *add(tfk_role role, const char *type, const char *amount) {
    char name[32];
    tfk_argument *argument = NULL;
    snprintf(name, sizeof name, "a%zu", problem->argument_count);
    OK(tfk_problem_add_argument(problem, name, role, type, amount, &argument, &err));
    return argument;
}

static size_t bytes_of(size_t argument) {
    size_t bytes = 0;
    OK(tfk_instance_bytes(instance, argument, NULL, &bytes, &err));
    return bytes;
}

static void types_have_their_languages_layout(void **state) {
    (void)state;
    static const struct {
        const char *name;
        size_t cuda, opencl;
    } types[] = {
        {"int8", 1, 1},      {"int16", 2, 2},     {"int4", 16, 16},           {"int32x8", 32, 32},
        {"size_t", 8, 8},    {"half2", 4, 4},     {"bfloat16", 2, 2},         {"float16", 64, 64},
        {"double3", 24, 32}, {"complex64", 8, 8}, {"double complex", 16, 16}, {"uchar3", 3, 4}};
    tfk_kernel *kernel = add_c_kernel("x");
    OK(tfk_kernel_set(kernel, "local_size", "1", &err));
    OK(tfk_kernel_set(kernel, "grid_size", "1", &err));
    for (size_t i = 0; i < TFK_COUNT(types); i++) add(TFK_ROLE_INPUT, types[i].name, "1");
    for (int cuda = 0; cuda < 2; cuda++) {
        OK(tfk_kernel_set(kernel, "language", cuda ? "cuda" : "opencl", &err));
        OK(instantiate(NULL));
        for (size_t i = 0; i < TFK_COUNT(types); i++)
            assert_int_equal(bytes_of(i), cuda ? types[i].cuda : types[i].opencl);
    }
}

static uint16_t narrowed(tfk_element element, double number) {
    uint16_t bits = 0;
    tfk_element_store(element, tfk_float(number), &bits);
    return bits;
}

static void narrow_reals_round_to_nearest_even(void **state) {
    (void)state;
    for (tfk_element element = TFK_HALF; element <= TFK_BFLOAT16; element++) {
        uint16_t infinity = element == TFK_HALF ? 0x7c00 : 0x7f80;
        for (uint16_t bits = 0, next = 1; next < infinity; bits++, next++) {
            double low = tfk_element_load(element, &bits).as.real,
                   high = tfk_element_load(element, &next).as.real;
            assert_int_equal(narrowed(element, -low), bits | 0x8000);
            assert_int_equal(narrowed(element, (low + high) / 2), bits + bits % 2);
            assert_int_equal(narrowed(element, nextafter((low + high) / 2, high)), next);
        }
        assert_int_equal(narrowed(element, 1e300), infinity);
        assert_true(narrowed(element, NAN) > infinity);
    }
    assert_int_equal(narrowed(TFK_HALF, 1.5), 0x3e00);
    assert_int_equal(narrowed(TFK_BFLOAT16, 1.5), 0x3fc0);
}

/* The digests are those of the same data drawn in one piece. Normal data, which the C library's
 * rounding could change, is cut to whole numbers. */
static void long_random_data_does_not_depend_on_the_threads(void **state) {
    (void)state;
    static const struct {
        const char *type, *option, *value, *amount;
        uint64_t digest;
    } cases[] = {{"float", "random", "1", "2500001", 0xd3215ac04aaa5374U},
                 {"double", "random", "1", "1200001", 0xc8b4be9098aa524cU},
                 {"int16", "random", "1000", "5000001", 0x8cc94abcbe12f66fU},
                 {"int64", "normal", "0, 10", "1200001", 0x95979e0d5248ecebU}};
    add_c_kernel("x");
    for (size_t i = 0; i < TFK_COUNT(cases); i++)
        OK(tfk_argument_set(add(TFK_ROLE_INPUT, cases[i].type, cases[i].amount), cases[i].option,
                            cases[i].value, &err));
    OK(instantiate(NULL));
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        static char data[10 << 20];
        OK(tfk_instance_fill(instance, i, 0, data, &err));
        assert_int_equal(tfk_hash_of(data, bytes_of(i)).low, cases[i].digest);
    }
}

static void random_data_fills_its_range_independently(void **state) {
    (void)state;
    enum { COUNT = 20000 };
    static const struct {
        const char *type, *option, *value;
        double low, high, mean;
    } cases[] = {
        {"float", "random", "", 0, 1, 0.5},       {"float", "random", "0", 0, 1, 0.5},
        {"double", "random", "-4, 2", -4, 2, -1}, {"bfloat16", "random", "8", 0, 8, 4},
        {"int32", "random", "1", 0, 2, 0.5},      {"int8", "random", "-128, 128", -128, 128, -0.5},
        {"uint64", "random", "", 0, 100, 49.5},   {"float", "normal", "3, 0.1", 2, 4, 3}};
    static char data[8 * COUNT], other[8 * COUNT];
    add_c_kernel("x");
    for (size_t i = 0; i < TFK_COUNT(cases); i++)
        OK(tfk_argument_set(add(TFK_ROLE_INPUT, cases[i].type, "20000"), cases[i].option,
                            cases[i].value, &err));
    OK(instantiate(NULL));
    for (size_t i = TFK_COUNT(cases); i-- > 0;) {
        tfk_element element = problem->arguments[i]->element;
        double sum = 0;
        OK(tfk_instance_fill(instance, i, 0, data, &err));
        for (size_t k = 0; k < COUNT; k++) {
            double number =
                tfk_value_number(tfk_element_load(element, data + k * tfk_element_size(element)));
            assert_true(number >= cases[i].low && number < cases[i].high);
            sum += number;
        }
        assert_true(fabs(sum / COUNT - cases[i].mean) < 0.01 * (cases[i].high - cases[i].low));
    }
    OK(tfk_instance_fill(instance, 0, 0, other, &err));
    assert_memory_equal(data, other, 4 * COUNT);
    OK(tfk_instance_fill(instance, 0, 1, other, &err));
    assert_true(memcmp(data, other, 16) != 0);
    OK(tfk_instance_fill(instance, 1, 0, other, &err));
    assert_true(memcmp(data, other, 16) != 0);
}

static void t1_arguments_are_read_as_their_tools_do(void **state) {
    (void)state;
    load(
        "{`Name`: `W`, `Values`: [3, 5]}",
        HOST
        "`ProblemSize`: 2, `Arguments`: ["
        "{`Name`: `in`, `Type`: `float`, `MemoryType`: `Vector`, `MemType`: `Constant`,"
        " `Size`: `ProblemSize[0] + max(W) - 4`, `FillType`: `Generator`, `DataSource`: `i * 0.5 "
        "if i else 9`},"
        "{`Name`: `out`, `Type`: `complex64`, `Size`: `ProblemSize`, `AccessType`: `writeonly`, "
        "`FillValue`: 2},"
        "{`Name`: `other`, `Type`: `int32`, `Size`: 2, `AccessType`: `WriteOnly`, `FillValue`: -1},"
        "{`Name`: `n`, `Type`: `uint64`, `MemoryType`: `Scalar`, `FillValue`: `2**60 + W`}],"
        "`ReferenceArguments`: [{`TargetName`: `out`, `FillType`: `Generator`, `DataSource`: `i`,"
        " `ValidationThreshold`: 0.25}]",
        "");
    OK(instantiate(NULL));
    float data[4];
    int64_t number = 0;
    assert_int_equal(bytes_of(0), 12);
    OK(tfk_instance_fill(instance, 0, 0, data, &err));
    assert_true(data[0] == 9 && data[1] == 0.5F && data[2] == 1);
    assert_string_equal(problem->arguments[0]->symbol, "in");
    assert_false(problem->arguments[0]->symbol_only);
    assert_false(tfk_instance_fill_is_constant(instance, 1, &number));
    OK(tfk_instance_fill(instance, 1, 0, data, &err));
    assert_true(data[0] == 2 && data[1] == 0 && data[2] == 2 && data[3] == 0);
    OK(tfk_instance_expected(instance, 1, data, &err));
    assert_true(data[3] == 3 && problem->arguments[1]->absolute_tolerance == 0.25);
    assert_true(!problem->arguments[1]->unchecked && problem->arguments[2]->unchecked);
    assert_true(tfk_instance_fill_is_constant(instance, 2, &number));
    assert_memory_equal(&number, "\xff\xff\xff\xff", 4);
    OK(tfk_instance_scalar(instance, 3, (tfk_index[]){1}, &number, &err));
    assert_int_equal(number, (1LL << 60) + 5);
}

static void structs_have_c_layout(void **state) {
    (void)state;
    struct {
        int8_t flag;
        double scale;
        float weights[3];
    } got;
    OK(tfk_problem_add_parameter(problem, "T", "[1, 7]", &err));
    add_c_kernel("x");
    tfk_argument *argument = add(TFK_ROLE_SCALAR, "struct", NULL);
    OK(tfk_argument_add_field(argument, "int8", "T", &err));
    OK(tfk_argument_add_field(argument, "double", "T / 2", &err));
    FAILS(tfk_argument_add_field(argument, "float[3]", "1, 2", &err), TFK_INVALID, "1 or 3");
    OK(tfk_argument_add_field(argument, "float[3]", "1, 2, 3", &err));
    OK(instantiate(NULL));
    assert_int_equal(bytes_of(0), sizeof got);
    assert_true(argument->field_count == 5 && argument->fields[1] == TFK_DOUBLE);
    OK(tfk_instance_scalar(instance, 0, (tfk_index[]){1}, &got, &err));
    assert_true(got.flag == 7 && got.scale == 3.5 && got.weights[2] == 3);

    tfk_instance_destroy(instance);
    instance = NULL;
    OK(tfk_argument_set_data(add(TFK_ROLE_SCALAR, "struct", NULL), &got, sizeof got, &err));
    OK(instantiate(NULL));
    got.scale = 0;
    OK(tfk_instance_scalar(instance, 1, NULL, &got, &err));
    assert_true(got.scale == 3.5);
}

static tfk_status read_npy(const char *type, const char *header, const void *data, size_t size) {
    tfk_text file = {0};
    tfk_text_printf(&file, "\x93NUMPY%c-%c-%s", 1, (int)strlen(header), header);
    REQUIRE(file.data, "out of memory");
    file.data[7] = file.data[9] = 0;
    tfk_text_add_bytes(&file, data, size);
    OK(tfk_file_write("x.npy", file.data, file.size, &err));
    tfk_text_clear(&file);
    char *specification = tfk_format(
        HOST "`Arguments`: [{`Type`: `%s`, `MemoryType`: `Vector`, `DataSource`: `x.npy`}]", type);
    load("", specification, "");
    free(specification);
    return instantiate(NULL);
}

#define NPY(type, order, shape)                                                                    \
    "{'descr': '" type "', 'fortran_order': " order ", 'shape': " shape ", }"

static void npy_files_are_converted_or_refused(void **state) {
    (void)state;
    const double reals[] = {1, 2.5, -3, 4};
    float got[4];
    OK(read_npy("float", NPY("<f8", "False", "(2, 2)"), reals, sizeof reals));
    assert_int_equal(bytes_of(0), sizeof got);
    OK(tfk_instance_fill(instance, 0, 0, got, &err));
    assert_true(got[1] == 2.5F && got[2] == -3);
    OK(read_npy("float", NPY(">i2", "True", "(2,)"), "\x01\x02\xff\xfe", 4));
    OK(tfk_instance_fill(instance, 0, 0, got, &err));
    assert_true(got[0] == 258 && got[1] == -2);
    FAILS(read_npy("int32", NPY("<f8", "False", "(4,)"), reals, sizeof reals), TFK_INVALID, "2.5");
    FAILS(read_npy("float", NPY("<f8", "True", "(2, 2)"), reals, sizeof reals), TFK_INVALID,
          "Fortran order");
    FAILS(read_npy("float", NPY("<f8", "False", "(5,)"), reals, sizeof reals), TFK_INVALID,
          "5 items");
    FAILS(read_npy("float", NPY("<c16", "False", "(2,)"), reals, sizeof reals), TFK_INVALID,
          "complex");
    FAILS(read_npy("float", NPY("|O", "False", "(4,)"), reals, sizeof reals), TFK_INVALID,
          "plain numbers");
}

static void faults_of_arguments_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"`Type`: `flaot`, `Size`: 1", "Arguments[0] (x): argument x: there is no type 'flaot'"},
        {"`Type`: `float`, `Size`: `W`", "write max(W)"},
        {"`Type`: `float`, `Size`: `3 / 2`", "whole number"},
        {"`Type`: `float`, `Size`: `2**50`", "1 TiB"},
        {"`Type`: `float`, `MemoryType`: `Vector`", "needs a Size"},
        {"`Type`: `float`, `Size`: 2, `DataSource`: `four.bin`", "four.bin holds 4 bytes"},
        {"`Type`: `float`, `Size`: 2, `DataSource`: `none.bin`", "none.bin"},
        {"`Type`: `float`, `Size`: 2, `FillType`: `Script`", "FillType is 'Script'"},
        {"`Type`: `uint8`, `Size`: 2, `FillRange`: [0, 257]", "range of uint8"},
        {"`Type`: `int8`, `FillValue`: 128", "no int8"},
        {"`Type`: `int32`, `FillValue`: 0.5", "no int32"},
        {"`Type`: `int32`", "needs a FillValue"},
    };
    save("four.bin", "four");
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        char *specification = tfk_format(HOST "`Arguments`: [{`Name`: `x`, %s}]", cases[i][0]);
        load("{`Name`: `W`, `Values`: [3, 5]}", specification, "");
        free(specification);
        FAILS(instantiate(NULL), TFK_INVALID, cases[i][1]);
        CONTAINS(err.message, "problem.json: ");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(types_have_their_languages_layout),
        IN_FOLDER(narrow_reals_round_to_nearest_even),
        IN_FOLDER(long_random_data_does_not_depend_on_the_threads),
        IN_FOLDER(random_data_fills_its_range_independently),
        IN_FOLDER(t1_arguments_are_read_as_their_tools_do),
        IN_FOLDER(structs_have_c_layout),
        IN_FOLDER(npy_files_are_converted_or_refused),
        IN_FOLDER(faults_of_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
