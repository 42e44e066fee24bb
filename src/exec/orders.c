/* Sees a measurer's orders through, after those that a new worker needs first. */
#include "exec/measurer.h"

static bool has_lost_files(const tfk_job *job) {
    for (size_t i = 0; i < job->artifact_count; i++) {
        if (tfk_artifact_is_lost(job->artifacts[i])) return true;
    }
    return false;
}

tfk_status tfk_measurer_poll(tfk_measurer *measurer, double wait_ms, tfk_response *out,
                             tfk_error *err) {
    tfk_status status = tfk_measurer_hear(measurer, wait_ms, out, err);
    if (!status && out->kind && measurer->busy) {
        tfk_response question = *out;
        *out = (tfk_response){0};
        status = tfk_measurer_answer(measurer, &question, out, err);
        tfk_response_clear(&question);
    }
    /* The worker is in the middle of an order that nobody will see through. */
    if (status) tfk_measurer_stop(measurer, NULL);
    if (measurer->job_count) measurer->busy_ms += out->busy_ms;
    for (size_t i = 0; out->status && i < measurer->job_count; i++)
        out->from_outside |= has_lost_files(measurer->jobs[i]);
    return status;
}

tfk_status tfk_measurer_await(tfk_measurer *measurer, tfk_response *out, tfk_error *err) {
    tfk_status status = TFK_OK;
    while (!out->kind && !status) {
        status = tfk_caller_check_interrupt(measurer->caller, err);
        if (!status) status = tfk_measurer_poll(measurer, TFK_TICK_MS, out, err);
    }
    if (status) tfk_measurer_stop(measurer, NULL);
    tfk_compilers_pause(measurer->compilers, false);
    return status;
}

tfk_status tfk_measurer_begin_opening(tfk_measurer *measurer, tfk_error *err) {
    const tfk_order order = {.action = TFK_DO_OPEN,
                             .device = measurer->device,
                             .profiles = measurer->profiles,
                             .energy = measurer->energy};
    TFK_TRY(tfk_measurer_send(measurer, order, NULL, 0, err));
    measurer->opening = true;
    return TFK_OK;
}

static tfk_setup describe_setup(const tfk_measurer *measurer, tfk_bench_mode mode) {
    const tfk_problem *problem = measurer->caller->problem;
    const tfk_runner_settings *settings = &measurer->caller->settings;
    tfk_setup setup = {
        .arguments = measurer->data->arguments,
        .argument_count = measurer->backend->allocate ? measurer->data->argument_count : 0,
        .mode = mode,
        .inputs = measurer->data->inputs,
        .same_range = measurer->data->draw.spread == TFK_SPREAD_DECLARED,
        .repeats = (size_t)settings->repeats,
        .own_processes = measurer->own_processes,
        .cold = mode == TFK_BENCH_CHECKING && settings->cache_state,
        .energy = settings->energy,
        .time_all = settings->time_all,
        .unbatched = problem->launcher,
        .comparison = problem->comparison && !settings->unchecked,
        .observer = problem->observer,
        .borrows = measurer->attached,
        .shares_borrowed = measurer->shares_borrowed,
    };
    for (size_t i = 0; i < problem->kernel_count; i++)
        setup.unbatched |= problem->kernels[i]->returns_time;
    return setup;
}

static tfk_status send_setup(tfk_measurer *measurer, tfk_bench_mode mode, tfk_error *err) {
    tfk_order order = {.action = TFK_DO_SET_UP, .setup = describe_setup(measurer, mode)};
    const tfk_artifact *checker = measurer->checker;
    if (checker && mode == TFK_BENCH_CHECKING) {
        TFK_TRY(tfk_compilers_await(measurer->compilers, checker, err));
        if (tfk_artifact_failed(checker) && !measurer->backend->map) {
            return tfk_fail(err, TFK_UNAVAILABLE, "the compiler cannot build for %s (%s): %s",
                            measurer->device.name, measurer->device.architecture,
                            tfk_text_string(&checker->reply.binary.log));
        }
        order.setup.checker = checker->reply.binary.code;
    }
    measurer->mode = mode;
    measurer->version = measurer->data->version;
    measurer->has_reference = false;
    return tfk_measurer_send(measurer, order, NULL, 0, err);
}

/* Sends what the worker needs next, or nothing if it is ready. */
static tfk_status send_next_stage(tfk_measurer *measurer, tfk_bench_mode mode, tfk_error *err) {
    if (!measurer->open)
        return measurer->opening ? TFK_OK : tfk_measurer_begin_opening(measurer, err);
    if (mode == TFK_BENCH_BARE) return TFK_OK;
    if (measurer->mode != mode || measurer->version != measurer->data->version)
        return send_setup(measurer, mode, err);
    if (mode != TFK_BENCH_CHECKING || !measurer->judged || measurer->has_reference) return TFK_OK;
    measurer->has_reference = true;
    const tfk_order order = {
        .action = TFK_DO_REFERENCE, .poison = measurer->poison, .patient = true};
    return tfk_measurer_send(measurer, order, &measurer->reference, measurer->reference != NULL,
                             err);
}

tfk_status tfk_measurer_make_ready(tfk_measurer *measurer, tfk_bench_mode mode, tfk_error *err) {
    for (int failures = 0;;) {
        TFK_TRY(send_next_stage(measurer, mode, err));
        if (!measurer->busy) return TFK_OK;
        bool was_opening = !measurer->open;
        tfk_response response = {0};
        tfk_status status = tfk_measurer_await(measurer, &response, err);
        if (status == TFK_UNAVAILABLE && was_opening && tfk_measurer_evict_others(measurer))
            continue;
        measurer->open = measurer->worker.running;
        if (!status && response.status) {
            tfk_measurer_stop(measurer, NULL);
            /* Kills from outside pass; what fails by itself will again. */
            failures += tfk_response_is_unfair(&response) ? 1 : 8;
        }
        if (failures >= 16) {
            status =
                tfk_fail(err, TFK_IO, "a worker cannot set up the inputs and reference on %s: %s",
                         measurer->device.name, tfk_response_log(&response));
        }
        tfk_response_clear(&response);
        TFK_TRY(status);
    }
}

tfk_status tfk_measurer_perform(tfk_measurer *measurer, tfk_bench_mode mode, tfk_order order,
                                tfk_job *const *jobs, size_t count, tfk_response *out,
                                tfk_error *err) {
    for (int attempt = 1;; attempt++) {
        TFK_TRY(tfk_measurer_make_ready(measurer, mode, err));
        TFK_TRY(tfk_measurer_send(measurer, order, jobs, count, err));
        TFK_TRY(tfk_measurer_await(measurer, out, err));
        if (!tfk_response_is_unfair(out) || attempt == TFK_MAX_ATTEMPTS) return TFK_OK;
        tfk_response_clear(out);
        for (size_t i = 0; i < count; i++) {
            TFK_TRY(tfk_job_await(jobs[i], out, err));
            out->candidate = i;
            if (out->kind) return TFK_OK;
        }
        out->candidate = 0;
    }
}
