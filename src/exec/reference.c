/* Finds the default configuration, and makes the reference that candidates are held against. */
#include <stdlib.h>
#include <string.h>

#include "exec/doomed.h"
#include "exec/inquiry.h"
#include "exec/state.h"

enum {
    /* Past these, trials start anyway, and the first that runs becomes the reference. */
    MAX_DEFAULT_CANDIDATES = 128,
    CANDIDATES_IN_ORDER = 64,
    MAX_DEFAULT_TIMEOUTS = 3,
    /* If this many cannot even be called, the fault is the problem's. */
    MISMATCHES_TO_BLAME = 4,
};

static void take_yardsticks(tfk_runner *runner, const tfk_response *response) {
    for (size_t i = 0; i < response->yardstick_count; i++) {
        const tfk_yardstick *yardstick = &response->yardsticks[i];
        runner->yardstick.elements += yardstick->elements;
        runner->yardstick.judged += yardstick->judged;
        if (runner->data.inputs != TFK_INPUTS_OWN) continue;
        runner->data.arguments[i].precision = yardstick->precision;
        runner->rounding_error = fmax(runner->rounding_error, yardstick->rounding_error);
    }
}

/* The job's run, if there is a job, gives whatever expected outputs are not stored. */
static tfk_status establish(tfk_runner *runner, tfk_job *job, bool patient, tfk_response *response,
                            tfk_error *err) {
    tfk_measurer *measurer = &runner->main;
    for (measurer->poison = true;; measurer->poison = false) {
        const tfk_order order = {
            .action = TFK_DO_REFERENCE, .poison = measurer->poison, .patient = patient};
        TFK_TRY(tfk_measurer_perform(measurer, TFK_BENCH_CHECKING, order, &job, job != NULL,
                                     response, err));
        /* Poison can crash a sound kernel, say one that keeps a counter in its output. */
        if (!measurer->poison || !response->probing) break;
        tfk_response_clear(response);
    }
    measurer->judged = measurer->has_reference = !response->status;
    runner->reference_ms += response->busy_ms;
    take_yardsticks(runner, response);
    runner->finite_elements = runner->yardstick.judged;
    return TFK_OK;
}

/* Sets `failure` unless the job runs. If `as_reference`, its run is the reference's. */
static tfk_status try_job(tfk_runner *runner, tfk_job *job, bool as_reference,
                          tfk_response *failure, tfk_error *err) {
    /* The inputs can travel while it compiles. */
    if (!tfk_job_is_built(job))
        TFK_TRY(tfk_measurer_make_ready(&runner->main, TFK_BENCH_CHECKING, err));
    TFK_TRY(tfk_job_await(job, failure, err));
    if (failure->status) return TFK_OK;
    TFK_TRY(as_reference
                ? establish(runner, job, false, failure, err)
                : tfk_measurer_perform(&runner->main, TFK_BENCH_CHECKING,
                                       (tfk_order){.action = TFK_DO_ONCE}, &job, 1, failure, err));
    if (failure->status) return tfk_twins_remember(&runner->twins, job, failure, err);
    tfk_response_clear(failure);
    return TFK_OK;
}

tfk_status tfk_runner_plan(tfk_runner *runner, const tfk_index *point, bool of_reference,
                           tfk_job **job, tfk_error *err) {
    const tfk_measurer *measurer =
        of_reference && runner->foreign.backend ? &runner->foreign : &runner->main;
    TFK_TRY(tfk_job_create(runner->instance, &runner->compilers, point, job, err));
    (*job)->instance = runner->data.instance;
    return tfk_job_plan(*job, &measurer->device, of_reference, true, err);
}

tfk_status tfk_runner_admit(tfk_runner *runner, const tfk_job *job, tfk_response *failure,
                            tfk_error *err) {
    TFK_TRY(tfk_job_await(job, failure, err));
    if (failure->status || runner->main.judged ||
        runner->executor.reference != TFK_REFERENCE_DEFAULT)
        return TFK_OK;
    TFK_TRY(tfk_twins_recall(&runner->twins, job, failure, err));
    if (failure->status) return TFK_OK;
    tfk_job *copy = NULL;
    tfk_status status = tfk_runner_plan(runner, job->point, false, &copy, err);
    if (!status) status = try_job(runner, copy, true, failure, err);
    if (status || failure->status) {
        tfk_job_destroy(copy);
        return status;
    }
    runner->main.reference = copy;
    char *text = tfk_config_text(copy->config);
    tfk_caller_warn(&runner->caller,
                    "the default does not run, so the output of %s stands in as the reference",
                    text ? text : "another configuration");
    free(text);
    return TFK_OK;
}

typedef struct default_search {
    tfk_job *jobs[MAX_DEFAULT_CANDIDATES];
    size_t planned;
    tfk_rank next_rank;
    tfk_random random;
    tfk_response first_failure;
    size_t tried, mismatches, timeouts;
} default_search;

/* The first of the jobs is the preferred point, and the next follow the space's order. The rest
 * are random, in case that whole corner is invalid. */
static tfk_status plan_ahead(tfk_runner *runner, default_search *search, size_t wanted,
                             tfk_error *err) {
    const tfk_space *space = tfk_instance_space(runner->instance);
    size_t point_bytes = tfk_space_parameter_count(space) * sizeof(tfk_index);
    while (search->planned < wanted && search->planned < MAX_DEFAULT_CANDIDATES &&
           search->next_rank < tfk_space_count(space)) {
        tfk_index point[TFK_MAX_PARAMETERS];
        bool all_fit = tfk_space_count(space) < MAX_DEFAULT_CANDIDATES;
        if (all_fit || search->planned < CANDIDATES_IN_ORDER) {
            tfk_space_point_at(space, search->next_rank++, point);
        } else {
            tfk_space_sample(space, &search->random, point);
        }
        if (memcmp(point, search->jobs[0]->point, point_bytes) == 0) continue;
        TFK_TRY(tfk_runner_plan(runner, point, false, &search->jobs[search->planned++], err));
    }
    return TFK_OK;
}

static tfk_status find_default(tfk_runner *runner, default_search *search, bool as_reference,
                               tfk_job **found, tfk_error *err) {
    while (search->tried < search->planned && search->timeouts < MAX_DEFAULT_TIMEOUTS) {
        tfk_job **job = &search->jobs[search->tried++];
        tfk_response failure = {0};
        tfk_status status = try_job(runner, *job, as_reference, &failure, err);
        search->mismatches += failure.status == TFK_MISMATCH;
        search->timeouts += failure.status == TFK_FAULT(TIMEOUT);
        if (!status && !failure.status) {
            *found = *job;
            *job = NULL;
            return TFK_OK;
        }
        if (search->tried == 1) search->first_failure = failure;
        if (search->tried > 1) tfk_response_clear(&failure);
        TFK_TRY(status);
        if (search->tried == 1 && search->first_failure.status == TFK_FAULT(COMPILE)) {
            TFK_TRY(tfk_probe_for_doom(&runner->caller, *job, &runner->main.device,
                                       tfk_response_log(&search->first_failure),
                                       &runner->executor.doomed, err));
        }
        if (runner->executor.doomed) break;
        if (search->mismatches == search->tried && search->tried == MISMATCHES_TO_BLAME) break;
        TFK_TRY(plan_ahead(runner, search, search->tried + runner->compilers.jobs, err));
    }
    if (search->first_failure.status != TFK_MISMATCH) return TFK_OK;
    const char *path = runner->caller.problem->path;
    return tfk_fail(err, TFK_INVALID, "%s%sKernelName and Arguments must match the kernel: %s",
                    path ? path : "", path ? ": " : "", tfk_response_log(&search->first_failure));
}

/* `*found` stays NULL if nothing runs. */
static tfk_status choose_default(tfk_runner *runner, const tfk_index *preferred, bool as_reference,
                                 tfk_job **found, tfk_error *err) {
    default_search search = {.planned = 1, .random = tfk_random_seeded(0)};
    tfk_status status = tfk_runner_plan(runner, preferred, false, &search.jobs[0], err);
    if (!status) status = find_default(runner, &search, as_reference, found, err);
    for (size_t i = 0; i < search.planned; i++) tfk_job_destroy(search.jobs[i]);
    tfk_response_clear(&search.first_failure);
    return status;
}

static tfk_status blame_reference(const tfk_runner *runner, const tfk_response *response,
                                  tfk_error *err) {
    if (!response->status) return TFK_OK;
    const char *path = runner->caller.problem->path;
    return tfk_fail(err, TFK_INVALID,
                    "%s%sthe Reference kernel failed (%s), so nothing can be checked: %s",
                    path ? path : "", path ? ": " : "",
                    tfk_outcome_name(tfk_response_outcome(response)), tfk_response_log(response));
}

/* Runs a reference kernel: where it judges candidates, or on another back end into the data file.
 */
static tfk_status run_reference_kernel(tfk_runner *runner, tfk_job *job, tfk_error *err) {
    tfk_response response = {0};
    tfk_status status = tfk_job_await(job, &response, err);
    if (!status && !response.status && runner->foreign.backend) {
        const tfk_order order = {.action = TFK_DO_ONCE,
                                 .outputs_to = TFK_PLACE_EXPECTED,
                                 .patient = runner->data.inputs == TFK_INPUTS_OWN,
                                 .least_deadline_ms = tfk_runner_patience_ms(runner)};
        status = tfk_measurer_perform(&runner->foreign, TFK_BENCH_RUNNING, order, &job, 1,
                                      &response, err);
        tfk_measurer_stop(&runner->foreign, NULL);
    } else if (!status && !response.status) {
        status = establish(runner, job, true, &response, err);
    }
    if (!status) status = blame_reference(runner, &response, err);
    tfk_response_clear(&response);
    return status;
}

static bool expects_from_host(const tfk_runner *runner) {
    return runner->executor.reference == TFK_REFERENCE_CALLBACK ||
           (runner->executor.reference == TFK_REFERENCE_KERNEL && runner->foreign.backend);
}

static tfk_status compute_on_host(tfk_runner *runner, tfk_error *err) {
    /* Setting up is what brings the caller's own buffers to the host. */
    if (runner->main.attached)
        TFK_TRY(tfk_measurer_make_ready(&runner->main, TFK_BENCH_RUNNING, err));
    if (runner->executor.reference == TFK_REFERENCE_CALLBACK)
        return tfk_host_data_call_reference(&runner->data, runner->host_reference->point, err);
    TFK_TRY(run_reference_kernel(runner, runner->host_reference, err));
    for (size_t i = 0; i < runner->caller.problem->argument_count; i++)
        runner->data.arguments[i].expected_is_stored = runner->data.arguments[i].compared;
    return TFK_OK;
}

bool tfk_runner_can_redraw(const tfk_runner *runner) {
    for (size_t i = 0; i < runner->data.argument_count; i++) {
        if (runner->data.arguments[i].compared && tfk_instance_has_expected(runner->instance, i))
            return false;
    }
    return runner->main.judged && tfk_host_data_has_random_inputs(&runner->data);
}

static tfk_status rewrite_inputs(tfk_runner *runner, tfk_inputs inputs, const tfk_draw *draw,
                                 tfk_error *err) {
    runner->data.inputs = inputs;
    runner->data.draw = *draw;
    /* A device repeats data far faster than it can be sent. */
    bool brief = runner->data.draw.brief = runner->main.checker && !expects_from_host(runner);
    for (size_t i = 0; i < runner->data.argument_count; i++) {
        runner->data.arguments[i].period =
            brief ? tfk_draw_period(runner->data.instance, i, draw) : 0;
    }
    TFK_TRY(tfk_host_data_write_inputs(&runner->data, err));
    return expects_from_host(runner) ? compute_on_host(runner, err) : TFK_OK;
}

tfk_status tfk_runner_use_draw(tfk_runner *runner, uint64_t draw, tfk_error *err) {
    if (draw && !tfk_runner_can_redraw(runner)) draw = 0;
    if (runner->data.inputs == TFK_INPUTS_OWN && runner->data.draw.number == draw) return TFK_OK;
    return rewrite_inputs(runner, TFK_INPUTS_OWN, &(tfk_draw){.number = draw}, err);
}

tfk_status tfk_runner_vary(tfk_runner *runner, tfk_inputs inputs, const tfk_draw *draw,
                           tfk_error *err) {
    tfk_measurer *measurer = &runner->main;
    runner->yardstick = (tfk_yardstick){0};
    tfk_status status = rewrite_inputs(runner, inputs, draw, err);
    if (status) return status == TFK_INVALID ? TFK_OK : status;
    const tfk_order order = {.action = TFK_DO_REFERENCE,
                             .poison = measurer->poison,
                             .least_deadline_ms = tfk_runner_patience_ms(runner)};
    tfk_response response = {0};
    if (measurer->reference) status = tfk_job_await(measurer->reference, &response, err);
    /* Else the measurer would make the reference itself, and take its failure for a breakdown. */
    measurer->judged = false;
    if (!status && !response.status) {
        status = tfk_measurer_perform(measurer, TFK_BENCH_CHECKING, order, &measurer->reference,
                                      measurer->reference != NULL, &response, err);
    }
    measurer->judged = true;
    measurer->has_reference = !status && !response.status;
    take_yardsticks(runner, &response);
    tfk_response_clear(&response);
    return status;
}

tfk_status tfk_runner_resize(tfk_runner *runner, const tfk_size *size, tfk_resized *out,
                             tfk_error *err) {
    *out = (tfk_resized){NULL, runner->main.reference, runner->host_reference};
    runner->main.reference = runner->host_reference = NULL;
    TFK_TRY(tfk_instance_create(runner->caller.problem, size, &out->instance, err));
    TFK_TRY(tfk_host_data_resize(&runner->data, out->instance, err));
    bool by_kernel = runner->executor.reference == TFK_REFERENCE_KERNEL && !runner->foreign.backend;
    if (out->reference)
        TFK_TRY(tfk_runner_plan(runner, out->reference->point, by_kernel, &runner->main.reference,
                                err));
    if (!out->host_reference) return TFK_OK;
    return tfk_runner_plan(runner, out->host_reference->point, true, &runner->host_reference, err);
}

void tfk_runner_undo_resize(tfk_runner *runner, tfk_resized *resized) {
    tfk_job_destroy(runner->main.reference);
    tfk_job_destroy(runner->host_reference);
    runner->main.reference = resized->reference;
    runner->host_reference = resized->host_reference;
    tfk_host_data_resize(&runner->data, runner->instance, NULL);
    tfk_instance_destroy(resized->instance);
}

/* The reference kernel is built with the default configuration, so that must be known to run. */
static tfk_status prepare_with_kernel(tfk_runner *runner, tfk_index *chosen, size_t point_bytes,
                                      tfk_error *err) {
    tfk_job *found = NULL;
    TFK_TRY(choose_default(runner, chosen, false, &found, err));
    bool changed = found && memcmp(chosen, found->point, point_bytes) != 0;
    if (changed) memcpy(chosen, found->point, point_bytes);
    bool runs = found;
    tfk_job_destroy(found);
    if (changed) {
        tfk_job_destroy(runner->main.reference);
        runner->main.reference = NULL;
        TFK_TRY(tfk_runner_plan(runner, chosen, true, &runner->main.reference, err));
    }
    tfk_status status = run_reference_kernel(runner, runner->main.reference, err);
    if (status == TFK_INVALID && !runs)
        tfk_error_prefix(err, "no configuration that was tried runs");
    return status;
}

static tfk_status prepare_with_default(tfk_runner *runner, tfk_index *chosen, size_t point_bytes,
                                       tfk_error *err) {
    tfk_reference_kind kind = runner->executor.reference;
    bool compares = kind != TFK_REFERENCE_NONE && kind != TFK_REFERENCE_COMMAND;
    if (expects_from_host(runner)) {
        tfk_job **job = &runner->host_reference;
        TFK_TRY(kind == TFK_REFERENCE_KERNEL
                    ? tfk_runner_plan(runner, chosen, true, job, err)
                    : tfk_job_create(runner->instance, &runner->compilers, chosen, job, err));
        double before_ms = tfk_clock_ms();
        TFK_TRY(compute_on_host(runner, err));
        runner->reference_ms = tfk_clock_ms() - before_ms;
    }
    /* A whole program takes too long to run twice just to name a default. */
    if (tfk_language_is_program(runner->caller.problem->language)) return TFK_OK;
    TFK_TRY(choose_default(runner, chosen, compares, &runner->main.reference, err));
    if (runner->main.reference) memcpy(chosen, runner->main.reference->point, point_bytes);
    /* With stored outputs, the default only shows what may be poisoned. */
    runner->main.judged |= compares && kind != TFK_REFERENCE_DEFAULT;
    return TFK_OK;
}

/* A buffer that is also written is more often a sum that starts at zero than an input. */
static void warn_of_uniform_inputs(tfk_runner *runner) {
    const tfk_host_data *data = &runner->data;
    bool any_varies = false;
    for (size_t i = 0; i < data->argument_count; i++)
        any_varies |= data->arguments[i].size && !tfk_host_data_is_uniform(data, i);
    for (size_t i = 0; i < data->argument_count; i++) {
        const tfk_declaration *declared = &data->arguments[i];
        bool is_input = declared->access == TFK_ACCESS_READ ||
                        (declared->access == TFK_ACCESS_READ_WRITE && !any_varies &&
                         declared->is_constant && memcmp(declared->constant, (char[8]){0}, 8) != 0);
        if (!is_input || !tfk_host_data_is_uniform(data, i)) continue;
        tfk_caller_warn(&runner->caller,
                        "the input %s is constant, so the check is weak: a kernel that reads the "
                        "wrong elements would pass; fill it with random data",
                        declared->name);
    }
}

tfk_status tfk_runner_prepare(tfk_executor *self, const tfk_index *preferred, tfk_index *chosen,
                              tfk_error *err) {
    tfk_runner *runner = (tfk_runner *)self;
    tfk_index unwanted[TFK_MAX_PARAMETERS];
    if (!chosen) chosen = unwanted;
    if (runner->prepared) return tfk_fail(err, TFK_INVALID, "the reference has been made already");
    size_t point_bytes =
        tfk_space_parameter_count(tfk_instance_space(runner->instance)) * sizeof *chosen;
    if (preferred) {
        memmove(chosen, preferred, point_bytes);
    } else {
        tfk_instance_default(runner->instance, chosen);
    }
    bool by_kernel = runner->executor.reference == TFK_REFERENCE_KERNEL && !runner->foreign.backend;
    /* Every trial waits for the reference, so it gets the first compiler that is free. */
    if (by_kernel) TFK_TRY(tfk_runner_plan(runner, chosen, true, &runner->main.reference, err));
    const tfk_kernel_inquiry inquiry = {runner->instance, &runner->compilers, &runner->main.device};
    TFK_TRY(tfk_inquire_arguments(&inquiry, chosen, &runner->caller, err));
    if (runner->executor.reference == TFK_REFERENCE_NONE && !runner->caller.settings.unchecked) {
        tfk_caller_warn(&runner->caller,
                        tfk_language_is_program(runner->caller.problem->language)
                            ? "there is no check command, so a wrong result could win"
                            : "no argument is a compared output, so a wrong result could win");
    }
    if (runner->executor.reference != TFK_REFERENCE_NONE) warn_of_uniform_inputs(runner);
    TFK_TRY(
        (by_kernel ? prepare_with_kernel : prepare_with_default)(runner, chosen, point_bytes, err));
    runner->prepared = true;
    if (runner->wants_bundles && runner->main.judged)
        tfk_compilers_allow_bundles(&runner->compilers);
    return TFK_OK;
}
