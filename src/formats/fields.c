#include "formats/fields.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "formats/reader.h"

tfk_status tfk_trial_begin(tfk_trial **out, tfk_error *err) {
    tfk_trial *trial = tfk_trial_create();
    if (!trial || tfk_config_create(&trial->config, err) != TFK_OK) {
        tfk_trial_destroy(trial);
        return tfk_no_memory(err);
    }
    *out = trial;
    return TFK_OK;
}

tfk_status tfk_field_number(const json_t *json, const char *name, double *out, tfk_error *err) {
    if (!json) return tfk_fail(err, TFK_INVALID, "it has no '%s'", name);
    if (json_is_string(json)) {
        return tfk_fail(err, TFK_INVALID, "its '%s' is the text \"%.80s\", not a number", name,
                        json_string_value(json));
    }
    if (!json_is_number(json) && !json_is_null(json))
        return tfk_fail(err, TFK_INVALID, "its '%s' is not a number", name);
    *out = json_is_null(json) ? NAN : json_number_value(json);
    return TFK_OK;
}

static tfk_status too_many(const char *what, tfk_error *err) {
    return tfk_fail(err, TFK_INVALID, "it has over %d %s", TFK_MAX_FIELDS, what);
}

tfk_status tfk_field_parameter(tfk_trial *trial, const char *name, const json_t *json,
                               tfk_error *err) {
    if (!*name) return tfk_fail(err, TFK_INVALID, "one of its parameters has no name");
    if (!json) return tfk_fail(err, TFK_INVALID, "it has no value for the parameter %s", name);
    if (tfk_config_count(trial->config) == TFK_MAX_FIELDS) return too_many("parameters", err);
    tfk_value value;
    if (tfk_value_from_json(json, &value)) return tfk_config_set(trial->config, name, value, err);
    char *spelt = json_dumps(json, JSON_ENCODE_ANY);
    if (!spelt) return tfk_no_memory(err);
    tfk_status status = tfk_config_set(trial->config, name, tfk_string(spelt), err);
    free(spelt);
    return status;
}

tfk_status tfk_field_parameters(tfk_trial *trial, const json_t *object, const char *name,
                                const char *left_out, tfk_error *err) {
    if (!json_is_object(object))
        return tfk_fail(err, TFK_INVALID, "it has no '%s' with names and values", name);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        if (!left_out || strcmp(key, left_out) != 0)
            TFK_TRY(tfk_field_parameter(trial, key, value, err));
    }
    return TFK_OK;
}

tfk_status tfk_field_check_names(const json_t *json, const char *name, tfk_error *err) {
    size_t count = json_array_size(json);
    if (count > TFK_MAX_FIELDS) return too_many("parameters", err);
    bool good = count > 0;
    for (size_t i = 0; good && i < count; i++) {
        good = json_is_string(json_array_get(json, i));
        for (size_t j = 0; good && j < i; j++)
            good = !json_equal(json_array_get(json, i), json_array_get(json, j));
    }
    if (good) return TFK_OK;
    return tfk_fail(err, TFK_INVALID, "'%s' must list the parameters' names, each once", name);
}

tfk_status tfk_field_samples(tfk_trial *trial, const json_t *array, double unit_ms,
                             tfk_error *err) {
    if (json_array_size(array) == 0) return TFK_OK;
    trial->samples_ms = calloc(json_array_size(array), sizeof *trial->samples_ms);
    if (!trial->samples_ms) return tfk_no_memory(err);
    size_t i;
    const json_t *sample;
    json_array_foreach(array, i, sample) {
        if (json_is_number(sample))
            trial->samples_ms[trial->sample_count++] =
                tfk_to_ms(json_number_value(sample), unit_ms);
    }
    return TFK_OK;
}

tfk_status tfk_field_figure(tfk_figures *figures, const char *name, const json_t *json,
                            tfk_error *err) {
    if (!json_is_number(json) || !*name) return TFK_OK;
    if (figures->count >= TFK_MAX_FIELDS) return too_many("measurements", err);
    return tfk_figures_set(figures, name, json_number_value(json), err);
}

tfk_status tfk_field_cost(tfk_trial *trial, const char *name, const json_t *json, double unit_ms,
                          tfk_error *err) {
    double cost = json_number_value(json);
    return cost == 0 ? TFK_OK
                     : tfk_figures_set(&trial->figures, name, tfk_to_ms(cost, unit_ms), err);
}

tfk_size tfk_field_size(const json_t *json) {
    tfk_size size = {.rank = json_is_array(json) ? json_array_size(json) : 1};
    if (size.rank > TFK_MAX_SIZE_RANK) return (tfk_size){0};
    for (size_t i = 0; i < size.rank; i++) {
        double along = json_number_value(json_is_array(json) ? json_array_get(json, i) : json);
        if (along < 1 || along >= 0x1p63 || along != floor(along)) return (tfk_size){0};
        size.along[i] = (int64_t)along;
    }
    return size;
}

tfk_status tfk_field_detail(tfk_run *run, const char *key, json_t *json, tfk_error *err) {
    if (!json) return TFK_OK;
    if (!run->details) run->details = json_object();
    return json_object_set(run->details, key, json) == 0 ? TFK_OK : tfk_no_memory(err);
}

double tfk_timestamp_parse(const char *text) {
    struct tm parts = {0};
    char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (!rest || !*rest || !(rest = strptime(rest + 1, "%H:%M:%S", &parts))) return 0;
    double fraction = *rest == '.' ? tfk_strtod(rest, &rest) : 0;
    long offset_s = strptime(rest, "%z", &parts) ? parts.tm_gmtoff : 0;
    return (double)(timegm(&parts) - offset_s) + (fraction < 1 ? fraction : 0);
}

double tfk_timestamp_elapsed_s(double started_unix_s, const char *text) {
    double ended_unix_s = started_unix_s > 0 ? tfk_timestamp_parse(text) : 0;
    if (ended_unix_s <= 0 || ended_unix_s < started_unix_s) return NAN;
    return round((ended_unix_s - started_unix_s) * 1e6) / 1e6;
}

void tfk_timestamp_put(json_t **object, const tfk_run *run, const tfk_trial *trial) {
    double microseconds = round((run->started_unix_s + trial->elapsed_s) * 1e6);
    if (!(run->started_unix_s > 0 && microseconds > 0 && microseconds < 0x1p57)) return;
    time_t seconds = (time_t)((int64_t)microseconds / 1000000);
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", gmtime_r(&seconds, &parts));
    tfk_json_put(object, "timestamp",
                 json_sprintf("%s.%06d+00:00", text, (int)((int64_t)microseconds % 1000000)));
}
