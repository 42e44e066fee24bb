#include "tuner/cluster/messages.h"

#include <stdlib.h>
#include <string.h>

tfk_status tfk_message_send(const tfk_peers *peers, size_t peer, const char *say, int64_t epoch,
                            json_t *body, tfk_error *err) {
    tfk_json_put(&body, "say", json_string(say));
    tfk_json_put(&body, "epoch", json_integer(epoch));
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    json_decref(body);
    if (!text) return tfk_no_memory(err);
    tfk_status status = peers->send(peers->user, peer, text, strlen(text), err);
    free(text);
    return status;
}

tfk_status tfk_message_parse(const void *bytes, size_t size, json_t **out, tfk_error *err) {
    json_error_t why;
    *out = json_loadb(bytes, size, 0, &why);
    return *out ? TFK_OK : tfk_fail(err, TFK_IO, "a peer's message is unreadable: %s", why.text);
}

bool tfk_message_says(const json_t *message, const char *say) {
    return strcmp(tfk_json_get_text(message, "say"), say) == 0;
}

json_t *tfk_points_to_json(const tfk_space *space, const tfk_index *points, size_t count) {
    json_t *indices = json_array();
    for (size_t i = 0; i < count * tfk_space_parameter_count(space); i++)
        tfk_json_append(&indices, json_integer(points[i]));
    return indices;
}

tfk_status tfk_points_from_json(const tfk_space *space, const json_t *json, size_t count,
                                tfk_index *points, tfk_error *err) {
    size_t width = tfk_space_parameter_count(space);
    bool sound = json_array_size(json) == count * width;
    for (size_t i = 0; sound && i < count * width; i++) {
        points[i] = (tfk_index)json_integer_value(json_array_get(json, i));
        sound = points[i] < tfk_space_value_count(space, i % width);
    }
    for (size_t i = 0; sound && i < count; i++)
        sound = tfk_space_contains(space, points + i * width);
    return sound ? TFK_OK : tfk_fail(err, TFK_IO, "a peer's configuration is not in the space");
}

json_t *tfk_runner_settings_to_json(const tfk_runner_settings *settings) {
    return json_pack("{ss? ss? sI sI sf sf si sb sb sb sb sb}", "backend", settings->backend,
                     "device", settings->device, "jobs", (json_int_t)settings->jobs, "repeats",
                     (json_int_t)settings->repeats, "timeout_ms", settings->timeout_ms,
                     "compile_timeout_ms", settings->compile_timeout_ms, "cache_state",
                     settings->cache_state, "share_device", settings->share_device, "energy",
                     settings->energy, "time_all", settings->time_all, "unchecked",
                     settings->unchecked, "bundles", settings->bundles);
}

tfk_runner_settings tfk_runner_settings_from_json(const json_t *json) {
    return (tfk_runner_settings){
        .backend = (char *)json_string_value(json_object_get(json, "backend")),
        .device = (char *)json_string_value(json_object_get(json, "device")),
        .jobs = tfk_json_get_int(json, "jobs"),
        .repeats = tfk_json_get_int(json, "repeats"),
        .timeout_ms = tfk_json_get_number(json, "timeout_ms"),
        .compile_timeout_ms = tfk_json_get_number(json, "compile_timeout_ms"),
        .cache_state = (int)tfk_json_get_int(json, "cache_state"),
        .share_device = tfk_json_get_bool(json, "share_device"),
        .energy = tfk_json_get_bool(json, "energy"),
        .time_all = tfk_json_get_bool(json, "time_all"),
        .unchecked = tfk_json_get_bool(json, "unchecked"),
        .bundles = tfk_json_get_bool(json, "bundles"),
    };
}
