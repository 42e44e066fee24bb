/* T4, the community's format for results. It has no place for the kernel, the device or the
 * direction of the objective; ours go in "metadata", where the schema allows anything. */
#include <string.h>
#include <strings.h>

#include "formats/fields.h"
#include "formats/format.h"

/* The first key of a figure is the one to write. */
static const struct {
    const char *key, *figure;
} costs[] = {
    {"compilation_time", "compile_ms"}, {"validation", "check_ms"},
    {"benchmark", "timing_ms"},         {"search_algorithm", "search_ms"},
    {"framework", "framework_ms"},      {"compilation", "compile_ms"},
};

static const char *const invalidities[TFK_OUTCOME_COUNT] = {
    [TFK_OUTCOME_CORRECT] = "correct", [TFK_OUTCOME_WRONG] = "correctness",
    [TFK_OUTCOME_COMPILE] = "compile", [TFK_OUTCOME_LAUNCH] = "constraints",
    [TFK_OUTCOME_CRASH] = "runtime",   [TFK_OUTCOME_TIMEOUT] = "timeout",
};

static bool recognise(const tfk_json_outline *outline) {
    return strcmp(outline->records_key, "results") == 0;
}

typedef struct t4_reader {
    tfk_reader *reader;
    const json_t *ours;
    json_t *objective; /* its name; NULL before the first record */
    double unit_ms;    /* of the times that state none */
    bool unit_declared;
    double started_unix_s;
} t4_reader;

static bool names_the_time(const char *name) {
    return strcasecmp(name, "time") == 0 || strcasecmp(name, "TotalDuration") == 0;
}

static tfk_status read_unit(const char *unit, double *unit_ms, tfk_error *err) {
    if (!*unit) return TFK_OK;
    *unit_ms = tfk_unit_ms(unit);
    if (*unit_ms > 0) return TFK_OK;
    return tfk_fail(err, TFK_INVALID, "'%.40s' is no unit of time; write ns, us, ms or s", unit);
}

static tfk_status read_time(t4_reader *t4, const json_t *measurement, tfk_trial *trial,
                            tfk_error *err) {
    double unit_ms = t4->unit_ms;
    TFK_TRY(read_unit(tfk_json_get_text(measurement, "unit"), &unit_ms, err));
    /* Files converted from KTT name their unit nowhere else. */
    if (!t4->unit_declared) t4->unit_ms = unit_ms;
    trial->time_ms = tfk_to_ms(tfk_json_get_number(measurement, "value"), unit_ms);
    return TFK_OK;
}

/* `*objective` becomes the measurement of that name, if there is one. */
static tfk_status read_measurements(t4_reader *t4, const json_t *measurements, tfk_trial *trial,
                                    const json_t **objective, tfk_error *err) {
    size_t i;
    const json_t *measurement;
    json_array_foreach(measurements, i, measurement) {
        const char *name = tfk_json_get_text(measurement, "name");
        const json_t *value = json_object_get(measurement, "value");
        const json_t *marked = json_object_get(measurement, "counter");
        if (strcmp(name, json_string_value(t4->objective)) == 0) *objective = measurement;
        if (names_the_time(name)) {
            TFK_TRY(read_time(t4, measurement, trial, err));
        } else if (strcmp(name, "log") == 0 && json_is_string(value)) {
            TFK_TRY(tfk_text_assign(&trial->log, json_string_value(value), err));
        } else {
            bool is_counter = t4->ours ? json_is_true(marked) : tfk_is_counter_name(name);
            TFK_TRY(tfk_field_figure(is_counter ? &trial->counters : &trial->figures, name, value,
                                     err));
        }
    }
    return TFK_OK;
}

static tfk_status read_trial(t4_reader *t4, const json_t *record, tfk_trial *trial,
                             tfk_error *err) {
    TFK_TRY(tfk_field_parameters(trial, json_object_get(record, "configuration"), "configuration",
                                 NULL, err));
    const char *invalidity = tfk_json_get_text(record, "invalidity");
    if (!tfk_outcome_of_word(invalidity, &trial->outcome)) {
        return tfk_fail(err, TFK_INVALID,
                        "its invalidity is '%.80s', not correct, compile, runtime, timeout, "
                        "correctness or constraints",
                        invalidity);
    }
    const json_t *times = json_object_get(record, "times"), *objective = NULL;
    TFK_TRY(read_measurements(t4, json_object_get(record, "measurements"), trial, &objective, err));
    TFK_TRY(tfk_field_samples(trial, json_object_get(times, "runtimes"), t4->unit_ms, err));
    for (size_t i = 0; i < TFK_COUNT(costs); i++) {
        const json_t *cost = json_object_get(times, costs[i].key);
        TFK_TRY(tfk_field_cost(trial, costs[i].figure, cost, t4->unit_ms, err));
    }
    trial->elapsed_s =
        tfk_timestamp_elapsed_s(t4->started_unix_s, tfk_json_get_text(record, "timestamp"));
    if (trial->outcome != TFK_OUTCOME_CORRECT) return TFK_OK;
    const char *name = json_string_value(t4->objective);
    if (objective || !names_the_time(name) || (isnan(trial->time_ms) && !trial->sample_count))
        return tfk_field_number(json_object_get(objective, "value"), name, &trial->objective, err);
    /* The schema does not require measurements. */
    double sum = 0;
    for (size_t i = 0; i < trial->sample_count; i++) sum += trial->samples_ms[i];
    if (isnan(trial->time_ms)) trial->time_ms = sum / (double)trial->sample_count;
    return TFK_OK;
}

static tfk_status describe_run(t4_reader *t4, const json_t *first_record, tfk_error *err) {
    json_t *objective = json_array_get(json_object_get(first_record, "objectives"), 0);
    t4->objective = json_string_length(objective) ? json_incref(objective) : json_string("time");
    if (!t4->objective) return tfk_no_memory(err);
    tfk_run *run = tfk_reader_new_run(t4->reader);
    const char *name = json_string_value(t4->objective);
    if (!names_the_time(name)) TFK_TRY(tfk_text_assign(&run->objective, name, err));
    run->maximize =
        t4->ours ? tfk_json_get_bool(t4->ours, "maximize") : tfk_is_maximized_name(run->objective);
    run->started_unix_s = json_number_value(json_object_get(t4->ours, "started_unix_s"));
    if (run->started_unix_s <= 0)
        run->started_unix_s = tfk_timestamp_parse(tfk_json_get_text(first_record, "timestamp"));
    t4->started_unix_s = run->started_unix_s;
    run->size = tfk_field_size(json_object_get(t4->ours, "size"));
    tfk_device_from_json(json_object_get(t4->ours, "device"), &run->device);
    TFK_TRY(tfk_text_assign(&run->name, tfk_json_get_text(t4->ours, "name"), err));
    TFK_TRY(tfk_text_assign(&run->kernel, tfk_json_get_text(t4->ours, "kernel"), err));
    return tfk_text_assign(&run->precision, tfk_json_get_text(t4->ours, "precision"), err);
}

static tfk_status read_record(void *context, json_t *record, tfk_error *err) {
    t4_reader *t4 = context;
    if (!t4->objective) TFK_TRY(describe_run(t4, record, err));
    tfk_trial *trial;
    TFK_TRY(tfk_trial_begin(&trial, err));
    return tfk_reader_add(t4->reader, trial, read_trial(t4, record, trial, err), err);
}

static tfk_status read_t4(tfk_reader *reader, const tfk_json_outline *outline, tfk_error *err) {
    const json_t *metadata = json_object_get(outline->header, "metadata");
    const char *unit = tfk_json_get_text(metadata, "timeunit");
    t4_reader t4 = {.reader = reader,
                    .ours = json_object_get(metadata, "tunefork"),
                    .unit_ms = 1,
                    .unit_declared = *unit != '\0'};
    TFK_TRY(read_unit(unit, &t4.unit_ms, err));
    tfk_status status = tfk_json_visit_records(reader, outline, read_record, &t4, err);
    json_decref(t4.objective);
    return status;
}

static void add_measurement(json_t **list, const char *name, double value, const char *unit) {
    if (isfinite(value))
        tfk_json_append(list, json_pack("{ss sf ss}", "name", name, "value", value, "unit", unit));
}

static json_t *make_measurements(const tfk_run *run, const tfk_trial *trial) {
    json_t *list = json_array();
    add_measurement(&list, "time", trial->time_ms, "ms");
    bool has_objective = run->objective && isfinite(trial->objective);
    if (has_objective) add_measurement(&list, run->objective, trial->objective, "");
    for (size_t i = 0; i < trial->figures.count; i++) {
        const struct tfk_figure *figure = &trial->figures.items[i];
        bool elsewhere = has_objective && strcmp(figure->name, run->objective) == 0;
        for (size_t j = 0; j < TFK_COUNT(costs); j++)
            elsewhere |= strcmp(figure->name, costs[j].figure) == 0;
        if (!elsewhere) add_measurement(&list, figure->name, figure->value, "");
    }
    for (size_t i = 0; i < trial->counters.count; i++) {
        const struct tfk_figure *counter = &trial->counters.items[i];
        if (!isfinite(counter->value)) continue;
        tfk_json_append(&list, json_pack("{ss sf ss sb}", "name", counter->name, "value",
                                         counter->value, "unit", "", "counter", true));
    }
    if (*tfk_trial_log(trial)) {
        tfk_json_append(&list, json_pack("{ss so ss}", "name", "log", "value",
                                         tfk_json_text(trial->log), "unit", ""));
    }
    return list;
}

static tfk_status write_record(tfk_writer *writer, void *context, const tfk_run *run,
                               const tfk_trial *trial, tfk_error *err) {
    (void)context, (void)err;
    json_t *times = json_object();
    for (size_t i = 0; i + 1 < TFK_COUNT(costs); i++) {
        double cost = tfk_figures_get(&trial->figures, costs[i].figure);
        if (isfinite(cost)) tfk_json_put(&times, costs[i].key, json_real(cost));
    }
    tfk_json_put(&times, "runtimes", tfk_samples_to_json(trial));
    json_t *record = json_pack(
        "{so ss si so so s[s]}", "configuration", tfk_config_to_json(trial->config), "invalidity",
        invalidities[trial->outcome], "correctness", trial->outcome == TFK_OUTCOME_CORRECT, "times",
        times, "measurements", make_measurements(run, trial), "objectives",
        run->objective ? run->objective : "time");
    tfk_timestamp_put(&record, run, trial);
    tfk_writer_next_record(writer);
    tfk_text_add_json(writer->text, record);
    return TFK_OK;
}

static tfk_status write_t4(tfk_writer *writer, tfk_error *err) {
    TFK_TRY(tfk_writer_need_one_problem(writer, err));
    const tfk_run *run = &writer->source->runs[0];
    json_t *ours = json_pack("{ss* ss* ss* so so sb sf}", "name", run->name, "kernel", run->kernel,
                             "precision", run->precision, "size", tfk_size_to_json(&run->size),
                             "device", tfk_device_to_json(&run->device), "maximize", run->maximize,
                             "started_unix_s", run->started_unix_s);
    json_t *header = json_pack("{ss s{ss so}}", "schema_version", "1.0.0", "metadata", "timeunit",
                               "milliseconds", "tunefork", ours);
    tfk_writer_open_member(writer, header, "results", '[');
    TFK_TRY(tfk_writer_each(writer, write_record, NULL, err));
    tfk_text_add(writer->text, "\n]\n}\n");
    return TFK_OK;
}

const tfk_results_format tfk_format_t4 = {
    .name = "t4", .recognise = recognise, .read = read_t4, .write = write_t4};
