#include "support.h"

#include "base/options.h"
#include "base/stats.h"
#include "base/table.h"
#include "base/value.h"

static void floats_are_written_as_python_does(void **state) {
    (void)state;
    const struct {
        double number;
        const char *text;
    } cases[] = {
        {2.45, "2.45"}, {100, "100.0"},  {1e16, "1e+16"},       {1e-4, "0.0001"},
        {-0.0, "-0.0"}, {1e-5, "1e-05"}, {1.5e300, "1.5e+300"}, {0.1 + 0.2, "0.30000000000000004"}};
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        char text[48];
        tfk_value_format(tfk_float(cases[i].number), text, sizeof text);
        assert_string_equal(text, cases[i].text);
    }
}

static void a_configuration_survives_its_text(void **state) {
    (void)state;
    tfk_config *config;
    OK(tfk_config_parse(" A = 1, B=2.5,C=true,D=fast,E='a,\\'b',F=\"7\"", &config, &err));
    char *text = tfk_config_text(config);
    assert_string_equal(text, "A=1,B=2.5,C=True,D=fast,E='a,\\'b',F='7'");
    tfk_free(text);
    tfk_config_destroy(config);
    FAILS(tfk_config_parse("A=1,B", &config, &err), TFK_INVALID, "'B' is not NAME=VALUE");
    FAILS(tfk_config_parse("\f=1", &config, &err), TFK_INVALID, "NAME=VALUE");
    FAILS(tfk_config_parse("A=1,A=2", &config, &err), TFK_INVALID, "twice");
    FAILS(tfk_config_parse("A='1", &config, &err), TFK_INVALID, "quotes");
}

static void durations_take_units(void **state) {
    (void)state;
    const tfk_option table[] = {{.name = "max_time", .kind = TFK_OPTION_DURATION}, {0}};
    double ms = 0;
    OK(tfk_option_set(table, &ms, "max-time", "1h30m", &err));
    assert_true(ms == 54e5);
    OK(tfk_option_set(table, &ms, "maxTime", "1.5", &err));
    FAILS(tfk_option_set(table, &ms, "max_time", "soon", &err), TFK_INVALID, "duration");
    FAILS(tfk_option_set(table, &ms, "max_tim", "1", &err), TFK_INVALID, "max_time");
    assert_true(ms == 1500);
}

static void words_are_grouped_but_not_expanded(void **state) {
    (void)state;
    tfk_strings words = {0};
    assert_true(tfk_strings_add_words(&words, " cc -DA='x y' \"$HOME\" a\\ b ''"));
    const char *expected[] = {"cc", "-DA=x y", "$HOME", "a b", ""};
    assert_int_equal(words.count, TFK_COUNT(expected));
    for (size_t i = 0; i < TFK_COUNT(expected); i++)
        assert_string_equal(words.items[i], expected[i]);
    assert_false(tfk_strings_add_words(&words, "'open"));
    tfk_strings_clear(&words);
}

static void a_table_keeps_its_entries_as_it_grows(void **state) {
    (void)state;
    tfk_table table = {0};
    for (size_t i = 0; i < 1000; i++) assert_true(tfk_table_put(&table, (tfk_hash){i, i % 7}, i));
    for (size_t i = 0, value = 0; i < 1000; i++) {
        assert_true(tfk_table_find(&table, (tfk_hash){i, i % 7}, &value));
        assert_int_equal(value, i);
    }
    assert_false(tfk_table_find(&table, (tfk_hash){1, 2}, NULL));
    tfk_table_clear(&table);
}

static void the_interval_of_twenty_samples_is_from_the_sixth_to_the_fifteenth(void **state) {
    (void)state;
    double samples[20], low, high;
    for (int i = 0; i < 20; i++) samples[i] = 20 - i;
    assert_true(tfk_median(samples, 20) == 10.5);
    tfk_median_interval(samples, 20, &low, &high);
    assert_true(low == 6 && high == 15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_written_as_python_does),
        cmocka_unit_test(a_configuration_survives_its_text),
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(words_are_grouped_but_not_expanded),
        cmocka_unit_test(a_table_keeps_its_entries_as_it_grows),
        cmocka_unit_test(the_interval_of_twenty_samples_is_from_the_sixth_to_the_fifteenth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
