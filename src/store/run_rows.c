/* Runs to and from their rows. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "store/records.h"

tfk_uuid tfk_uuid_format(tfk_hash bits, unsigned version) {
    tfk_uuid uuid;
    snprintf(uuid.text, sizeof uuid.text, "%08x-%04x-%x%03x-%04x-%012" PRIx64,
             (unsigned)(bits.high >> 32), (unsigned)(bits.high >> 16 & 0xffff), version & 0xf,
             (unsigned)(bits.high & 0xfff), (unsigned)(bits.low >> 50 | 0x8000),
             bits.low & 0xffffffffffff);
    return uuid;
}

tfk_status tfk_run_copy(const tfk_run *from, tfk_run *to, tfk_error *err) {
    *to = (tfk_run){.size = from->size,
                    .device = from->device,
                    .maximize = from->maximize,
                    .started_unix_s = from->started_unix_s};
    const char *texts[] = {from->name,   from->kernel,    from->precision, from->source_version,
                           from->origin, from->objective, from->key};
    char **copies[] = {&to->name,   &to->kernel,    &to->precision, &to->source_version,
                       &to->origin, &to->objective, &to->key};
    for (size_t i = 0; i < TFK_COUNT(texts); i++) {
        *copies[i] = texts[i] ? strdup(texts[i]) : NULL;
        if (texts[i] && !*copies[i]) return tfk_no_memory(err);
    }
    to->details = from->details ? json_deep_copy(from->details) : json_object();
    return to->details ? TFK_OK : tfk_no_memory(err);
}

tfk_status tfk_run_arguments(const tfk_run *run, char **out, tfk_error *err) {
    const json_t *arguments = json_object_get(run->details, "arguments");
    bool any = json_object_size(arguments) > 0;
    *out = any ? json_dumps(arguments, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    return any && !*out ? tfk_no_memory(err) : TFK_OK;
}

static tfk_status join_series(tfk_store *store, const tfk_run *run, bool imported, int64_t *series,
                              tfk_error *err) {
    const char *key = imported ? NULL : run->key; /* only our own measurements are ever reused */
    TFK_TRY(tfk_db_number(store, series, err,
                          "SELECT id FROM series WHERE key = ? AND objective IS ? AND maximize = ?",
                          "ssi", key, run->objective, (int64_t)run->maximize));
    if (*series) return TFK_OK;
    TFK_TRY(tfk_db_run(store, err, "INSERT INTO series (key, objective, maximize) VALUES (?, ?, ?)",
                       "ssi", key, run->objective, (int64_t)run->maximize));
    *series = sqlite3_last_insert_rowid(store->db);
    return TFK_OK;
}

static tfk_status describe(tfk_store *store, const tfk_run *run, int64_t id, tfk_error *err) {
    char *device = NULL;
    tfk_status status = tfk_json_hand_over(tfk_device_to_json(&run->device), &device, err);
    if (!status) {
        status = tfk_db_run(store, err, "INSERT INTO descriptions VALUES (?, ?, '{}')", "is", id,
                            device);
    }
    free(device);
    return status ? status : tfk_run_note(store, id, run->details, err);
}

static tfk_status insert(tfk_store *store, const tfk_run *run, const char *uuid, tfk_run_row *row,
                         tfk_error *err) {
    char *arguments = NULL;
    TFK_TRY(join_series(store, run, row->imported, &row->series, err));
    TFK_TRY(tfk_run_arguments(run, &arguments, err));
    const tfk_device *device = &run->device;
    tfk_size_text size = tfk_size_format(&run->size);
    tfk_status status = tfk_db_run(
        store, err,
        "INSERT INTO runs (uuid, series, name, kernel, precision, size, arguments, device, vendor,"
        " architecture, type, driver, source_version, origin, imported, started)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "sissssssssssssid", uuid, row->series, run->name ? run->name : run->kernel, run->kernel,
        run->precision, size.text, arguments, device->name, device->vendor, device->architecture,
        device->type, device->driver, run->source_version, run->origin, (int64_t)row->imported,
        run->started_unix_s > 0 ? run->started_unix_s : tfk_clock_unix_s());
    free(arguments);
    row->id = sqlite3_last_insert_rowid(store->db);
    return status ? status : describe(store, run, row->id, err);
}

tfk_status tfk_run_write(tfk_store *store, const tfk_run *run, const char *uuid, bool imported,
                         tfk_run_row *out, bool *added, tfk_error *err) {
    *out = (tfk_run_row){.maximize = run->maximize, .imported = imported};
    tfk_rows rows = tfk_db_query(store, "SELECT id, series FROM runs WHERE uuid = ?", "s", uuid);
    bool known = tfk_rows_next(&rows);
    if (known) {
        out->id = tfk_row_int(&rows, 0);
        out->series = tfk_row_int(&rows, 1);
    }
    TFK_TRY(tfk_rows_end(&rows, TFK_OK, err));
    if (added) *added = !known;
    return known ? TFK_OK : insert(store, run, uuid, out, err);
}

tfk_status tfk_run_note(tfk_store *store, int64_t run, const json_t *details, tfk_error *err) {
    if (json_object_size(details) == 0) return TFK_OK;
    json_t *stored = NULL;
    char *text = NULL;
    tfk_rows rows = tfk_db_query(store, "SELECT details FROM descriptions WHERE run = ?", "i", run);
    tfk_status status = tfk_rows_next(&rows) ? tfk_row_json(&rows, 0, &stored, err) : TFK_OK;
    status = tfk_rows_end(&rows, status, err);
    if (!status && stored) {
        bool updated = json_object_update(stored, (json_t *)details) == 0;
        status = tfk_json_hand_over(updated ? json_incref(stored) : NULL, &text, err);
    }
    if (!status && text) {
        status = tfk_db_run(store, err,
                            "UPDATE descriptions SET details = ?1 WHERE run = ?2 AND details != ?1",
                            "si", text, run);
    }
    json_decref(stored);
    free(text);
    return status;
}

static tfk_status decode(const tfk_rows *rows, tfk_run *run, tfk_error *err) {
    char **texts[] = {&run->uuid,           &run->name, &run->kernel, &run->precision,
                      &run->source_version, &run->key,  &run->origin, &run->objective};
    int column = 0;
    for (; column < (int)TFK_COUNT(texts); column++)
        TFK_TRY(tfk_row_copy(rows, column, texts[column], err));
    run->maximize = tfk_row_int(rows, column++);
    run->started_unix_s = tfk_row_real(rows, column++);
    if (tfk_size_parse(tfk_row_text(rows, column++), &run->size, NULL) != TFK_OK)
        return tfk_db_damaged(rows->store, "a run's size is not one", err);
    json_t *device = NULL;
    TFK_TRY(tfk_row_json(rows, column++, &device, err));
    tfk_device_from_json(device, &run->device);
    json_decref(device);
    return tfk_row_json(rows, column, &run->details, err);
}

tfk_status tfk_run_read(tfk_store *store, int64_t run, tfk_run *out, tfk_error *err) {
    tfk_rows rows = tfk_db_query(
        store,
        "SELECT uuid, name, kernel, precision, source_version, key, origin, objective, maximize,"
        " started, size, d.device, details FROM runs r JOIN series s ON s.id = r.series"
        " JOIN descriptions d ON d.run = r.id WHERE r.id = ?",
        "i", run);
    tfk_status status = tfk_rows_next(&rows) ? decode(&rows, out, err) : TFK_OK;
    status = tfk_rows_end(&rows, status, err);
    if (!status && !json_is_object(out->details))
        status = tfk_db_damaged(store, "a run lacks its description", err);
    if (status) tfk_run_clear(out);
    return status;
}
