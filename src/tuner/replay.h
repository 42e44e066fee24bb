/* Searching a recording in place of a device. */
#ifndef TFK_TUNER_REPLAY_H
#define TFK_TUNER_REPLAY_H

#include "tuner/campaign.h"

/* Adds a result, with its report, for each seed. `instance` may be NULL. `*facts`, which is added
 * to as by tfk_json_put(), gets what the seeds share. */
tfk_status tfk_campaign_replay(tfk_campaign *campaign, const char *path,
                               const tfk_instance *instance, json_t **facts, tfk_error *err);

#endif
