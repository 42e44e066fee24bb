/* The new points that a model has its eye on. Their predictions are kept up to date a row at a
 * time, and a point that is offered takes the place of a less promising one. */
#ifndef TFK_SEARCH_MODEL_POOL_H
#define TFK_SEARCH_MODEL_POOL_H

#include "search/model/encoder.h"
#include "search/model/surrogate.h"

typedef struct tfk_pool tfk_pool;

/* What turns the process's predictions into forecasts. */
typedef struct tfk_outlook {
    float level;     /* merit = level + hunch + prediction */
    float incumbent; /* the merit that a gain is measured from */
} tfk_outlook;

/* NULL if memory ran out. The arguments must outlive the pool. */
tfk_pool *tfk_pool_create(const tfk_search_context *context, tfk_encoder *encoder,
                          const tfk_gp *gp);
void tfk_pool_destroy(tfk_pool *pool);
size_t tfk_pool_capacity(const tfk_pool *pool);

/* Call after the process changed, before offering. `rebuilt`: its rows were not only added to. */
void tfk_pool_update(tfk_pool *pool, tfk_outlook outlook, bool rebuilt);
/* Takes a valid point, and ignores it if it is claimed or present. */
void tfk_pool_offer(tfk_pool *pool, const tfk_index *point);
/* The point with the largest gain, or NULL if the pool is empty. */
const tfk_index *tfk_pool_leader(const tfk_pool *pool);
/* Valid until the next call. */
const tfk_forecast *tfk_pool_forecasts(tfk_pool *pool, size_t *count);

#endif
