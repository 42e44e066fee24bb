/* Expressions: Python's answers, the messages for bad input, and the limits. */
#include <stdio.h>

#include "expr/expr.h"
#include "support.h"

typedef struct example {
    const char *text, *expected;
} example;

/* Writes the result as Python prints it, except that strings have no quotes. */
static tfk_status evaluate(const char *text, bool is_list, tfk_text *out) {
    tfk_expr *expr;
    TFK_TRY(tfk_expr_compile(text, &expr, &err));
    tfk_value value;
    tfk_values list = {0};
    tfk_status status = is_list ? tfk_expr_evaluate_list(expr, NULL, &list, &err)
                                : tfk_expr_evaluate(expr, NULL, &value, &err);
    if (status == TFK_OK && !is_list) tfk_text_add_value(out, value);
    if (status == TFK_OK && is_list) {
        tfk_text_add(out, "[");
        for (size_t i = 0; i < list.count; i++) {
            tfk_text_add(out, i ? ", " : "");
            tfk_text_add_value(out, list.items[i]);
        }
        tfk_text_add(out, "]");
    }
    tfk_values_clear(&list);
    tfk_expr_destroy(expr);
    return status;
}

static void gives(const char *text, const char *expected) {
    tfk_text got = {0};
    OK(evaluate(text, expected[0] == '[', &got));
    REQUIRE(strcmp(tfk_text_string(&got), expected) == 0, "%s gave %s, not %s", text,
            tfk_text_string(&got), expected);
    tfk_text_clear(&got);
}

static void refuses(const char *text, const char *words) {
    tfk_text got = {0};
    FAILS(evaluate(text, text[0] == '[', &got), TFK_INVALID, words);
}

/* Cuts off the next field of a line that has no escaped quotes. */
static const char *next_field(char **rest) {
    bool quoted = **rest == '"';
    *rest += quoted;
    const char *field = strsep(rest, quoted ? "\"" : ",\r\n");
    *rest += quoted;
    return field;
}

static void the_sample_edge_cases_hold(void **state) {
    (void)state;
    need_shared_data();
    FILE *file = fopen(SHARED_DATA "/t1/expressions.csv", "r");
    REQUIRE(file, "cannot open expressions.csv");
    char line[256];
    size_t rows = 0;
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        const char *text = next_field(&rest), *type = next_field(&rest);
        if (rows++ == 0) continue;
        if (strcmp(type, "error") == 0)
            refuses(text, "division by zero");
        else
            gives(text, next_field(&rest));
    }
    fclose(file);
    assert_true(rows > 30);
}

static void answers_are_pythons(void **state) {
    (void)state;
    static const example examples[] = {
        {"1 // 0.1", "9.0"},
        {"-6.0 % 3", "0.0"},
        {"2 ** 53 + 1 == 2.0 ** 53", "False"},
        {"(-2) ** 63", "-9223372036854775808"},
        {"(-2) ** 63 % -1", "0"},
        {"-1 << 63 >> 100", "-1"},
        {"True & True", "True"},
        {"1 | 2 ^ 7 & ~1 << 1", "7"},
        {"0x1e+1 + 0b11 + 0o7 + 1_000 + .5e1", "1046.0"},
        {"(1 < 2) < 2 < 3 != 4", "True"},
        {"not 2 in (1,) and 'ow' in \"row\" and 3 not in {1, 2}", "True"},
        {"(1, 2) in [(2, 1), (1, 2.0)] and (1, 2) != [1, 2] and [1, 2] < [1, 2, 0]", "True"},
        {"999999999 in range(0, 10 ** 9, 3) and -4 in range(0, -5, -2)", "True"},
        {"any(6 % d == 0 for d in (4, 3, 0)) and not all(6 % d for d in (3, 0))", "True"},
        {"[round(2.5), round(-3.5), round(2.675, 2), round(1250, -2)]", "[2, -4, 2.67, 1200]"},
        {"[int(-2.7), int('12'), float(3), bool(''), abs(-2.5)]", "[-2, 12, 3.0, False, 2.5]"},
        {"[math.ceil(2.1), floor(-2.1), sqrt(16), log2(8), exp(0)]", "[3, -3, 4.0, 3.0, 1.0]"},
        {"[pow(2, 3), math.pow(2, 3), math.gcd(12, -18), cos(math.pi)]", "[8, 8.0, 6, -1.0]"},
        {"[min(2, 1.0, 1), sum(range(5)), len('né'), math.prod([2, 3])]", "[1.0, 10, 2, 6]"},
        {"[a * b for a in range(1, 4) if a != 2 for b in range(a)]", "[0, 0, 3, 6]"},
        {"[x + y for x, y in [(1, 2), (3, 4)]]", "[3, 7]"},
        {"[sum(i for i in range(i)) for i in range(2, 5)]", "[1, 3, 6]"},
        {"['float' + str(n) for n in (2, 4)]", "[float2, float4]"},
        {"sorted({3, 1, 2, 3}) + list(reversed(range(2))) + [7] * 2", "[1, 2, 3, 1, 0, 7, 7]"},
        {"list(range(9)[-2:1:-3]) + [1, 2, 3][:2] + [[5, 6][-1]]", "[7, 4, 1, 2, 6]"},
        {" 1, 2,\n 3, # sizes", "[1, 2, 3]"},
    };
    for (size_t i = 0; i < TFK_COUNT(examples); i++) gives(examples[i].text, examples[i].expected);
}

static void bad_input_is_explained(void **state) {
    (void)state;
    static const example examples[] = {
        {"", "column 1: expected a value, but it ends"},
        {"(1 + 2", "column 7: expected ')'"},
        {"1 2", "column 3: expected an operator, not '2'"},
        {"1 && 2", "write 'and'"},
        {"1 = 2", "write '=='"},
        {"1 ≤ 2", "not '≤'"},
        {"'open", "never closed"},
        {"1.5f", "malformed number"},
        {"010", "cannot start with 0"},
        {"open('file')", "unknown function 'open'"},
        {"(1).real", "attributes"},
        {"abs(1, 2)", "does not take 2 arguments"},
        {"[1 for 2 in [3]]", "names after 'for'"},
        {"1 < 'a'", "no order"},
        {"sqrt(-1)", "domain"},
        {"(1, 2)[2]", "out of range"},
        {"(1, 2)", "one value is needed"},
        {"[[1], [2]]", "not lists"},
        {"[1][0]", "a list is needed"},
    };
    for (size_t i = 0; i < TFK_COUNT(examples); i++)
        refuses(examples[i].text, examples[i].expected);
}

static void integers_never_wrap(void **state) {
    (void)state;
    static const char *const texts[] = {
        "2 ** 63",        "9 ** 9 ** 9",        "2 ** 62 + 2 ** 62",   "2 ** 32 * 2 ** 31",
        "1 << 63",        "-((-2) ** 63)",      "(-2) ** 63 // -1",    "abs((-2) ** 63)",
        "int(2.0 ** 63)", "sum([2 ** 62] * 2)", "9223372036854775808",
    };
    for (size_t i = 0; i < TFK_COUNT(texts); i++) refuses(texts[i], "exceeds 64 bits");
}

static void refuses_repeated(const char *piece, size_t times, const char *words) {
    tfk_text text = {0};
    for (size_t i = 0; i < times; i++) tfk_text_add(&text, piece);
    tfk_text_add(&text, "1");
    refuses(text.data, words);
    tfk_text_clear(&text);
}

static void limits_are_named(void **state) {
    (void)state;
    refuses_repeated("(", 100000, "nested more than 200");
    refuses_repeated("-", 100000, "nested more than 200");
    refuses_repeated("1+", 100000, "2000 operations in a row");
    refuses_repeated("1,", 600000, "longer than");
    refuses("[0] * 10 ** 18", "more than 1048576 items");
    refuses("[i for i in range(10 ** 9)]", "more than 1048576 items");
    refuses("sum(range(10 ** 9))", "50 million steps");
    refuses("[0 for a in range(10 ** 6) for b in range(10 ** 6) if 0 and a + b + a + b + a + b]",
            "50 million steps");
}

static void names_are_bound_in_order(void **state) {
    (void)state;
    tfk_expr *expr;
    OK(tfk_expr_compile("n * max(i + n for i in sizes) + sizes[0]", &expr, &err));
    assert_int_equal(tfk_expr_name_count(expr), 2);
    assert_string_equal(tfk_expr_name(expr, 0), "n");
    assert_string_equal(tfk_expr_name(expr, 1), "sizes");
    tfk_value sizes[] = {tfk_int(3), tfk_int(8)}, result;
    tfk_binding bindings[] = {{.value = tfk_int(2)}, {.items = sizes, .count = 2}};
    OK(tfk_expr_evaluate(expr, bindings, &result, &err));
    assert_int_equal(result.as.integer, 23);
    tfk_expr_destroy(expr);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_edge_cases_hold), cmocka_unit_test(answers_are_pythons),
        cmocka_unit_test(bad_input_is_explained),     cmocka_unit_test(integers_never_wrap),
        cmocka_unit_test(limits_are_named),           cmocka_unit_test(names_are_bound_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
