/* The one configuration that serves several sizes best. */
#ifndef TFK_TUNER_COMPROMISE_H
#define TFK_TUNER_COMPROMISE_H

#include "tuner/campaign.h"

/* Among the campaign's results on the device of `first`, finds the configuration that is correct at
 * every size and has the lowest geometric mean of its slowdowns against each size's winner. Each
 * size's leaders are measured where they have not been. `*out` is null if none works everywhere. */
tfk_status tfk_compromise_find(tfk_campaign *campaign, const tfk_result *first, json_t **out,
                               tfk_error *err);

#endif
