/* Counts, lists and samples a problem's configurations for callers outside the library. */
#include <stdlib.h>

#include "base/table.h"
#include "problem/builder.h"
#include "problem/constrain.h"

/* A sample remembers what it drew, at some 50 bytes each. */
enum { MAX_SAMPLE = 50000000 };

struct tfk_listing {
    const tfk_problem *problem;
    tfk_space *space;
    char *valid, *cartesian;
    tfk_rank given, wanted;
    bool samples;
    tfk_random random;
    tfk_table drawn;
    tfk_value values[TFK_MAX_PARAMETERS];
};

/* A whole number of any size that a problem can reach, nine decimal digits at a time. */
typedef struct decimal {
    uint32_t groups[2 * TFK_MAX_PARAMETERS];
    size_t count;
} decimal;

enum { GROUP = 1000000000 };

static void scale(decimal *number, tfk_rank factor) {
    tfk_rank carry = 0;
    for (size_t i = 0; i < number->count || carry; i++) {
        if (i == number->count) number->groups[number->count++] = 0;
        carry += factor * number->groups[i];
        number->groups[i] = (uint32_t)(carry % GROUP);
        carry /= GROUP;
    }
}

static char *spell(const decimal *number) {
    tfk_text text = {0};
    for (size_t i = number->count; i-- > 0;)
        tfk_text_printf(&text, "%0*u", text.size ? 9 : 1, number->groups[i]);
    return tfk_text_take(&text);
}

tfk_status tfk_listing_create(const tfk_problem *problem, tfk_listing **out, tfk_error *err) {
    TFK_NEED(problem);
    TFK_NEED(out);
    tfk_listing *listing = calloc(1, sizeof *listing);
    if (!listing) return tfk_no_memory(err);
    listing->problem = problem;
    tfk_size size = tfk_problem_first_size(problem);
    tfk_status status = tfk_problem_space(problem, &size, NULL, &listing->space, err);
    if (!status) {
        decimal valid = {{1}, 1}, cartesian = valid;
        listing->wanted = tfk_space_count(listing->space);
        scale(&valid, listing->wanted);
        for (size_t i = 0; i < problem->parameter_count; i++)
            scale(&cartesian, problem->parameters[i].values.count);
        listing->valid = spell(&valid);
        listing->cartesian = spell(&cartesian);
        if (!listing->valid || !listing->cartesian) status = tfk_no_memory(err);
    }
    if (status) {
        tfk_listing_destroy(listing);
        return status;
    }
    *out = listing;
    return TFK_OK;
}

void tfk_listing_destroy(tfk_listing *listing) {
    if (!listing) return;
    tfk_space_destroy(listing->space);
    tfk_table_clear(&listing->drawn);
    free(listing->valid);
    free(listing->cartesian);
    free(listing);
}

const char *tfk_listing_valid(const tfk_listing *listing) {
    return listing ? listing->valid : NULL;
}

const char *tfk_listing_cartesian(const tfk_listing *listing) {
    return listing ? listing->cartesian : NULL;
}

const char *tfk_listing_name(const tfk_listing *listing, size_t index) {
    if (!listing || index >= listing->problem->parameter_count) return NULL;
    return listing->problem->parameters[index].name;
}

tfk_status tfk_listing_sample(tfk_listing *listing, uint64_t count, uint64_t seed, tfk_error *err) {
    TFK_NEED(listing);
    tfk_rank all = tfk_space_count(listing->space);
    if (count < all && count > MAX_SAMPLE)
        return tfk_fail(err, TFK_INVALID, "a sample may have at most %d configurations",
                        MAX_SAMPLE);
    tfk_table_clear(&listing->drawn);
    listing->samples = count < all;
    listing->wanted = count < all ? count : all;
    listing->given = 0;
    listing->random = tfk_random_seeded(seed);
    return TFK_OK;
}

static bool draw(tfk_listing *listing, tfk_index *point) {
    tfk_hash key;
    do {
        tfk_space_sample(listing->space, &listing->random, point);
        key = tfk_space_hash(listing->space, point);
    } while (tfk_table_find(&listing->drawn, key, NULL));
    return tfk_table_put(&listing->drawn, key, 0);
}

tfk_status tfk_listing_next(tfk_listing *listing, const tfk_value **values, tfk_error *err) {
    TFK_NEED(listing);
    TFK_NEED(values);
    if (listing->given == listing->wanted) {
        *values = NULL;
        return TFK_OK;
    }
    tfk_index point[TFK_MAX_PARAMETERS];
    if (!listing->samples) {
        tfk_space_point_at(listing->space, listing->given, point);
    } else if (!draw(listing, point)) {
        return tfk_no_memory(err);
    }
    listing->given++;
    tfk_problem_values(listing->problem, point, listing->values);
    *values = listing->values;
    return TFK_OK;
}
