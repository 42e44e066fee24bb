#include "tuner/result.h"

#include <stdlib.h>

void tfk_result_destroy(tfk_result *result) {
    while (result) {
        tfk_result *next = result->next;
        if (result->lent) result->found.count = 0;
        tfk_recording_clear(&result->found);
        tfk_recording_clear(&result->source);
        json_decref(result->report);
        json_decref(result->summary);
        free(result);
        result = next;
    }
}

const tfk_result *tfk_result_next(const tfk_result *result) {
    return result ? result->next : NULL;
}

const tfk_trial *tfk_result_best(const tfk_result *result) {
    return result ? tfk_result_trial(result, result->best) : NULL;
}

size_t tfk_result_trial_count(const tfk_result *result) {
    return result ? result->found.count : 0;
}

const tfk_trial *tfk_result_trial(const tfk_result *result, size_t index) {
    return result && index < result->found.count ? result->found.trials[index] : NULL;
}

const tfk_device *tfk_result_device(const tfk_result *result) {
    return result ? &result->found.run.device : NULL;
}

char *tfk_result_summary(const tfk_result *result) {
    return result ? json_dumps(result->summary, JSON_INDENT(2)) : NULL;
}
