/* CLBlast's tuner output, and its database, whose sections have the same header. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/fields.h"
#include "formats/format.h"

static const char *const size_arguments[] = {"arg_m", "arg_n", "arg_k"};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Files from before CLBlast 1.1 have only the driver's spelling. */
static const char *device_field(const json_t *header, const char *key, const char *older_key) {
    return tfk_json_get_text(header, json_object_get(header, key) ? key : older_key);
}

/* The stages of one tuner, such as xgemm_1 and xgemm_2, are one family. */
static void strip_stage(char *family) {
    char *stage = strrchr(family, '_');
    if (stage && stage > family && stage[1] && !stage[1 + strspn(stage + 1, "0123456789")])
        *stage = '\0';
}

/* Tuner output and the database spell the same scalars differently. */
static json_t *argument_value(const char *key, json_t *value) {
    const char *text = json_string_value(value);
    if (text && (strcmp(key, "arg_alpha") == 0 || strcmp(key, "arg_beta") == 0)) {
        if (strcmp(text, "2.00") == 0) return json_string("2.000000");
        if (strcmp(text, "2.00+0.50i") == 0) return json_string("2+0.5i");
    }
    return json_incref(value);
}

static tfk_status keep_header(tfk_run *run, json_t *header, tfk_error *err) {
    json_t *arguments = json_object(), *rest = json_object(), *value;
    const char *key;
    json_object_foreach(header, key, value) {
        if (starts_with(key, "arg_")) {
            tfk_json_put(&arguments, key, argument_value(key, value));
        } else if (json_is_string(value) && !starts_with(key, "best_") &&
                   strcmp(key, "kernel") != 0) {
            tfk_json_put(&rest, key, json_incref(value));
        }
    }
    run->details = json_pack("{so so}", "arguments", arguments, "clblast", rest);
    return run->details ? TFK_OK : tfk_no_memory(err);
}

static tfk_status describe_run(tfk_reader *reader, json_t *header, const char *kernel,
                               tfk_error *err) {
    tfk_run *run = tfk_reader_new_run(reader);
    TFK_TRY(tfk_text_assign(&run->name, tfk_json_get_text(header, "kernel_family"), err));
    TFK_TRY(tfk_text_assign(&run->kernel, kernel, err));
    TFK_TRY(tfk_text_assign(&run->precision, tfk_json_get_text(header, "precision"), err));
    if (!run->name || !run->kernel || !run->precision) {
        return tfk_fail(err, TFK_INVALID, "its %s is missing or is not text",
                        !run->name     ? "kernel_family"
                        : !run->kernel ? "kernel"
                                       : "precision");
    }
    strip_stage(run->name);
    tfk_device *device = &run->device;
    tfk_device_assign(device->backend, "opencl");
    tfk_device_assign(device->name, device_field(header, "clblast_device_name", "device"));
    tfk_device_assign(device->vendor,
                      device_field(header, "clblast_device_vendor", "device_vendor"));
    tfk_device_assign(device->type, device_field(header, "clblast_device_type", "device_type"));
    tfk_device_assign(device->architecture,
                      tfk_json_get_text(header, "clblast_device_architecture"));
    for (size_t i = 0; i < TFK_COUNT(size_arguments); i++) {
        int64_t along = strtoll(tfk_json_get_text(header, size_arguments[i]), NULL, 10);
        if (along > 0) run->size.along[run->size.rank++] = along;
    }
    return keep_header(run, header, err);
}

/* Tuner output */

static bool recognise_output(const tfk_json_outline *outline) {
    return strcmp(outline->records_key, "results") == 0 &&
           json_object_get(outline->header, "kernel_family");
}

typedef struct output_reader {
    tfk_reader *reader;
    json_t *header;
    json_t *kernel; /* of the current run */
} output_reader;

static tfk_status read_result(void *context, json_t *record, tfk_error *err) {
    output_reader *output = context;
    json_t *kernel = json_object_get(record, "kernel");
    if (!json_equal(kernel, output->kernel)) {
        TFK_TRY(describe_run(output->reader, output->header, json_string_value(kernel), err));
        json_decref(output->kernel);
        output->kernel = json_incref(kernel);
    }
    tfk_trial *trial;
    TFK_TRY(tfk_trial_begin(&trial, err));
    tfk_status status = tfk_field_parameters(trial, json_object_get(record, "parameters"),
                                             "parameters", "PRECISION", err);
    if (!status)
        status = tfk_field_number(json_object_get(record, "time"), "time", &trial->time_ms, err);
    return tfk_reader_add(output->reader, trial, status, err);
}

static tfk_status read_output(tfk_reader *reader, const tfk_json_outline *outline, tfk_error *err) {
    output_reader output = {.reader = reader, .header = outline->header};
    tfk_status status = tfk_json_visit_records(reader, outline, read_result, &output, err);
    json_decref(output.kernel);
    return status;
}

/* The database */

static bool recognise_database(const tfk_json_outline *outline) {
    return strcmp(outline->records_key, "sections") == 0;
}

/* ["16,8,1", 0.57] */
static tfk_status read_pair(const json_t *names, const json_t *pair, tfk_trial *trial,
                            tfk_error *err) {
    const char *values = json_string_value(json_array_get(pair, 0));
    for (size_t i = 0; values && i < json_array_size(names); i++) {
        char *end;
        tfk_value value = tfk_int(strtoll(values, &end, 10));
        bool last = i + 1 == json_array_size(names);
        values = end > values && *end == (last ? '\0' : ',') ? end + 1 : NULL;
        TFK_TRY(
            tfk_config_set(trial->config, json_string_value(json_array_get(names, i)), value, err));
    }
    if (values) return tfk_field_number(json_array_get(pair, 1), "time", &trial->time_ms, err);
    return tfk_fail(err, TFK_INVALID, "it must be a text of %zu integers with commas, and a time",
                    json_array_size(names));
}

static tfk_status read_section(void *context, json_t *section, tfk_error *err) {
    tfk_reader *reader = context;
    /* Defaults are derived from the other sections, not measured. */
    if (strcmp(tfk_json_get_text(section, "clblast_device_name"), "default") == 0) return TFK_OK;
    const json_t *names = json_object_get(section, "parameter_names"), *pair;
    const json_t *results = json_object_get(section, "results");
    if (!json_is_array(results)) return tfk_fail(err, TFK_INVALID, "it has no list of results");
    TFK_TRY(tfk_field_check_names(names, "parameter_names", err));
    TFK_TRY(describe_run(reader, section, tfk_json_get_text(section, "kernel"), err));
    size_t i;
    json_array_foreach(results, i, pair) {
        tfk_trial *trial;
        TFK_TRY(tfk_trial_begin(&trial, err));
        tfk_status status = tfk_reader_add(reader, trial, read_pair(names, pair, trial, err), err);
        if (status) {
            tfk_error_prefix(err, "result %zu", i + 1);
            return status;
        }
    }
    return TFK_OK;
}

static tfk_status read_database(tfk_reader *reader, const tfk_json_outline *outline,
                                tfk_error *err) {
    return tfk_json_visit_records(reader, outline, read_section, reader, err);
}

/* Writing tuner output */

typedef struct output_writer {
    int precision;
    const char *kernel;
    double best_ms;
    tfk_text best_parameters;
} output_writer;

/* CLBlast's code for the run's precision, single if it has none; 0 if it has no code. */
static int precision_code(const tfk_run *run) {
    static const struct {
        const char *word;
        int code;
    } codes[] = {
        {"16", 16},     {"half", 16},         {"fp16", 16},    {"float16", 16}, {"32", 32},
        {"float", 32},  {"fp32", 32},         {"float32", 32}, {"single", 32},  {"64", 64},
        {"double", 64}, {"fp64", 64},         {"float64", 64}, {"3232", 3232},  {"complex64", 3232},
        {"6464", 6464}, {"complex128", 6464},
    };
    for (size_t i = 0; run->precision && i < TFK_COUNT(codes); i++) {
        if (strcasecmp(run->precision, codes[i].word) == 0) return codes[i].code;
    }
    return run->precision ? 0 : 32;
}

static bool is_timed(const tfk_trial *trial) {
    return trial->outcome == TFK_OUTCOME_CORRECT && isfinite(trial->time_ms);
}

static json_t *make_parameters(const output_writer *output, const tfk_config *config) {
    json_t *parameters = json_object();
    for (size_t i = 0; i < tfk_config_count(config); i++) {
        tfk_json_put(&parameters, tfk_config_name(config, i),
                     json_integer(tfk_config_value(config, i)->as.integer));
    }
    if (!json_object_get(parameters, "PRECISION"))
        tfk_json_put(&parameters, "PRECISION", json_integer(output->precision));
    return parameters;
}

static tfk_status survey(tfk_writer *writer, void *context, const tfk_run *run,
                         const tfk_trial *trial, tfk_error *err) {
    (void)writer;
    output_writer *output = context;
    if (!is_timed(trial)) return TFK_OK;
    for (size_t i = 0; i < tfk_config_count(trial->config); i++) {
        tfk_value_kind kind = tfk_config_value(trial->config, i)->kind;
        if (kind == TFK_VALUE_INT || kind == TFK_VALUE_BOOL) continue;
        return tfk_fail(err, TFK_INVALID,
                        "CLBlast holds only integers, which %s is not; export as t4 or csv",
                        tfk_config_name(trial->config, i));
    }
    if (!run->precision)
        output->precision = (int)tfk_config_int(trial->config, "PRECISION", output->precision);
    if (trial->time_ms >= output->best_ms) return TFK_OK;
    output->best_ms = trial->time_ms;
    tfk_text *text = &output->best_parameters;
    json_t *parameters = make_parameters(output, trial->config), *value;
    const char *name;
    text->size = 0;
    json_object_foreach(parameters, name, value) {
        tfk_text_printf(text, "%s%s=%" JSON_INTEGER_FORMAT, text->size ? " " : "", name,
                        json_integer_value(value));
    }
    json_decref(parameters);
    return parameters && !text->failed ? TFK_OK : tfk_no_memory(err);
}

/* With two decimals, and a point whatever the locale. */
static json_t *make_best_time(double best_ms) {
    char *text = tfk_format("%.2f", best_ms);
    json_t *json = text ? json_string(text) : NULL;
    free(text);
    return json;
}

/* CLBlast looks a device up by its own spellings, which are not the drivers'. */
static const char *vendor_name(const char *vendor) {
    if (strcasestr(vendor, "NVIDIA")) return "NVIDIA";
    if (strcasestr(vendor, "Intel")) return "Intel";
    return strstr(vendor, "AMD") || strstr(vendor, "Advanced Micro") ? "AMD" : vendor;
}

static json_t *make_architecture(const char *architecture) {
    long capability = starts_with(architecture, "sm_") ? strtol(architecture + 3, NULL, 10) : 0;
    return capability > 0 ? json_sprintf("SM%ld.%ld", capability / 10, capability % 10)
                          : json_string(architecture);
}

static json_t *make_header(const output_writer *output, const tfk_run *run) {
    const tfk_device *device = &run->device;
    const char *type = *device->type ? device->type : "GPU";
    /* The default name, which lists the parameters, is no name for a family. */
    const char *family = run->name && !strchr(run->name, '(') ? run->name : output->kernel;
    json_t *header = json_pack(
        "{ss so ss so ss ss ss so ss ss ss ss}", "kernel_family", family, "precision",
        json_sprintf("%d", output->precision), "best_kernel", output->kernel, "best_time",
        make_best_time(output->best_ms), "best_parameters",
        tfk_text_string(&output->best_parameters), "clblast_device_type", type,
        "clblast_device_vendor", vendor_name(device->vendor), "clblast_device_architecture",
        make_architecture(device->architecture), "clblast_device_name", device->name, "device",
        device->name, "device_vendor", device->vendor, "device_type", type);
    json_t *arguments = json_object_get(run->details, "arguments"), *value;
    json_t *original = json_object_get(run->details, "clblast");
    const char *key;
    json_object_foreach(original, key, value) {
        bool ours_stands =
            starts_with(key, "clblast_") || strcmp(key, "precision") == 0 ||
            (strcmp(key, "kernel_family") == 0 && !starts_with(json_string_value(value), family));
        if (!ours_stands) tfk_json_put(&header, key, json_incref(value));
    }
    if (original)
        json_object_foreach(arguments, key, value) tfk_json_put(&header, key, json_incref(value));
    for (size_t i = 0; !original && i < run->size.rank && i < TFK_COUNT(size_arguments); i++) {
        tfk_json_put(&header, run->size.rank == 1 ? "arg_n" : size_arguments[i],
                     json_sprintf("%lld", (long long)run->size.along[i]));
    }
    return header;
}

static tfk_status write_result(tfk_writer *writer, void *context, const tfk_run *run,
                               const tfk_trial *trial, tfk_error *err) {
    (void)run, (void)err;
    const output_writer *output = context;
    if (!is_timed(trial)) return TFK_OK;
    tfk_writer_next_record(writer);
    tfk_text_add_json(writer->text,
                      json_pack("{ss sf so}", "kernel", output->kernel, "time", trial->time_ms,
                                "parameters", make_parameters(output, trial->config)));
    return TFK_OK;
}

static tfk_status write_output(tfk_writer *writer, tfk_error *err) {
    TFK_TRY(tfk_writer_need_one_problem(writer, err));
    const tfk_run *run = &writer->source->runs[0];
    output_writer output = {.precision = precision_code(run),
                            .kernel = run->kernel ? run->kernel
                                      : run->name ? run->name
                                                  : "kernel",
                            .best_ms = INFINITY};
    if (!output.precision) {
        return tfk_fail(err, TFK_INVALID, "CLBlast has no precision '%s'; export as t4 or csv",
                        run->precision);
    }
    tfk_status status = tfk_writer_each(writer, survey, &output, err);
    if (!status) {
        tfk_writer_open_member(writer, make_header(&output, run), "results", '[');
        status = tfk_writer_each(writer, write_result, &output, err);
        tfk_text_add(writer->text, "\n]\n}\n");
    }
    tfk_text_clear(&output.best_parameters);
    return status;
}

const tfk_results_format tfk_format_clblast = {
    .name = "clblast", .recognise = recognise_output, .read = read_output, .write = write_output};

const tfk_results_format tfk_format_clblast_database = {
    .name = "clblast-database", .recognise = recognise_database, .read = read_database};
