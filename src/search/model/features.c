#include "search/model/features.h"

#include <stdlib.h>

#include "base/value.h"

enum { FEW_PARAMETERS = 7, MANY_PARAMETERS = 24 };

/* What a parameter's list of values looks like. */
typedef struct shape {
    size_t count, round;
    bool numeric, whole; /* `whole`: no fraction and nothing negative */
    double low, high, least_positive;
} shape;

static double number_at(const tfk_space *space, size_t parameter, size_t index) {
    return tfk_value_number(tfk_space_value(space, parameter, index));
}

/* Zero, which mostly means "off", is as natural a choice as a power of two. */
static bool is_round(double whole) {
    int exponent;
    return whole == 0 || frexp(whole, &exponent) == 0.5;
}

static shape shape_of(const tfk_space *space, size_t parameter) {
    shape list = {
        tfk_space_value_count(space, parameter), 0, true, true, INFINITY, -INFINITY, INFINITY};
    for (size_t i = 0; i < list.count; i++) {
        double number = number_at(space, parameter, i);
        list.numeric &= fabs(number) < 1e100;
        list.whole &= number >= 0 && number < 0x1p63 && number == floor(number);
        list.round += is_round(number);
        list.low = fmin(list.low, number);
        list.high = fmax(list.high, number);
        if (number > 0) list.least_positive = fmin(list.least_positive, number);
    }
    list.numeric &= list.high > list.low;
    return list;
}

static double magnitude(const shape *list, double number) {
    if (list->low < 0) return number;
    return number > 0 ? log(number) : log(list->least_positive) - M_LN2;
}

static double span(const shape *list) {
    return fmax(magnitude(list, list->high) - magnitude(list, list->low), 1e-30);
}

static bool is_size(const shape *list) {
    return list->numeric && list->whole && list->count > 2;
}

static bool applies(tfk_feature_kind kind, const shape *list) {
    switch (kind) {
    case TFK_FEATURE_IDENTITY: return list->count > 1;
    case TFK_FEATURE_SCALE: return list->numeric && list->count > 2;
    case TFK_FEATURE_ROUND: return is_size(list) && list->round > 0 && list->round < list->count;
    case TFK_FEATURE_ALIGNMENT:
        return is_size(list) && list->round < list->count && list->count > 4;
    default: return is_size(list) && list->low > 0;
    }
}

static double feature_value(tfk_feature_kind kind, const shape *list, size_t index, double number) {
    switch (kind) {
    case TFK_FEATURE_IDENTITY: return (double)index;
    case TFK_FEATURE_ROUND: return is_round(number);
    case TFK_FEATURE_ALIGNMENT:
        return number > 0 ? __builtin_ctzll((uint64_t)number) / fmax(log2(list->high), 1) : 0;
    default: return (magnitude(list, number) - magnitude(list, list->low)) / span(list);
    }
}

static float *tabulate(const tfk_space *space, size_t parameter, const shape *list,
                       tfk_feature_kind kind, double factor) {
    float *table = malloc(list->count * sizeof *table);
    for (size_t i = 0; table && i < list->count; i++) {
        table[i] = (float)(factor * feature_value(kind, list, i, number_at(space, parameter, i)));
    }
    return table;
}

/* Small, so that the model starts out nearly additive and one result says much about the next. */
static float usual_weight(tfk_feature_kind kind, const shape *list) {
    switch (kind) {
    case TFK_FEATURE_IDENTITY: return applies(TFK_FEATURE_SCALE, list) ? 0.015F : 0.06F;
    case TFK_FEATURE_SCALE: return 0.2F;
    case TFK_FEATURE_ROUND: return 0.03F;
    default: return 0.055F;
    }
}

static bool add_singles(tfk_features *features, const tfk_space *space, const shape *lists,
                        tfk_feature_kind kind) {
    for (size_t p = 0; p < tfk_space_parameter_count(space); p++) {
        if (!applies(kind, &lists[p]) || features->count == TFK_MAX_FEATURES) continue;
        float *table = tabulate(space, p, &lists[p], kind, 1);
        if (!table) return false;
        features->items[features->count++] = (tfk_feature){
            .kind = kind,
            .parameter = p,
            .value_count = lists[p].count,
            .table = table,
            .weight = usual_weight(kind, &lists[p]),
            .favour = lists[p].high >= 32 ? 1 : 0.7F, /* warps and cache lines matter most */
        };
    }
    return true;
}

/* Sizes that belong together are mostly declared together, so only close ones are multiplied. */
static bool add_products(tfk_features *features, const tfk_space *space, const shape *lists) {
    const tfk_feature_kind kind = TFK_FEATURE_PRODUCT;
    size_t sizes[TFK_MAX_PARAMETERS], count = 0;
    for (size_t p = 0; p < tfk_space_parameter_count(space); p++) {
        if (applies(kind, &lists[p])) sizes[count++] = p;
    }
    for (size_t apart = 1; apart <= 2; apart++) {
        for (size_t i = 0; i + apart < count && features->count < TFK_MAX_FEATURES; i++) {
            size_t a = sizes[i], b = sizes[i + apart];
            double share = span(&lists[a]) / (span(&lists[a]) + span(&lists[b]));
            tfk_feature *product = &features->items[features->count++];
            *product = (tfk_feature){
                .kind = kind,
                .parameter = a,
                .table = tabulate(space, a, &lists[a], kind, share),
                .other = b,
                .other_table = tabulate(space, b, &lists[b], kind, 1 - share),
                .weight = usual_weight(kind, &lists[a]),
            };
            if (!product->table || !product->other_table) return false;
        }
    }
    return true;
}

tfk_status tfk_features_init(tfk_features *out, const tfk_space *space, tfk_error *err) {
    shape lists[TFK_MAX_PARAMETERS] = {0};
    size_t varying = 0;
    for (size_t p = 0; p < tfk_space_parameter_count(space); p++) {
        lists[p] = shape_of(space, p);
        varying += lists[p].count > 1;
    }
    out->count = 0;
    for (tfk_feature_kind kind = 0; kind < TFK_FEATURE_PRODUCT; kind++) {
        if (!add_singles(out, space, lists, kind)) return tfk_no_memory(err);
    }
    if (!add_products(out, space, lists)) return tfk_no_memory(err);
    /* Distances neither vanish with a few parameters nor grow without bound with very many. */
    float scale = varying < FEW_PARAMETERS ? FEW_PARAMETERS / fmaxf((float)varying, 4)
                                           : fminf(1, MANY_PARAMETERS / (float)varying);
    for (size_t f = 0; f < out->count; f++) out->items[f].weight *= scale;
    return TFK_OK;
}

void tfk_features_clear(tfk_features *features) {
    for (size_t f = 0; f < features->count; f++) {
        free(features->items[f].table);
        free(features->items[f].other_table);
    }
    features->count = 0;
}

void tfk_features_encode(const tfk_features *features, const tfk_index *point, float *out) {
    for (size_t f = 0; f < features->count; f++) {
        const tfk_feature *feature = &features->items[f];
        out[f] = feature->table[point[feature->parameter]];
        if (feature->other_table) out[f] += feature->other_table[point[feature->other]];
    }
}

float tfk_features_roundness(const tfk_features *features, const tfk_index *point) {
    float roundness = 0;
    for (size_t f = 0; f < features->count; f++) {
        const tfk_feature *feature = &features->items[f];
        if (feature->kind != TFK_FEATURE_ROUND) continue;
        roundness += feature->favour * (feature->table[point[feature->parameter]] - 1);
    }
    return roundness;
}
