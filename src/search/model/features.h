/* A point as numbers for a model. They follow from the parameters' values alone, never from names.
 */
#ifndef TFK_SEARCH_MODEL_FEATURES_H
#define TFK_SEARCH_MODEL_FEATURES_H

#include "space/space.h"

enum { TFK_MAX_FEATURES = 160 };

typedef enum tfk_feature_kind {
    TFK_FEATURE_IDENTITY,  /* the value's index: only equal or not */
    TFK_FEATURE_SCALE,     /* how large, from 0 to 1, on a logarithmic scale where there is one */
    TFK_FEATURE_ROUND,     /* 1 for a power of two */
    TFK_FEATURE_ALIGNMENT, /* how often 2 divides it, from 0 to 1 */
    TFK_FEATURE_PRODUCT,   /* the scale of two sizes multiplied, such as threads in a block */
} tfk_feature_kind;

typedef struct tfk_feature {
    tfk_feature_kind kind;
    size_t parameter, value_count;
    float *table; /* by the parameter's value index */
    size_t other; /* a product adds a second parameter's table */
    float *other_table;
    float weight; /* how much it usually matters, as a weight of a tfk_gp */
    float favour; /* its part in tfk_features_roundness() */
} tfk_feature;

typedef struct tfk_features {
    size_t count;
    tfk_feature items[TFK_MAX_FEATURES];
} tfk_features;

/* With very many parameters, the less telling kinds of feature are left out first. Clear `out`
 * also on failure. */
tfk_status tfk_features_init(tfk_features *out, const tfk_space *space, tfk_error *err);
void tfk_features_clear(tfk_features *features);
/* Writes `count` numbers. */
void tfk_features_encode(const tfk_features *features, const tfk_index *point, float *out);
/* 0, less up to 1 for each size of the point that could be a power of two and is not. Hardware
 * favours those, so this is a guess at its speed before anything is measured. */
float tfk_features_roundness(const tfk_features *features, const tfk_index *point);

#endif
