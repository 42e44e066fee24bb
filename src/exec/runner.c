/* Setting a runner up and taking it down, and what it can say about itself. */
#include <errno.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exec/deadline.h"
#include "exec/spare.h"
#include "exec/state.h"
#include "measure/inspect.h"

static tfk_status choose_backends(tfk_runner *runner, const char *wanted, tfk_error *err) {
    const tfk_problem *problem = runner->caller.problem;
    const tfk_backend *own = tfk_backend_for(problem->language), *asked = own;
    if (wanted) TFK_TRY(tfk_backend_named(wanted, &asked, err));
    if (asked != own) {
        return tfk_fail(err, TFK_INVALID,
                        "the kernel's language needs the %s back end, not %s; leave "
                        "the back end out, or change the problem's Language",
                        own->name, asked->name);
    }
    const tfk_backend *other = problem->reference_kernel_count
                                   ? tfk_backend_for(problem->reference_kernels[0]->language)
                                   : own;
    runner->main = runner->foreign = (tfk_measurer){
        own, &runner->caller, &runner->compilers, &runner->data, .leader_ms = NAN, .poison = true};
    runner->foreign.backend = other != own ? other : NULL;
    runner->main.attached = problem->attached;
    runner->main.energy = runner->caller.settings.energy;
    runner->main.shares_borrowed = problem->reference || other != own;
    return TFK_OK;
}

static tfk_reference_kind classify_reference(const tfk_runner *runner) {
    const tfk_problem *problem = runner->caller.problem;
    if (tfk_language_is_program(problem->language)) {
        bool checked = false;
        for (size_t i = 0; i < problem->kernel_count; i++)
            checked |= problem->kernels[i]->commands.check.list.count > 0;
        return checked ? TFK_REFERENCE_COMMAND : TFK_REFERENCE_NONE;
    }
    size_t compared = 0, stored = 0;
    for (size_t i = 0; i < problem->argument_count; i++) {
        compared += runner->data.arguments[i].compared;
        stored += runner->data.arguments[i].expected_is_stored;
    }
    if (!compared) return TFK_REFERENCE_NONE;
    if (stored == compared) return TFK_REFERENCE_DATA;
    if (problem->reference) return TFK_REFERENCE_CALLBACK;
    return problem->reference_kernel_count ? TFK_REFERENCE_KERNEL : TFK_REFERENCE_DEFAULT;
}

static tfk_status request_checker(tfk_runner *runner, tfk_error *err) {
    const tfk_problem *problem = runner->caller.problem;
    tfk_measurer *measurer = &runner->main;
    /* The variable lets tests run the GPUs' way of checking on PoCL. */
    if (!tfk_language_is_gpu(problem->language) ||
        (tfk_device_is_cpu(&measurer->device) && !getenv("TUNEFORK_CHECK_ON_DEVICE")))
        return TFK_OK;
    const char *compiler = problem->kernels[0]->compiler;
    tfk_compilation unit = {.language = problem->language,
                            .source = tfk_inspector_source(),
                            .folder = strdup(""),
                            .compiler = strdup(compiler ? compiler : ""),
                            .architecture = strdup("")};
    if (!unit.source || !unit.folder || !unit.compiler || !unit.architecture) {
        tfk_release(tfk_wire_compilation, &unit);
        return tfk_no_memory(err);
    }
    TFK_TRY(tfk_compilers_request(&runner->compilers, &unit, &measurer->device, true,
                                  &measurer->checker, err));
    measurer->checker->internal = true;
    return tfk_compilers_work(&runner->compilers, 0, NULL, err);
}

/* OMP_NUM_THREADS and its kin decide how fast host code runs. Their order does not. */
static void add_openmp_settings(tfk_hash *key) {
    tfk_hash sum = {0};
    for (char **variable = environ; variable && *variable; variable++) {
        tfk_hash part = {0};
        if (strncmp(*variable, "OMP_", 4) == 0) tfk_hash_add_text(&part, *variable);
        sum = (tfk_hash){sum.high + part.high, sum.low + part.low};
    }
    tfk_hash_add(key, &sum, sizeof sum);
}

static void compute_key(tfk_runner *runner) {
    const tfk_runner_settings *settings = &runner->caller.settings;
    const tfk_device *device = &runner->main.device;
    const int64_t modes[] = {settings->repeats, settings->cache_state, settings->energy,
                             settings->time_all, settings->unchecked};
    const char *parts[] = {device->backend, device->name, device->architecture, device->driver};
    const tfk_headers *headers = &runner->compilers.headers;
    runner->executor.key = tfk_instance_hash(runner->instance);
    tfk_hash_add(&runner->executor.key, &headers->compilers, sizeof(tfk_hash));
    tfk_hash_add(&runner->executor.key, modes, sizeof modes);
    for (size_t i = 0; i < TFK_COUNT(parts); i++)
        tfk_hash_add_text(&runner->executor.key, parts[i]);
    if (!device->max_threads) add_openmp_settings(&runner->executor.key);
    if (!headers->hidden.files.count) return;
    runner->executor.blind_key = runner->executor.key;
    runner->executor.hidden_headers = headers->hidden.hash;
    runner->executor.headers_changed_unix_s = tfk_headers_changed_unix_s(headers);
    tfk_hash_add(&runner->executor.key, &headers->hidden.hash, sizeof(tfk_hash));
}

/* A build that writes anywhere but to a folder of its own could overwrite another's program. */
static bool builds_shared_files(const tfk_problem *problem) {
    for (size_t i = 0; i < problem->kernel_count; i++) {
        const tfk_commands *commands = &problem->kernels[i]->commands;
        const tfk_strings *lists[] = {&commands->build.list, &commands->environment.list};
        bool own_folder = commands->build.list.count == 0;
        for (size_t k = 0; k < TFK_COUNT(lists); k++) {
            for (size_t word = 0; word < lists[k]->count; word++)
                own_folder |= strstr(lists[k]->items[word], "{build}") != NULL;
        }
        if (!own_folder) return true;
    }
    return false;
}

/* Without a reference no harder checks follow, and in a bundle variables have other names. */
static bool can_take_bundles(const tfk_runner *runner) {
    const tfk_problem *problem = runner->caller.problem;
    for (size_t i = 0; i < problem->argument_count; i++) {
        if (problem->arguments[i]->symbol) return false;
    }
    return runner->caller.settings.bundles && runner->main.backend->compile_bundle &&
           runner->executor.reference != TFK_REFERENCE_NONE;
}

/* Results and messages name files, and JSON holds only UTF-8. */
static tfk_status check_folder(const char *folder, tfk_error *err) {
    errno = 0;
    json_t *name = json_string(folder ? folder : "");
    bool accepted = name;
    json_decref(name);
    if (accepted) return TFK_OK;
    if (errno == ENOMEM) return tfk_no_memory(err);
    return tfk_fail(err, TFK_INVALID, "the path of the folder %s is not UTF-8; rename it", folder);
}

/* The driver starts, the compilers load and the inputs are made, all at the same time. */
static tfk_status start_up(tfk_runner *runner, const tfk_size *size,
                           const tfk_runner_settings *settings, tfk_error *err) {
    tfk_caller *caller = &runner->caller;
    const tfk_problem *problem = caller->problem;
    tfk_measurer *measurer = &runner->main;
    caller->settings.unchecked |= problem->unchecked;
    caller->settings.energy |= problem->needs_energy;
    TFK_TRY(check_folder(problem->folder, err));
    TFK_TRY(tfk_instance_create(problem, size, &runner->instance, err));
    TFK_TRY(choose_backends(runner, settings->backend, err));
    TFK_TRY(tfk_host_data_init(&runner->data, runner->instance, caller->settings.unchecked,
                               tfk_spare_data_file(settings->spare), err));
    tfk_spare_hand_over(settings->spare, measurer);
    TFK_TRY(tfk_measurer_request_devices(measurer, err));
    runner->queue.one_at_a_time = builds_shared_files(problem);
    TFK_TRY(tfk_compilers_init(&runner->compilers, caller, runner->instance,
                               runner->queue.one_at_a_time ? 1 : 0, err));
    bool compile_on_device = tfk_language_traits_of(problem->language)->compiles_on_device;
    measurer->own_processes = 1 + (compile_on_device ? runner->compilers.jobs : 0);
    TFK_TRY(tfk_host_data_write_inputs(&runner->data, err));
    runner->executor.reference = classify_reference(runner);

    TFK_TRY(tfk_measurer_choose_device(measurer, settings->device, err));
    TFK_TRY(tfk_spare_open(settings->spare, measurer, err));
    tfk_instance_set_watch(runner->instance, tfk_runner_watch(settings));
    TFK_TRY(tfk_instance_bind(runner->instance, &measurer->device, err));
    tfk_caller_warn_of_doubts(caller, runner->instance);
    if (runner->foreign.backend) {
        TFK_TRY(tfk_measurer_request_devices(&runner->foreign, err));
        TFK_TRY(tfk_measurer_choose_device(&runner->foreign, NULL, err));
    }
    TFK_TRY(tfk_compilers_identify(&runner->compilers, &measurer->device, err));
    compute_key(runner);
    measurer->own_processes += !measurer->attached && measurer->backend->is_held &&
                               measurer->backend->is_held(&measurer->device);
    /* A device that serves one process at a time must go to the measuring worker. */
    if (compile_on_device) TFK_TRY(tfk_measurer_make_ready(measurer, TFK_BENCH_BARE, err));
    return request_checker(runner, err);
}

static void destroy(tfk_executor *self) {
    tfk_runner *runner = (tfk_runner *)self;
    tfk_spare_keep(runner->caller.settings.spare, &runner->main);
    tfk_measurer *measurers[] = {&runner->main, &runner->profiler, &runner->foreign};
    for (size_t i = 0; i < TFK_COUNT(measurers); i++) tfk_worker_begin_stop(&measurers[i]->worker);
    tfk_compilers_begin_stop(&runner->compilers);
    for (size_t i = 0; i < TFK_COUNT(measurers); i++) tfk_measurer_clear(measurers[i]);
    tfk_runner_cancel(&runner->executor);
    tfk_job_destroy(runner->host_reference);
    tfk_job_destroy(runner->sentinel.job);
    tfk_job_destroy(runner->applied);
    tfk_compilers_clear(&runner->compilers);
    tfk_caller_clear(&runner->caller);
    tfk_host_data_clear(&runner->data);
    tfk_twins_clear(&runner->twins);
    tfk_instance_destroy(runner->instance);
    free(runner);
}

static bool can_reuse(const tfk_executor *self, const tfk_trial *trial) {
    const tfk_runner *runner = (const tfk_runner *)self;
    if (tfk_trial_is_excused(trial)) return false;
    return trial->outcome != TFK_OUTCOME_TIMEOUT ||
           tfk_timeout_stands(&runner->caller, trial, runner->main.leader_ms,
                              runner->compilers.deadline_ms);
}

static tfk_status statistics(tfk_executor *self, tfk_figures *out, tfk_error *err) {
    const tfk_runner *runner = (const tfk_runner *)self;
    double started_ms =
        runner->queue.first_trial_ms > 0 ? runner->queue.first_trial_ms : tfk_clock_ms();
    double busy_ms = runner->main.busy_ms + runner->profiler.busy_ms;
    const struct {
        const char *name;
        double value;
    } figures[] = {
        {"startup_ms", started_ms - runner->queue.created_ms},
        {"compile_ms", runner->compilers.compile_ms},
        {"check_ms", runner->queue.check_ms},
        {"timing_ms", runner->queue.timing_ms},
        {"device_busy_ms", busy_ms},
        {"device_idle_ms", fmax(0, tfk_clock_ms() - runner->queue.created_ms - busy_ms)},
        {"jobs", (double)runner->compilers.jobs},
        {"builds", (double)runner->compilers.builds},
        {"bundled_builds", (double)runner->compilers.bundled_builds},
        {"cache_hits", (double)runner->compilers.cache_hits},
        {"distinct_binaries", (double)runner->compilers.binaries.count},
        {"worker_restarts", (double)(runner->main.restarts + runner->foreign.restarts)},
        {"profiler_restarts", (double)runner->profiler.restarts},
        {"drift", runner->sentinel.drift},
    };
    for (size_t i = 0; i < TFK_COUNT(figures); i++)
        TFK_TRY(tfk_figures_set(out, figures[i].name, figures[i].value, err));
    return TFK_OK;
}

static const tfk_executor_ops ops = {
    .destroy = destroy,
    .submit = tfk_runner_submit,
    .collect = tfk_runner_collect,
    .cancel = tfk_runner_cancel,
    .prepare = tfk_runner_prepare,
    .finals = tfk_runner_finals,
    .vet = tfk_runner_vet,
    .enable_profiles = tfk_runner_enable_profiles,
    .set_leader = tfk_runner_set_leader,
    .can_reuse = can_reuse,
    .statistics = statistics,
    .descriptors = tfk_runner_descriptors,
};

bool tfk_executor_is_runner(const tfk_executor *executor) {
    return executor->ops == &ops;
}

tfk_status tfk_runner_create(const tfk_problem *problem, const tfk_size *size,
                             const tfk_runner_settings *settings, tfk_executor **out,
                             tfk_error *err) {
    tfk_runner *runner = calloc(1, sizeof *runner);
    if (!runner) return tfk_no_memory(err);
    runner->queue.created_ms = tfk_clock_ms();
    tfk_status status = tfk_caller_init(&runner->caller, problem, settings, err);
    if (!status) status = start_up(runner, size, settings, err);
    if (status) {
        destroy(&runner->executor);
        return status;
    }
    tfk_executor *executor = *out = &runner->executor;
    executor->ops = &ops;
    executor->instance = runner->instance;
    executor->space = tfk_instance_space(runner->instance);
    executor->device = runner->main.device;
    runner->wants_bundles = can_take_bundles(runner);
    /* For each worker: a bundle that it compiles, one that waits for it, and some for the device.
     */
    size_t depth = runner->wants_bundles ? 2 * TFK_MAX_BUNDLE + 2 : 3;
    executor->deep_window = runner->queue.one_at_a_time ? 1 : depth * runner->compilers.jobs + 2;
    executor->shallow_window = runner->compilers.jobs + 1;
    executor->device_count = 1;
    return TFK_OK;
}
