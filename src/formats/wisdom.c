/* Kernel Launcher's wisdom: a header line, then a line for each result, on any device and size. */
#include <string.h>

#include "formats/fields.h"
#include "formats/format.h"

static bool recognise(const tfk_json_outline *outline) {
    return !*outline->records_key && json_object_get(outline->header, "tunable_parameters");
}

typedef struct wisdom_reader {
    tfk_reader *reader;
    const json_t *header, *names;
    const char *objective;
    char device[TFK_DEVICE_TEXT]; /* of the current run */
    tfk_size size;
} wisdom_reader;

static tfk_status follow_run(wisdom_reader *wisdom, const json_t *record, tfk_error *err) {
    char device[TFK_DEVICE_TEXT];
    tfk_device_assign(device,
                      tfk_json_get_text(json_object_get(record, "environment"), "device_name"));
    tfk_size size = tfk_field_size(json_object_get(record, "problem_size"));
    if (wisdom->reader->records && strcmp(device, wisdom->device) == 0 &&
        tfk_size_equal(&size, &wisdom->size))
        return TFK_OK;
    tfk_run *run = tfk_reader_new_run(wisdom->reader);
    tfk_device_assign(wisdom->device, device);
    tfk_device_assign(run->device.name, device);
    run->size = wisdom->size = size;
    if (strcmp(wisdom->objective, "time") != 0)
        TFK_TRY(tfk_text_assign(&run->objective, wisdom->objective, err));
    TFK_TRY(tfk_text_assign(&run->name, tfk_json_get_text(wisdom->header, "key"), err));
    return tfk_text_assign(&run->kernel, run->name, err);
}

static tfk_status read_trial(const wisdom_reader *wisdom, const json_t *record, tfk_trial *trial,
                             tfk_error *err) {
    const json_t *values = json_object_get(record, "config"), *name;
    if (json_array_size(values) != json_array_size(wisdom->names)) {
        return tfk_fail(err, TFK_INVALID, "its config has %zu values for %zu tunable_parameters",
                        json_array_size(values), json_array_size(wisdom->names));
    }
    size_t i;
    json_array_foreach(wisdom->names, i, name) TFK_TRY(
        tfk_field_parameter(trial, json_string_value(name), json_array_get(values, i), err));
    trial->time_ms = tfk_json_get_number(record, "time");
    return tfk_field_number(json_object_get(record, wisdom->objective), wisdom->objective,
                            &trial->objective, err);
}

static tfk_status read_record(void *context, json_t *record, tfk_error *err) {
    wisdom_reader *wisdom = context;
    TFK_TRY(follow_run(wisdom, record, err));
    tfk_trial *trial;
    TFK_TRY(tfk_trial_begin(&trial, err));
    return tfk_reader_add(wisdom->reader, trial, read_trial(wisdom, record, trial, err), err);
}

static tfk_status read_wisdom(tfk_reader *reader, const tfk_json_outline *outline, tfk_error *err) {
    const char *objective = tfk_json_get_text(outline->header, "objective");
    wisdom_reader wisdom = {.reader = reader,
                            .header = outline->header,
                            .names = json_object_get(outline->header, "tunable_parameters"),
                            .objective = *objective ? objective : "time"};
    TFK_TRY(tfk_field_check_names(wisdom.names, "tunable_parameters", err));
    return tfk_json_visit_lines(reader, read_record, &wisdom, err);
}

/* Kernel Launcher takes the lowest value, so a maximised objective gives way to the time. */
static const char *objective_of(const tfk_run *run) {
    return run->objective && !run->maximize ? run->objective : "time";
}

static const char *key_of(const tfk_run *run) {
    return run->kernel ? run->kernel : run->name ? run->name : "";
}

static tfk_status write_header(tfk_writer *writer, const tfk_run *run, const tfk_config *config,
                               json_t **names, tfk_error *err) {
    *names = json_array();
    for (size_t i = 0; i < tfk_config_count(config); i++)
        tfk_json_append(names, json_string(tfk_config_name(config, i)));
    if (!*names) return tfk_no_memory(err);
    tfk_text_add_json(writer->text,
                      json_pack("{ss ss ss sO}", "version", "1.0", "key", key_of(run), "objective",
                                objective_of(run), "tunable_parameters", *names));
    tfk_text_add(writer->text, "\n");
    return TFK_OK;
}

static tfk_status write_record(tfk_writer *writer, void *context, const tfk_run *run,
                               const tfk_trial *trial, tfk_error *err) {
    json_t **names = context, *name;
    double objective = run->maximize ? trial->time_ms : trial->objective;
    if (trial->outcome != TFK_OUTCOME_CORRECT || !isfinite(objective)) return TFK_OK;
    if (!*names) TFK_TRY(write_header(writer, run, trial->config, names, err));
    json_t *values = json_array();
    size_t i;
    json_array_foreach(*names, i, name) {
        const tfk_value *value = tfk_config_find(trial->config, json_string_value(name));
        if (!value || tfk_config_count(trial->config) != json_array_size(*names)) {
            json_decref(values);
            return tfk_writer_refuse_mixture(writer, "sets of parameters", err);
        }
        tfk_json_append(&values, tfk_value_to_json(*value));
    }
    json_t *record =
        json_pack("{so so s{so}}", "config", values, "problem_size", tfk_size_to_json(&run->size),
                  "environment", "device_name", tfk_json_text(run->device.name));
    tfk_json_put(&record, objective_of(run), json_real(objective));
    if (isfinite(trial->time_ms)) tfk_json_put(&record, "time", json_real(trial->time_ms));
    tfk_text_add_json(writer->text, record);
    tfk_text_add(writer->text, "\n");
    writer->records++;
    return TFK_OK;
}

static tfk_status write_wisdom(tfk_writer *writer, tfk_error *err) {
    const tfk_run *runs = writer->source->runs;
    for (size_t i = 1; i < writer->source->run_count; i++) {
        tfk_run anywhere = runs[i];
        anywhere.device = runs[0].device;
        anywhere.size = runs[0].size;
        const char *what = tfk_runs_differ_in(&runs[0], &anywhere);
        if (what) return tfk_writer_refuse_mixture(writer, what, err);
    }
    json_t *names = NULL;
    tfk_status status = tfk_writer_each(writer, write_record, &names, err);
    json_decref(names);
    return status;
}

const tfk_results_format tfk_format_wisdom = {
    .name = "wisdom", .recognise = recognise, .read = read_wisdom, .write = write_wisdom};
