/* Runs the caller's callbacks for a worker; src/measure/launcher.c is the other half. */
#include <stdlib.h>
#include <string.h>

#include "exec/state.h"

struct tfk_launch {
    tfk_runner *runner;
    tfk_site *site;
    json_t *reply;       /* of the whole request, if the candidate failed */
    tfk_error breakdown; /* of the tuner, which the callback cannot overrule */
};

tfk_status tfk_callback_status(tfk_status status, const char *which, const tfk_error *cause,
                               tfk_error *err) {
    if (status == TFK_OK) return TFK_OK;
    return tfk_fail(err, TFK_CALLBACK, "the %s failed%s%s", which, *cause->message ? ": " : "",
                    cause->message);
}

static tfk_status exchange(tfk_launch *launch, const json_t *order, const tfk_text *given,
                           json_t **answer, tfk_text *taken, tfk_error *err) {
    tfk_status sent = tfk_channel_send(launch->site->worker.channel, order, given, err);
    if (sent == TFK_NO_MEMORY) return sent;
    while (!*answer) {
        TFK_TRY(tfk_runner_check_interrupt(launch->runner, err));
        TFK_TRY(tfk_site_hear(launch->runner, launch->site, TFK_TICK_MS, answer, taken, err));
    }
    return TFK_OK;
}

/* False once the run is over, whether by the candidate's fault or the tuner's. */
static bool is_obeyed(tfk_launch *launch, const json_t *order, const tfk_text *given,
                      json_t **answer, tfk_text *taken) {
    if (launch->reply || launch->breakdown.status) return false;
    /* A lost worker leaves a message here too, though it is no breakdown. */
    tfk_error cause = {0};
    tfk_status status = exchange(launch, order, given, answer, taken, &cause);
    if (status) (void)tfk_fail(&launch->breakdown, status, "%s", cause.message);
    if (!status && !launch->site->busy) launch->reply = json_incref(*answer);
    return !status && !launch->reply;
}

/* Takes over `order`. What comes back is copied to `out`. */
static tfk_status give_order(tfk_launch *launch, json_t *order, const tfk_text *given, void *out,
                             tfk_error *err) {
    json_t *answer = NULL;
    tfk_text taken = {0};
    tfk_status status = TFK_OK;
    if (!launch || !order) {
        status = tfk_fail(err, TFK_INVALID, "a launcher's call needs its handle, names and data");
    } else if (!is_obeyed(launch, order, given, &answer, &taken)) {
        status = tfk_fail(err, TFK_INTERRUPTED, "this run of the candidate has ended");
    } else if (tfk_json_get_int(answer, "done")) {
        status = tfk_fail(err, (tfk_status)tfk_json_get_int(answer, "done"), "%s",
                          tfk_json_get_text(answer, "message"));
    } else if (out && taken.size) {
        memcpy(out, taken.data, taken.size);
    }
    json_decref(order);
    json_decref(answer);
    tfk_text_clear(&taken);
    return status;
}

tfk_status tfk_launch_kernel(tfk_launch *launch, const char *kernel, const size_t *blocks,
                             const size_t *threads, tfk_error *err) {
    if (threads && !(threads[0] && threads[1] && threads[2])) {
        return tfk_fail(err, TFK_INVALID,
                        "a work-group of %zu x %zu x %zu is empty; each size must be at least 1",
                        threads[0], threads[1], threads[2]);
    }
    json_t *order = json_pack("{ss ss}", "do", "launch", "kernel", kernel);
    if (blocks) tfk_json_put(&order, "blocks", tfk_json_triple(blocks));
    if (threads) tfk_json_put(&order, "threads", tfk_json_triple(threads));
    return give_order(launch, order, NULL, NULL, err);
}

tfk_status tfk_launch_swap(tfk_launch *launch, const char *first, const char *second,
                           tfk_error *err) {
    return give_order(launch,
                      json_pack("{ss ss ss}", "do", "swap", "argument", first, "other", second),
                      NULL, NULL, err);
}

static json_t *transfer_order(const char *action, const char *argument, size_t offset,
                              const void *bytes, size_t size) {
    if (!bytes) return NULL;
    return json_pack("{ss ss sI sI}", "do", action, "argument", argument, "offset",
                     (json_int_t)offset, "size", (json_int_t)size);
}

tfk_status tfk_launch_read(tfk_launch *launch, const char *argument, size_t offset, void *bytes,
                           size_t size, tfk_error *err) {
    return give_order(launch, transfer_order("read", argument, offset, bytes, size), NULL, bytes,
                      err);
}

tfk_status tfk_launch_write(tfk_launch *launch, const char *argument, size_t offset,
                            const void *bytes, size_t size, tfk_error *err) {
    const tfk_text given = {.data = (char *)bytes, .size = size};
    return give_order(launch, transfer_order("write", argument, offset, bytes, size), &given, NULL,
                      err);
}

static tfk_status call_launcher(tfk_runner *runner, tfk_site *site, const tfk_config *config,
                                json_t **reply, tfk_error *err) {
    tfk_launch launch = {.runner = runner, .site = site};
    tfk_error cause = {0};
    tfk_status status =
        runner->problem->launcher(runner->problem->launcher_user, config, &launch, &cause);
    if (launch.breakdown.status)
        return tfk_fail(err, launch.breakdown.status, "%s", launch.breakdown.message);
    *reply = launch.reply;
    return launch.reply ? TFK_OK : tfk_callback_status(status, "launcher", &cause, err);
}

static tfk_status call_comparison(const tfk_runner *runner, const tfk_config *config, bool *correct,
                                  tfk_error *err) {
    const tfk_problem *problem = runner->problem;
    size_t count = problem->argument_count;
    const void **pointers = calloc(2 * count + 1, sizeof *pointers);
    size_t *sizes = calloc(count + 1, sizeof *sizes);
    tfk_status status = pointers && sizes ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; i < count && !status; i++) {
        const tfk_place *place = &runner->places[i];
        if (!place->compared) continue;
        pointers[i] = runner->data + place->got_at;
        pointers[count + i] = runner->data + place->expected_at;
        sizes[i] = place->size;
    }
    tfk_error cause = {0};
    if (!status) {
        status = problem->comparison(problem->comparison_user, config, pointers, pointers + count,
                                     sizes, count, correct, &cause);
        status = tfk_callback_status(status, "comparison", &cause, err);
    }
    free(pointers);
    free(sizes);
    return status;
}

static tfk_status call_observer(const tfk_problem *problem, const tfk_config *config,
                                double sample_ms, tfk_error *err) {
    tfk_figures figures = {0};
    tfk_error cause = {0};
    tfk_moment moment = isnan(sample_ms) ? TFK_MOMENT_BEFORE_SAMPLE : TFK_MOMENT_AFTER_SAMPLE;
    tfk_status status =
        isnan(sample_ms) ? TFK_OK : tfk_figures_set(&figures, "sample_ms", sample_ms, &cause);
    if (!status)
        status = problem->observer(problem->observer_user, moment, config, &figures, &cause);
    tfk_figures_clear(&figures);
    return tfk_callback_status(status, "observer", &cause, err);
}

tfk_status tfk_answer_question(tfk_runner *runner, tfk_site *site, const json_t *question,
                               json_t **reply, tfk_error *err) {
    const char *callback = tfk_json_get_text(question, "ask");
    const tfk_config *config = site->jobs[tfk_json_get_int(question, "candidate")]->config;
    bool correct = false;
    if (strcmp(callback, "launcher") == 0) {
        TFK_TRY(call_launcher(runner, site, config, reply, err));
    } else if (strcmp(callback, "comparison") == 0) {
        TFK_TRY(call_comparison(runner, config, &correct, err));
    } else {
        TFK_TRY(call_observer(runner->problem, config, tfk_json_get_number(question, "sample_ms"),
                              err));
    }
    if (*reply) return TFK_OK;
    json_t *answer = json_pack("{sb}", "answer", correct);
    tfk_status status = tfk_channel_send(site->worker.channel, answer, NULL, err);
    json_decref(answer);
    return status == TFK_NO_MEMORY ? status : TFK_OK;
}
