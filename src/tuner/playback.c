#include "tuner/playback.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/table.h"

typedef struct row {
    tfk_trial *trial;   /* the recording's */
    tfk_trial *profile; /* our own; made when there are counters, or when it is asked for */
} row;

typedef struct request {
    uint64_t ticket;
    tfk_trial *answer;
} request;

typedef struct playback {
    tfk_executor base;
    tfk_space *space;
    tfk_objective objective;
    row *rows;
    size_t row_count;
    tfk_table positions; /* of each point among the rows */
    bool has_counters;
    request *queue;
    size_t next, queued, queue_capacity;
} playback;

static void playback_destroy(tfk_executor *executor) {
    playback *self = (playback *)executor;
    for (size_t i = 0; i < self->row_count; i++) tfk_trial_destroy(self->rows[i].profile);
    free(self->rows);
    free(self->queue);
    tfk_table_clear(&self->positions);
    tfk_space_destroy(self->space);
    free(self);
}

static tfk_status make_profile(row *entry, tfk_error *err) {
    if (entry->profile) return TFK_OK;
    entry->profile = tfk_trial_create();
    if (!entry->profile) return tfk_no_memory(err);
    return tfk_config_copy(entry->trial->config, &entry->profile->config, err);
}

static tfk_status playback_submit(tfk_executor *executor, uint64_t ticket, tfk_task task,
                                  const tfk_index *point, tfk_error *err) {
    playback *self = (playback *)executor;
    size_t position;
    if (!tfk_table_find(&self->positions, tfk_space_hash(self->space, point), &position))
        return tfk_fail(err, TFK_INVALID, "the recording lacks a configuration that was asked for");
    row *entry = &self->rows[position];
    if (task == TFK_TASK_PROFILE) TFK_TRY(make_profile(entry, err));
    if (!TFK_RESERVE(self->queue, self->queue_capacity, self->queued + 1))
        return tfk_no_memory(err);
    self->queue[self->queued++] =
        (request){ticket, task == TFK_TASK_PROFILE ? entry->profile : entry->trial};
    return TFK_OK;
}

static tfk_status playback_collect(tfk_executor *executor, double wait_ms, uint64_t *ticket,
                                   tfk_trial **out, tfk_error *err) {
    (void)wait_ms, (void)err;
    playback *self = (playback *)executor;
    *out = NULL;
    if (self->next == self->queued) return TFK_OK;
    *ticket = self->queue[self->next].ticket;
    *out = self->queue[self->next++].answer;
    return TFK_OK;
}

static void playback_cancel(tfk_executor *executor) {
    playback *self = (playback *)executor;
    self->next = self->queued = 0;
}

static const tfk_executor_ops playback_ops = {
    .destroy = playback_destroy,
    .submit = playback_submit,
    .collect = playback_collect,
    .cancel = playback_cancel,
};

/* Numbers ascend, and come before strings. */
static int compare_values(const void *left, const void *right) {
    const tfk_value *a = left, *b = right;
    bool a_is_text = a->kind == TFK_VALUE_STRING, b_is_text = b->kind == TFK_VALUE_STRING;
    if (a_is_text && b_is_text) return strcmp(a->as.string, b->as.string);
    if (a_is_text || b_is_text) return a_is_text - b_is_text;
    if (a->kind != TFK_VALUE_FLOAT && b->kind != TFK_VALUE_FLOAT)
        return (a->as.integer > b->as.integer) - (a->as.integer < b->as.integer);
    double x = tfk_value_number(*a), y = tfk_value_number(*b);
    return (x > y) - (x < y);
}

/* `values` has room for one from each trial. */
static tfk_status add_recorded_parameter(tfk_space *space, const tfk_recording *recording,
                                         const char *name, tfk_value *values, tfk_error *err) {
    size_t count = 0, distinct = 0;
    for (size_t i = 0; i < recording->count; i++) {
        const tfk_value *value = tfk_config_find(recording->trials[i]->config, name);
        if (!value)
            return tfk_fail(err, TFK_INVALID, "record %zu has no value for %s", i + 1, name);
        /* Recordings are mostly in order, so this leaves little to sort. */
        if (count == 0 || !tfk_value_equal(values[count - 1], *value)) values[count++] = *value;
    }
    qsort(values, count, sizeof *values, compare_values);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !tfk_value_equal(values[distinct - 1], values[i]))
            values[distinct++] = values[i];
    }
    return tfk_space_add_parameter(space, name, values, distinct, err);
}

static tfk_status add_recorded_parameters(tfk_space *space, const tfk_recording *recording,
                                          tfk_error *err) {
    tfk_value *values = calloc(recording->count, sizeof *values);
    if (!values) return tfk_no_memory(err);
    const tfk_config *first = recording->trials[0]->config;
    tfk_status status = TFK_OK;
    for (size_t i = 0; !status && i < tfk_config_count(first); i++)
        status = add_recorded_parameter(space, recording, tfk_config_name(first, i), values, err);
    free(values);
    return status;
}

static tfk_status copy_parameters(tfk_space *space, const tfk_space *model, tfk_error *err) {
    tfk_status status = TFK_OK;
    for (size_t i = 0; !status && i < tfk_space_parameter_count(model); i++) {
        size_t count = tfk_space_value_count(model, i);
        tfk_value *values = calloc(count, sizeof *values);
        if (!values) return tfk_no_memory(err);
        for (tfk_index k = 0; k < count; k++) values[k] = tfk_space_value(model, i, k);
        status =
            tfk_space_add_parameter(space, tfk_space_parameter_name(model, i), values, count, err);
        free(values);
    }
    return status;
}

static bool is_better(const playback *self, const tfk_trial *trial, const tfk_trial *standing) {
    if (trial->outcome != TFK_OUTCOME_CORRECT) return false;
    return !standing || standing->outcome != TFK_OUTCOME_CORRECT ||
           tfk_objective_cost(&self->objective, trial) <
               tfk_objective_cost(&self->objective, standing);
}

static tfk_status add_row(playback *self, tfk_trial *trial, const tfk_index *point,
                          tfk_error *err) {
    tfk_hash key = tfk_space_hash(self->space, point);
    size_t position = self->row_count;
    if (!tfk_table_find(&self->positions, key, &position)) {
        if (!tfk_table_put(&self->positions, key, position)) return tfk_no_memory(err);
        self->row_count++;
    }
    row *entry = &self->rows[position];
    if (!entry->trial || is_better(self, trial, entry->trial)) entry->trial = trial;
    if (trial->counters.count == 0) return TFK_OK;
    TFK_TRY(make_profile(entry, err));
    tfk_figures_clear(&entry->profile->counters);
    entry->profile->counters = trial->counters;
    trial->counters = (tfk_figures){0};
    self->has_counters = true;
    return TFK_OK;
}

/* Writes each row's point to `points`. */
static tfk_status add_rows(playback *self, tfk_recording *recording, tfk_index *points,
                           tfk_error *err) {
    const tfk_space *valid = self->base.instance ? tfk_instance_space(self->base.instance) : NULL;
    size_t width = tfk_space_parameter_count(self->space);
    tfk_error why = {.message = "the problem's constraints rule them out"};
    for (size_t i = 0; i < recording->count; i++) {
        tfk_index *point = points + self->row_count * width;
        tfk_status status = tfk_space_point(self->space, recording->trials[i]->config, point, &why);
        if (valid && (status || !tfk_space_contains(valid, point))) continue;
        if (status) return tfk_fail(err, status, "record %zu: %s", i + 1, why.message);
        TFK_TRY(add_row(self, recording->trials[i], point, err));
    }
    if (self->row_count > 0) return TFK_OK;
    return tfk_fail(err, TFK_INVALID, "no record is a configuration of the problem: %s",
                    why.message);
}

static tfk_status build(playback *self, tfk_recording *recording, tfk_error *err) {
    if (recording->count == 0) return tfk_fail(err, TFK_INVALID, "it has no records");
    const tfk_instance *instance = self->base.instance;
    TFK_TRY(tfk_space_create(&self->space, err));
    TFK_TRY(instance ? copy_parameters(self->space, tfk_instance_space(instance), err)
                     : add_recorded_parameters(self->space, recording, err));
    self->base.space = self->space;
    self->rows = calloc(recording->count, sizeof *self->rows);
    tfk_index *points =
        calloc(recording->count * tfk_space_parameter_count(self->space) + 1, sizeof *points);
    tfk_status status =
        self->rows && points ? add_rows(self, recording, points, err) : tfk_no_memory(err);
    if (!status) status = tfk_space_build_from_points(self->space, points, self->row_count, err);
    free(points);
    return status;
}

tfk_status tfk_playback_create(tfk_recording *recording, const tfk_instance *instance,
                               const tfk_objective *objective, tfk_executor **out, tfk_error *err) {
    playback *self = calloc(1, sizeof *self);
    if (!self) return tfk_no_memory(err);
    self->objective = *objective;
    self->base = (tfk_executor){.ops = &playback_ops,
                                .instance = instance,
                                .device = recording->run.device,
                                .deep_window = 1,
                                .shallow_window = 1,
                                .device_count = 1,
                                .recorded = true};
    tfk_status status = build(self, recording, err);
    if (status) {
        playback_destroy(&self->base);
        return status;
    }
    *out = &self->base;
    return TFK_OK;
}

bool tfk_playback_has_counters(const tfk_executor *executor) {
    return ((const playback *)executor)->has_counters;
}

const tfk_trial *tfk_playback_optimum(const tfk_executor *executor) {
    const playback *self = (const playback *)executor;
    const tfk_trial *best = NULL;
    for (size_t i = 0; i < self->row_count; i++) {
        if (is_better(self, self->rows[i].trial, best)) best = self->rows[i].trial;
    }
    return best;
}
