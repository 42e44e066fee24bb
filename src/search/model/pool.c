#include "search/model/pool.h"

#include <stdlib.h>

enum { LANES = TFK_GP_LANES, MAX_BLOCKS = 24, MAX_SLOTS = MAX_BLOCKS * LANES, INDEX_SIZE = 16384 };

/* A model of points that it chose itself is too sure of the others. */
#define DOUBT 1.25F

#define VACANT (-1.0F) /* as a gain, below all others */

typedef struct slot {
    tfk_hash key;
    float hunch;
    tfk_forecast forecast;
} slot;

struct tfk_pool {
    const tfk_search_context *context;
    tfk_encoder *encoder;
    const tfk_gp *gp;
    tfk_outlook outlook;
    size_t block_count, next_block;
    tfk_gp_block *blocks;
    tfk_index *points;
    slot slots[MAX_SLOTS];
    /* The slot that last took a key with these low bits. A collision only lets a point in twice. */
    uint16_t index[INDEX_SIZE];
    /* Offers wait here until they fill a block. */
    tfk_point offers[LANES];
    tfk_hash offer_keys[LANES];
    size_t offer_count;
    tfk_gp_block trial_block;
    tfk_forecast forecasts[MAX_SLOTS];
};

tfk_pool *tfk_pool_create(const tfk_search_context *context, tfk_encoder *encoder,
                          const tfk_gp *gp) {
    tfk_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pool->context = context;
    pool->encoder = encoder;
    pool->gp = gp;
    tfk_rank needed = tfk_space_count(context->space) / LANES + 1;
    pool->block_count = needed < MAX_BLOCKS ? (size_t)needed : MAX_BLOCKS;
    pool->blocks = calloc(pool->block_count, sizeof *pool->blocks);
    pool->points = malloc(tfk_pool_capacity(pool) * tfk_point_size(context->space) + 1);
    if (!pool->blocks || !pool->points) {
        tfk_pool_destroy(pool);
        return NULL;
    }
    for (size_t s = 0; s < tfk_pool_capacity(pool); s++) pool->slots[s].forecast.gain = VACANT;
    return pool;
}

void tfk_pool_destroy(tfk_pool *pool) {
    if (!pool) return;
    free(pool->blocks);
    free(pool->points);
    free(pool);
}

size_t tfk_pool_capacity(const tfk_pool *pool) {
    return pool->block_count * LANES;
}

/* The mean of max(x + z, 0) for a standard normal x. Far below zero a slower decline stands in,
 * which keeps the order of hopeless points where the true value would underflow. */
static float expected_excess(float z) {
    if (z < -4) return 7.145e-6F * 256 / (z * z * z * z);
    return z * 0.5F * erfcf(-z * (float)M_SQRT1_2) + 0.39894228F * expf(-z * z / 2);
}

static void appraise(const tfk_pool *pool, const tfk_gp_block *block, size_t lane, slot *out) {
    tfk_forecast *forecast = &out->forecast;
    /* Equal results so far are no proof that all are equal. */
    float amplitude = fmaxf(pool->gp->amplitude, 1e-3F) * DOUBT;
    forecast->mean = pool->outlook.level + out->hunch + block->mean[lane];

    forecast->deviation = amplitude * sqrtf(fmaxf(block->variance[lane], 1e-6F));
    float z = (forecast->mean - pool->outlook.incumbent) / forecast->deviation;
    forecast->gain = fmaxf(forecast->deviation * expected_excess(z), 0);
}

void tfk_pool_update(tfk_pool *pool, tfk_outlook outlook, bool rebuilt) {
    pool->outlook = outlook;
    for (size_t b = 0; b < pool->block_count; b++) {
        if (rebuilt) pool->blocks[b].rows = 0;
        tfk_gp_predict(pool->gp, &pool->blocks[b]);
        for (size_t lane = 0; lane < LANES; lane++) {
            slot *held = &pool->slots[b * LANES + lane];
            if (held->forecast.gain == VACANT) continue;
            if (tfk_table_find(pool->context->claimed, held->key, NULL)) {
                held->forecast.gain = VACANT;
            } else {
                appraise(pool, &pool->blocks[b], lane, held);
            }
        }
    }
}

/* The weakest slot of the next block in turn. */
static size_t next_victim(tfk_pool *pool) {
    size_t first = pool->next_block * LANES, weakest = first;
    pool->next_block = (pool->next_block + 1) % pool->block_count;
    for (size_t s = first; s < first + LANES; s++) {
        if (pool->slots[s].forecast.gain < pool->slots[weakest].forecast.gain) weakest = s;
    }
    return weakest;
}

static void judge_offers(tfk_pool *pool) {
    if (pool->offer_count == 0) return;
    const tfk_space *space = pool->context->space;
    tfk_encoded encoded[LANES];
    tfk_encoder_encode(pool->encoder, pool->offers, pool->offer_count, encoded);
    for (size_t lane = 0; lane < pool->offer_count; lane++) {
        tfk_gp_block_set(pool->gp, &pool->trial_block, lane, encoded[lane].input);
    }
    tfk_gp_predict(pool->gp, &pool->trial_block);
    for (size_t lane = 0; lane < pool->offer_count; lane++) {
        slot fresh = {.key = pool->offer_keys[lane], .hunch = encoded[lane].hunch};
        appraise(pool, &pool->trial_block, lane, &fresh);
        size_t s = next_victim(pool);
        if (fresh.forecast.gain <= pool->slots[s].forecast.gain) continue;
        tfk_index *point = pool->points + s * tfk_space_parameter_count(space);
        tfk_point_copy(space, point, pool->offers[lane].at);
        fresh.forecast.point = point;
        pool->slots[s] = fresh;
        pool->index[fresh.key.low % INDEX_SIZE] = (uint16_t)s;
        tfk_gp_block_move(pool->gp, &pool->blocks[s / LANES], s % LANES, &pool->trial_block, lane);
    }
    pool->offer_count = 0;
}

void tfk_pool_offer(tfk_pool *pool, const tfk_index *point) {
    tfk_hash key = tfk_space_hash(pool->context->space, point);
    if (tfk_hash_equal(pool->slots[pool->index[key.low % INDEX_SIZE]].key, key)) return;
    if (tfk_table_find(pool->context->claimed, key, NULL)) return;
    for (size_t i = 0; i < pool->offer_count; i++) {
        if (tfk_hash_equal(pool->offer_keys[i], key)) return;
    }
    tfk_point_copy(pool->context->space, pool->offers[pool->offer_count].at, point);
    pool->offer_keys[pool->offer_count++] = key;
    if (pool->offer_count == LANES) judge_offers(pool);
}

const tfk_index *tfk_pool_leader(const tfk_pool *pool) {
    const tfk_forecast *leader = &pool->slots[0].forecast;
    for (size_t s = 1; s < tfk_pool_capacity(pool); s++) {
        if (pool->slots[s].forecast.gain > leader->gain) leader = &pool->slots[s].forecast;
    }
    return leader->gain == VACANT ? NULL : leader->point;
}

const tfk_forecast *tfk_pool_forecasts(tfk_pool *pool, size_t *count) {
    judge_offers(pool);
    *count = 0;
    for (size_t s = 0; s < tfk_pool_capacity(pool); s++) {
        const tfk_forecast *forecast = &pool->slots[s].forecast;
        if (forecast->gain != VACANT) pool->forecasts[(*count)++] = *forecast;
    }
    return pool->forecasts;
}
