#include <math.h>
#include <tunefork/online.h>

#include "base/value.h"
#include "online/choices.h"
#include "support.h"

static int set_up(void **state) {
    return tfk_choices_create((tfk_choices **)state, NULL);
}

static int tear_down(void **state) {
    tfk_choices_destroy(*state);
    return 0;
}

static void expect_at(const tfk_choices *choices, const double *fractions, size_t count,
                      const char *expected) {
    tfk_config *config = NULL;
    OK(tfk_choices_at(choices, fractions, count, &config, &err));
    char *text = tfk_config_text(config);
    assert_string_equal(text, expected);
    tfk_free(text);
    tfk_config_destroy(config);
}

#define EXPECT_AT(choices, expected, ...)                                                          \
    expect_at(choices, (double[]){__VA_ARGS__}, TFK_COUNT(((double[]){__VA_ARGS__})), expected)

static void expect_space(const tfk_choices *choices, uint64_t count, const char *defaults) {
    tfk_space *space = NULL;
    tfk_config *config = NULL;
    tfk_index start[TFK_MAX_PARAMETERS];
    OK(tfk_choices_build(choices, &space, start, &err));
    assert_int_equal((uint64_t)tfk_space_count(space), count);
    OK(tfk_space_config(space, start, &config, &err));
    char *text = tfk_config_text(config);
    assert_string_equal(text, defaults);
    tfk_free(text);
    tfk_config_destroy(config);
    tfk_space_destroy(space);
}

static void each_level_offers_what_follows_the_earlier_choices(void **state) {
    const char *names[] = {"method", "order"};
    tfk_value rows[] = {tfk_string("cg"),    tfk_int(1),  tfk_string("gmres"), tfk_int(30),
                        tfk_string("gmres"), tfk_int(10), tfk_string("gmres"), tfk_int(1)};
    OK(tfk_choices_add_nested(*state, names, 2, rows, 4, &err));
    expect_space(*state, 4, "method=cg,order=1");
    EXPECT_AT(*state, "method=cg,order=1", 0.49, 0.99);
    EXPECT_AT(*state, "method=gmres,order=30", 0.5, 0);
    EXPECT_AT(*state, "method=gmres,order=10", 0.5, 0.34);
    EXPECT_AT(*state, "method=gmres,order=1", 0.9, nextafter(1, 0));
    tfk_config *config = NULL;
    FAILS(tfk_choices_at(*state, (double[]){0, 1}, 2, &config, &err), TFK_INVALID, "[0, 1)");
    FAILS(tfk_choices_at(*state, (double[]){NAN, 0}, 2, &config, &err), TFK_INVALID, "'method'");
    FAILS(tfk_choices_at(*state, (double[]){0}, 1, &config, &err), TFK_INVALID, "2 parameters");
}

static int64_t team_limit(void *user, int64_t vector_length) {
    return *(int64_t *)user / vector_length;
}

static void teams_follow_their_limit_and_either_part_may_be_fixed(void **state) {
    (void)state;
    static const struct {
        int64_t team, vector;
        uint64_t count;
        const char *first, *last;
    } cases[] = {
        {0, 0, 5 + 4 + 3 + 2, "vector_length=1,team_size=24", "vector_length=8,team_size=1"},
        {6, 0, 3, "vector_length=1,team_size=6", "vector_length=4,team_size=6"},
        {0, 4, 3, "vector_length=4,team_size=6", "vector_length=4,team_size=1"},
    };
    int64_t threads = 24;
    for (size_t i = 0; i < TFK_COUNT(cases); i++) {
        tfk_choices *choices;
        OK(tfk_choices_create(&choices, &err));
        OK(tfk_choices_add_team(choices, cases[i].team, cases[i].vector, 8, team_limit, &threads,
                                &err));
        expect_space(choices, cases[i].count, cases[i].first);
        EXPECT_AT(choices, cases[i].last, 0.99, 0.99);
        tfk_choices_destroy(choices);
    }
    FAILS(tfk_choices_add_team(*state, 25, 0, 8, team_limit, &threads, &err), TFK_INVALID,
          "no team");
}

static void tiles_of_any_rank_stay_within_their_product(void **state) {
    OK(tfk_choices_add_tiles(*state, "t", 6, 1024, &err));
    expect_space(*state, 8008, "t_0=1,t_1=1,t_2=1,t_3=1,t_4=1,t_5=1");
    EXPECT_AT(*state, "t_0=32,t_1=1,t_2=32,t_3=1,t_4=1,t_5=1", 0.5, 0, 0.99, 0.99, 0.99, 0.99);
    FAILS(tfk_choices_add_tiles(*state, "u", 0, 8, &err), TFK_INVALID, "rank");
}

static void spaces_gain_axes_and_combine(void **state) {
    tfk_choices *tiles;
    OK(tfk_choices_create(&tiles, &err));
    OK(tfk_choices_add_tiles(tiles, "t", 2, 4, &err));
    OK(tfk_choices_add_occupancy(tiles, "occupancy", &err));
    OK(tfk_choices_constrain(tiles, "occupancy > 50", &err));
    OK(tfk_choices_add_list(*state, "option", "[1, 2, 3, 4, 5]", &err));
    OK(tfk_choices_combine(*state, tiles, &err));
    expect_space(*state, 5 * 6 * 10, "option=1,t_0=1,t_1=1,occupancy=100");
    EXPECT_AT(*state, "option=5,t_0=2,t_1=2,occupancy=55", 0.9, 0.5, 0.9, 0.5);
    tfk_config *config = NULL;
    OK(tfk_choices_at(*state, (double[]){0, 0, 0, 0}, 4, &config, &err));
    assert_true(tfk_config_int(config, "occupancy", 0) > 50);
    tfk_config_destroy(config);
    FAILS(tfk_choices_combine(*state, tiles, &err), TFK_INVALID, "'t_0' is declared twice");
    tfk_choices_destroy(tiles);
}

static void ranges_keep_their_ends_their_step_and_any_default(void **state) {
    OK(tfk_choices_add_range(*state, "w", tfk_float(0.8), tfk_float(1.2), tfk_float(0.01), &err));
    expect_space(*state, 41, "w=0.8");
    OK(tfk_choices_add_range(*state, "x", tfk_float(-1), tfk_int(1), tfk_int(0), &err));
    OK(tfk_choices_set_default(*state, "x", tfk_float(0.1), &err));
    expect_space(*state, 41 * 1026, "w=0.8,x=0.1");
    OK(tfk_choices_add_range(*state, "n", tfk_int(INT64_MIN), tfk_int(INT64_MAX), tfk_int(1),
                             &err));
    OK(tfk_choices_add_range(*state, "k", tfk_int(3), tfk_int(3000000001), tfk_int(3), &err));
    EXPECT_AT(*state, "w=1.2,x=1.0,n=9223372036854775807,k=3000000000", 0.9999, 0.9999, 0.9999,
              0.9999);
    EXPECT_AT(*state, "w=0.8,x=-1.0,n=-9223372036854775808,k=6", 0, 0, 0, 0.0015);
    FAILS(tfk_choices_set_default(*state, "x", tfk_int(2), &err), TFK_INVALID, "not among");
    FAILS(tfk_choices_add_range(*state, "y", tfk_int(2), tfk_int(1), tfk_int(1), &err), TFK_INVALID,
          "not a range");
    FAILS(tfk_choices_add_range(*state, "y", tfk_int(1), tfk_float(NAN), tfk_int(1), &err),
          TFK_INVALID, "not a range");
}

static void only_defaults_that_nobody_stated_yield_to_constraints(void **state) {
    OK(tfk_choices_add_list(*state, "a", "[1, 2, 3]", &err));
    OK(tfk_choices_add_list(*state, "b", "[1, 2, 3]", &err));
    OK(tfk_choices_constrain(*state, "a + b == 4", &err));
    OK(tfk_choices_set_default(*state, "a", tfk_int(2), &err));
    expect_space(*state, 3, "a=2,b=2");
    OK(tfk_choices_set_default(*state, "b", tfk_int(3), &err));
    tfk_space *space = NULL;
    tfk_index start[2];
    FAILS(tfk_choices_build(*state, &space, start, &err), TFK_INVALID, "defaults break");
}

static void faults_are_named_and_the_first_is_remembered(void **state) {
    FAILS(tfk_choices_add_list(*state, "a", "[fast, slow]", &err), TFK_INVALID, "in quotes");
    FAILS(tfk_choices_add_list(*state, "b", "[]", &err), TFK_INVALID, "'b' has no values");
    FAILS(tfk_choices_add(*state, "c", (tfk_value[]){tfk_float(NAN)}, 1, &err), TFK_INVALID,
          "finite");
    FAILS(tfk_choices_add(*state, NULL, NULL, 0, &err), TFK_INVALID, "name");
    FAILS(tfk_choices_add_occupancy(NULL, "o", &err), TFK_INVALID, "NULL");
    tfk_config *config = NULL;
    FAILS(tfk_choices_at(*state, NULL, 0, &config, &err), TFK_INVALID, "parameter 'a'");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_level_offers_what_follows_the_earlier_choices),
        TEST(teams_follow_their_limit_and_either_part_may_be_fixed),
        TEST(tiles_of_any_rank_stay_within_their_product),
        TEST(spaces_gain_axes_and_combine),
        TEST(ranges_keep_their_ends_their_step_and_any_default),
        TEST(only_defaults_that_nobody_stated_yield_to_constraints),
        TEST(faults_are_named_and_the_first_is_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
