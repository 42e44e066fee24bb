#include "search/counters/trees.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"
#include "base/stats.h"

enum { ROUNDS = 48, DEPTH = 6, MAX_BINS = 64, MAX_STORED_DEPTH = 32, LEAF = -1 };
static const double learning_rate = 0.25;
/* Counters that differ by less than this, on a logarithmic scale, do not change a decision. */
static const double resolution = 1e-3;

/* Trees lie one after the other, each in preorder: a split is followed by its lower branch, then by
 * its upper one. */
typedef struct tfk_trees_node {
    double value; /* a split's threshold, or a leaf's prediction */
    int32_t feature;
    uint32_t end; /* where what follows this subtree starts */
} node;

double tfk_trees_predict(const tfk_trees *trees, const double *features) {
    const node *nodes = trees->nodes;
    double sum = 0;
    for (size_t root = 0; root < trees->count; root = nodes[root].end) {
        size_t at = root;
        while (nodes[at].feature != LEAF)
            at = features[nodes[at].feature] <= nodes[at].value ? at + 1 : nodes[at + 1].end;
        sum += nodes[at].value;
    }
    return sum;
}

void tfk_trees_clear(tfk_trees *trees) {
    free(trees->nodes);
    *trees = (tfk_trees){0};
}

static bool add_node(tfk_trees *trees, int32_t feature, double value) {
    if (!TFK_RESERVE(trees->nodes, trees->capacity, trees->count + 1)) return false;
    trees->nodes[trees->count] = (node){value, feature, (uint32_t)trees->count + 1};
    trees->count++;
    return true;
}

/* A feature's values in ascending order; with very many, the top of each quantile. */
typedef struct bins {
    double top[MAX_BINS];
    size_t count;
} bins;

typedef struct fit {
    size_t width, count;
    bins *bins;        /* per feature */
    uint8_t *codes;    /* per row and feature: its bin */
    double *residuals; /* per row */
    uint32_t *order;   /* the rows, those of one node together */
    tfk_random random;
    tfk_trees trees;
} fit;

static void choose_bins(double *values, size_t count, bins *out) {
    tfk_sort(values, count);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[distinct - 1]) values[distinct++] = values[i];
    out->count = distinct < MAX_BINS ? distinct : MAX_BINS;
    for (size_t b = 0; b < out->count; b++)
        out->top[b] = values[(b + 1) * distinct / out->count - 1];
}

/* On entry `order` holds the caller's number of each row. */
static void encode_rows(fit *self, const double *features, const double *targets) {
    double *column = self->residuals;
    for (size_t f = 0; f < self->width; f++) {
        for (size_t r = 0; r < self->count; r++)
            column[r] = features[self->order[r] * self->width + f];
        choose_bins(column, self->count, &self->bins[f]);
        for (size_t r = 0; r < self->count; r++) {
            uint8_t bin = 0;
            while (self->bins[f].top[bin] < features[self->order[r] * self->width + f]) bin++;
            self->codes[r * self->width + f] = bin;
        }
    }
    for (size_t r = 0; r < self->count; r++) {
        self->residuals[r] = targets[self->order[r]];
        self->order[r] = (uint32_t)r;
    }
}

typedef struct split {
    double gain, threshold;
    size_t feature, bin;
} split;

static void try_feature(fit *self, const uint32_t *rows, size_t count, double total, size_t feature,
                        split *best) {
    const bins *its = &self->bins[feature];
    double sums[MAX_BINS], counts[MAX_BINS];
    for (size_t b = 0; b < its->count; b++) sums[b] = counts[b] = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t bin = self->codes[rows[i] * self->width + feature];
        sums[bin] += self->residuals[rows[i]];
        counts[bin]++;
    }
    /* With few rows many features part them equally well. A random handicap spreads the effect over
     * all of those, instead of crediting it to the first. */
    double handicap = 1 - 0.3 * tfk_random_unit(&self->random);
    double sum = 0, below = 0, all = (double)count;
    for (size_t b = 0, last = 0; b < its->count; b++) {
        if (counts[b] == 0) continue;
        if (below > 0) {
            double difference = sum / below - (total - sum) / (all - below);
            double gain = handicap * difference * difference * below * (all - below) / all;
            if (gain > best->gain && fabs(difference) > resolution)
                *best = (split){gain, its->top[last] / 2 + its->top[last + 1] / 2, feature, last};
        }
        sum += sums[b];
        below += counts[b];
        last = b;
    }
}

static size_t partition(const fit *self, uint32_t *rows, size_t count, split by) {
    size_t lower = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        if (self->codes[row * self->width + by.feature] > by.bin) continue;
        rows[i] = rows[lower];
        rows[lower++] = row;
    }
    return lower;
}

static bool grow(fit *self, uint32_t *rows, size_t count, int depth, double rate) {
    double total = 0;
    for (size_t i = 0; i < count; i++) total += self->residuals[rows[i]];
    split best = {0};
    for (size_t f = 0; depth > 0 && count > 1 && f < self->width; f++)
        if (self->bins[f].count > 1) try_feature(self, rows, count, total, f, &best);
    if (best.gain == 0) {
        /* Rounded, to keep the file short. Later trees make up for it. */
        double step = round(rate * total / (double)count * 1e5) / 1e5;
        for (size_t i = 0; i < count; i++) self->residuals[rows[i]] -= step;
        return add_node(&self->trees, LEAF, step);
    }
    size_t at = self->trees.count, lower = partition(self, rows, count, best);
    if (!add_node(&self->trees, (int32_t)best.feature, best.threshold) ||
        !grow(self, rows, lower, depth - 1, rate) ||
        !grow(self, rows + lower, count - lower, depth - 1, rate))
        return false;
    self->trees.nodes[at].end = (uint32_t)self->trees.count;
    return true;
}

static bool boost(fit *self) {
    if (!grow(self, self->order, self->count, 0, 1)) return false;
    for (int round = 0; round < ROUNDS; round++) {
        size_t before = self->trees.count;
        /* Shallow trees first: what single parameters explain generalises best. */
        int depth = 2 + round / 4 < DEPTH ? 2 + round / 4 : DEPTH;
        if (!grow(self, self->order, self->count, depth, learning_rate)) return false;
        if (self->trees.count == before + 1) break;
    }
    return true;
}

tfk_status tfk_trees_fit(const double *features, size_t width, const double *targets, size_t count,
                         tfk_trees *out, tfk_error *err) {
    fit self = {
        .width = width,
        .bins = calloc(width + 1, sizeof *self.bins),
        .codes = calloc(count + 1, width + 1),
        .residuals = calloc(count + 1, sizeof *self.residuals),
        .order = calloc(count + 1, sizeof *self.order),
        .random = tfk_random_seeded(0),
    };
    bool fitted = self.bins && self.codes && self.residuals && self.order;
    for (size_t r = 0; fitted && r < count; r++)
        if (!isnan(targets[r])) self.order[self.count++] = (uint32_t)r;
    if (fitted && self.count > 0) {
        encode_rows(&self, features, targets);
        fitted = boost(&self);
    }
    free(self.bins);
    free(self.codes);
    free(self.residuals);
    free(self.order);
    if (!fitted) {
        tfk_trees_clear(&self.trees);
        return tfk_no_memory(err);
    }
    *out = self.trees;
    return TFK_OK;
}

static json_t *subtree_to_json(const node *nodes, size_t at) {
    if (nodes[at].feature == LEAF) return json_real(nodes[at].value);
    json_t *branch = json_pack("[if]", (int)nodes[at].feature, nodes[at].value);
    tfk_json_append(&branch, subtree_to_json(nodes, at + 1));
    tfk_json_append(&branch, subtree_to_json(nodes, nodes[at + 1].end));
    return branch;
}

json_t *tfk_trees_to_json(const tfk_trees *trees) {
    json_t *list = json_array();
    for (size_t root = 0; root < trees->count; root = trees->nodes[root].end)
        tfk_json_append(&list, subtree_to_json(trees->nodes, root));
    return list;
}

static tfk_status read_subtree(const json_t *json, size_t width, int depth, tfk_trees *trees,
                               tfk_error *err) {
    if (json_is_number(json))
        return add_node(trees, LEAF, json_number_value(json)) ? TFK_OK : tfk_no_memory(err);
    const json_t *feature = json_array_get(json, 0), *threshold = json_array_get(json, 1);
    if (json_array_size(json) != 4 || !json_is_integer(feature) || !json_is_number(threshold) ||
        (uint64_t)json_integer_value(feature) >= width || depth == MAX_STORED_DEPTH)
        return tfk_fail(err, TFK_INVALID, "a tree is malformed");
    size_t at = trees->count;
    if (!add_node(trees, (int32_t)json_integer_value(feature), json_number_value(threshold)))
        return tfk_no_memory(err);
    TFK_TRY(read_subtree(json_array_get(json, 2), width, depth + 1, trees, err));
    TFK_TRY(read_subtree(json_array_get(json, 3), width, depth + 1, trees, err));
    trees->nodes[at].end = (uint32_t)trees->count;
    return TFK_OK;
}

tfk_status tfk_trees_from_json(const json_t *json, size_t width, tfk_trees *out, tfk_error *err) {
    if (json_array_size(json) == 0) return tfk_fail(err, TFK_INVALID, "the trees are missing");
    tfk_trees trees = {0};
    tfk_status status = TFK_OK;
    for (size_t i = 0; status == TFK_OK && i < json_array_size(json); i++)
        status = read_subtree(json_array_get(json, i), width, 0, &trees, err);
    if (status == TFK_OK) {
        *out = trees;
    } else {
        tfk_trees_clear(&trees);
    }
    return status;
}
