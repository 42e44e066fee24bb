/* An earlier run as an opinion on every point of the present space: its own result where it has
 * one, and elsewhere what a model of its results predicts. */
#ifndef TFK_SEARCH_MODEL_PRIOR_H
#define TFK_SEARCH_MODEL_PRIOR_H

#include "search/model/features.h"
#include "search/model/gp.h"
#include "search/points.h"

typedef struct tfk_prior tfk_prior;

/* `*out` is NULL if the recording has nothing to offer: no correct trial that fits the space, or
 * results that do not depend on the parameters. The space and features must outlive the prior. */
tfk_status tfk_prior_create(const tfk_recording *recording, const tfk_space *space,
                            const tfk_features *features, tfk_prior **out, tfk_error *err);
/* The same from the times that a counter model implies for the space, or for a sample of it. */
tfk_status tfk_prior_from_model(const struct tfk_counter_model *model, const tfk_space *space,
                                const tfk_features *features, tfk_prior **out, tfk_error *err);
void tfk_prior_destroy(tfk_prior *prior);

/* The merits, from 0 to 1, of up to TFK_GP_LANES points. */
void tfk_prior_rate(tfk_prior *prior, const tfk_point *points, size_t count, float *merits);
/* Its correct points from the best down, which need not be valid here; NULL past the last. */
const tfk_index *tfk_prior_favourite(const tfk_prior *prior, size_t place);

#endif
