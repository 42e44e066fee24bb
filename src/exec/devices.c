/* Finds devices, always in a worker: a driver never gets loaded into the caller's process. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "exec/state.h"

tfk_status tfk_site_request_devices(tfk_runner *runner, tfk_site *site, tfk_error *err) {
    TFK_TRY(tfk_site_start(runner, site, err));
    return tfk_site_send(runner, site,
                         json_pack("{ss ss}", "do", "list", "backend", site->backend->name), NULL,
                         0, err);
}

static tfk_status await_devices(tfk_runner *runner, tfk_site *site, json_t **devices,
                                tfk_error *err) {
    for (int attempt = 1;; attempt++) {
        json_t *reply;
        TFK_TRY(tfk_site_await(runner, site, &reply, err));
        *devices = json_incref(json_object_get(reply, "devices"));
        tfk_status status = TFK_OK;
        if (!*devices && (!tfk_response_is_unfair(reply) || attempt == TFK_MAX_ATTEMPTS)) {
            status =
                tfk_fail(err, TFK_UNAVAILABLE, "the %s driver failed while listing its devices: %s",
                         site->backend->name, tfk_json_get_text(reply, "log"));
        }
        json_decref(reply);
        if (status || *devices) return status;
        TFK_TRY(tfk_site_request_devices(runner, site, err));
    }
}

static bool matches(const tfk_device *device, const char *choice) {
    tfk_value value = tfk_value_parse(choice);
    /* "4090" is part of a name, not an index. */
    if (value.kind == TFK_VALUE_INT && value.as.integer < 100)
        return value.as.integer == device->index;
    return strcasestr(device->name, choice) || strcasecmp(device->type, choice) == 0;
}

tfk_status tfk_site_choose_device(tfk_runner *runner, tfk_site *site, const char *choice,
                                  tfk_error *err) {
    json_t *devices;
    TFK_TRY(await_devices(runner, site, &devices, err));
    tfk_text names = {0};
    int best_merit = 0;
    for (size_t i = 0; i < json_array_size(devices); i++) {
        tfk_device device;
        tfk_device_from_json(json_array_get(devices, i), &device);
        tfk_text_printf(&names, "%s%d (%s)", i ? ", " : "", (int)device.index, device.name);
        int merit = choice && !site->attached ? matches(&device, choice)
                                              : 1 + (strcmp(device.type, "GPU") == 0);
        if (merit > best_merit) site->device = device;
        if (merit > best_merit) best_merit = merit;
    }
    tfk_status status = TFK_OK;
    if (!best_merit) {
        status =
            tfk_fail(err, TFK_UNAVAILABLE, "there is no %s device '%s'; the devices are: %s",
                     site->backend->name, choice ? choice : "", names.size ? names.data : "none");
    }
    tfk_text_clear(&names);
    json_decref(devices);
    return status;
}

static tfk_status list_backend(tfk_runner *runner, json_t *all, tfk_strings *absences,
                               tfk_error *err) {
    tfk_site *site = &runner->main;
    json_t *devices = NULL;
    tfk_error cause;
    TFK_TRY(tfk_site_request_devices(runner, site, err));
    tfk_status status = await_devices(runner, site, &devices, &cause);
    if (!status && json_array_extend(all, devices) != 0) status = tfk_no_memory(&cause);
    json_decref(devices);
    if (status != TFK_UNAVAILABLE)
        return status ? tfk_fail(err, status, "%s", cause.message) : TFK_OK;
    if (absences)
        tfk_strings_adopt(absences, tfk_format("%s: %s", site->backend->name, cause.message));
    return TFK_OK;
}

tfk_status tfk_devices_find(const char *backend, tfk_device **out, size_t *count,
                            tfk_strings *absences, tfk_error *err) {
    const tfk_backend *only = NULL;
    if (backend) TFK_TRY(tfk_backend_named(backend, &only, err));
    tfk_runner runner = {.data_file = -1, .run_folder = tfk_run_folder_name()};
    json_t *all = json_array();
    tfk_status status = runner.run_folder && all ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; !status && (runner.main.backend = tfk_backend_at(i)); i++) {
        /* Commands run on the same CPU as C functions. */
        if (only ? only == runner.main.backend : !runner.main.backend->binary_names_folder)
            status = list_backend(&runner, all, absences, err);
    }
    tfk_site_stop(&runner, &runner.main, NULL);
    if (runner.run_folder) tfk_folder_remove(runner.run_folder);
    free(runner.run_folder);
    tfk_device *devices = status ? NULL : calloc(json_array_size(all) + 1, sizeof *devices);
    if (!status && !devices) status = tfk_no_memory(err);
    if (!status) {
        *count = json_array_size(all);
        for (size_t i = 0; i < *count; i++)
            tfk_device_from_json(json_array_get(all, i), &devices[i]);
        *out = devices;
    }
    json_decref(all);
    return status;
}
