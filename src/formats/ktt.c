/* KTT's JSON output. Its counter tables are read as CSV. */
#include <string.h>
#include <strings.h>

#include "formats/fields.h"
#include "formats/format.h"

typedef struct field {
    const char *key, *figure;
} field;

static const field costs[] = {
    {"CompilationOverhead", "compile_ms"},
    {"ValidationOverhead", "check_ms"},
    {"SearcherOverhead", "search_ms"},
    {"TotalOverhead", "overhead_ms"},
};

static const field compiler_figures[] = {
    {"RegistersCount", "registers"},        {"LocalMemorySize", "shared_bytes"},
    {"PrivateMemorySize", "spill_bytes"},   {"ConstantMemorySize", "constant_bytes"},
    {"MaxWorkGroupSize", "max_block_size"},
};

static bool recognise(const tfk_json_outline *outline) {
    return strcmp(outline->records_key, "Results") == 0;
}

typedef struct ktt_reader {
    tfk_reader *reader;
    const json_t *metadata;
    double unit_ms;
    json_t *kernel; /* of the current run */
} ktt_reader;

static double volume(const json_t *extent) {
    return tfk_json_get_number(extent, "X") * tfk_json_get_number(extent, "Y") *
           tfk_json_get_number(extent, "Z");
}

static tfk_status read_launch(const ktt_reader *ktt, const json_t *launch, tfk_trial *trial,
                              tfk_error *err) {
    const json_t *compiled = json_object_get(launch, "CompilationData"), *counter;
    for (size_t i = 0; i < TFK_COUNT(compiler_figures); i++) {
        const json_t *value = json_object_get(compiled, compiler_figures[i].key);
        TFK_TRY(tfk_field_figure(&trial->figures, compiler_figures[i].figure, value, err));
    }
    size_t i;
    const json_t *counters = json_object_get(json_object_get(launch, "ProfilingData"), "Counters");
    json_array_foreach(counters, i, counter) {
        TFK_TRY(tfk_field_figure(&trial->counters, tfk_json_get_text(counter, "Name"),
                                 json_object_get(counter, "Value"), err));
    }
    double threads = volume(json_object_get(launch, "LocalSize"));
    double blocks = volume(json_object_get(launch, "GlobalSize"));
    if (strcasecmp(tfk_json_get_text(ktt->metadata, "GlobalSizeType"), "CUDA") != 0)
        blocks = ceil(blocks / threads);
    if (!isfinite(blocks * threads)) return TFK_OK;
    TFK_TRY(tfk_figures_set(&trial->figures, "blocks", blocks, err));
    return tfk_figures_set(&trial->figures, "threads_per_block", threads, err);
}

/* Of several launches, the longest says most about the result. */
static const json_t *longest_launch(const json_t *launches) {
    const json_t *longest = json_array_get(launches, 0), *launch;
    size_t i;
    json_array_foreach(launches, i, launch) {
        if (tfk_json_get_number(launch, "Duration") > tfk_json_get_number(longest, "Duration"))
            longest = launch;
    }
    return longest;
}

static tfk_status read_trial(const ktt_reader *ktt, const json_t *record, tfk_trial *trial,
                             tfk_error *err) {
    size_t at;
    const json_t *pair;
    json_array_foreach(json_object_get(record, "Configuration"), at, pair) {
        TFK_TRY(tfk_field_parameter(trial, tfk_json_get_text(pair, "Name"),
                                    json_object_get(pair, "Value"), err));
    }
    const char *status = tfk_json_get_text(record, "Status");
    if (!tfk_outcome_of_word(status, &trial->outcome)) {
        return tfk_fail(err, TFK_INVALID,
                        "its Status is '%.80s', not Ok, ComputationFailed, CompilationFailed, "
                        "ValidationFailed or DeviceLimitsExceeded",
                        status);
    }
    for (size_t i = 0; i < TFK_COUNT(costs); i++) {
        const json_t *cost = json_object_get(record, costs[i].key);
        TFK_TRY(tfk_field_cost(trial, costs[i].figure, cost, ktt->unit_ms, err));
    }
    TFK_TRY(read_launch(ktt, longest_launch(json_object_get(record, "ComputationResults")), trial,
                        err));
    if (trial->outcome != TFK_OUTCOME_CORRECT) return TFK_OK;
    double duration;
    TFK_TRY(tfk_field_number(json_object_get(record, "TotalDuration"), "TotalDuration", &duration,
                             err));
    trial->time_ms = tfk_to_ms(duration, ktt->unit_ms);
    return TFK_OK;
}

static tfk_status describe_run(ktt_reader *ktt, json_t *kernel, tfk_error *err) {
    json_decref(ktt->kernel);
    ktt->kernel = json_incref(kernel);
    tfk_run *run = tfk_reader_new_run(ktt->reader);
    const char *api = tfk_json_get_text(ktt->metadata, "ComputeApi");
    tfk_device_assign(run->device.name, tfk_json_get_text(ktt->metadata, "Device"));
    if (strcasecmp(api, "OpenCL") == 0) tfk_device_assign(run->device.backend, "opencl");
    if (strcasecmp(api, "CUDA") == 0) {
        tfk_device_assign(run->device.backend, "cuda");
        tfk_device_assign(run->device.vendor, "NVIDIA");
        tfk_device_assign(run->device.type, "GPU");
    }
    run->started_unix_s = tfk_timestamp_parse(tfk_json_get_text(ktt->metadata, "Timestamp"));
    return tfk_text_assign(&run->kernel, json_string_value(kernel), err);
}

static tfk_status read_record(void *context, json_t *record, tfk_error *err) {
    ktt_reader *ktt = context;
    json_t *kernel = json_object_get(record, "KernelName");
    bool other_kernel = json_string_length(kernel) && !json_equal(kernel, ktt->kernel);
    if (ktt->reader->records == 0 || other_kernel) TFK_TRY(describe_run(ktt, kernel, err));
    tfk_trial *trial;
    TFK_TRY(tfk_trial_begin(&trial, err));
    return tfk_reader_add(ktt->reader, trial, read_trial(ktt, record, trial, err), err);
}

static tfk_status read_ktt(tfk_reader *reader, const tfk_json_outline *outline, tfk_error *err) {
    ktt_reader ktt = {.reader = reader, .metadata = json_object_get(outline->header, "Metadata")};
    const char *unit = tfk_json_get_text(ktt.metadata, "TimeUnit");
    ktt.unit_ms = tfk_unit_ms(unit);
    if (ktt.unit_ms == 0) {
        return tfk_fail(err, TFK_INVALID,
                        "Metadata.TimeUnit is '%.40s', not Nanoseconds, Microseconds, Milliseconds "
                        "or Seconds",
                        unit);
    }
    tfk_status status = tfk_json_visit_records(reader, outline, read_record, &ktt, err);
    json_decref(ktt.kernel);
    return status;
}

const tfk_results_format tfk_format_ktt = {.name = "ktt", .recognise = recognise, .read = read_ktt};
