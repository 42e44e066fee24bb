/* The host's copy of the arguments, in one sparse memory file that outlives every worker. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exec/state.h"

static bool has_data(const tfk_argument *argument) {
    return argument->kind == TFK_ARGUMENT_TEXTURE ||
           (argument->kind == TFK_ARGUMENT_BUFFER && argument->access != TFK_ACCESS_SCRATCH);
}

static tfk_status lay_out(tfk_runner *runner, tfk_error *err) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), total = 0;
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * page;
    for (size_t i = 0; i < runner->problem->argument_count; i++) {
        const tfk_argument *argument = runner->problem->arguments[i];
        tfk_place *place = &runner->places[i];
        if (!has_data(argument)) continue;
        TFK_TRY(tfk_instance_bytes(runner->instance, i, NULL, &place->size, err));
        if (place->size > memory - total) {
            return tfk_fail(
                err, TFK_INVALID,
                "with %s (%zu MiB) the arguments exceed this machine's %zu MiB of memory; "
                "reduce their sizes",
                argument->name, place->size >> 20, memory >> 20);
        }
        total += place->size;
        size_t room = (place->size + page - 1) / page * page;
        place->start_at = runner->data_size;
        place->expected_at = place->start_at + room;
        place->got_at = place->expected_at + room;
        runner->data_size = place->got_at + room;
        place->compared = argument->kind == TFK_ARGUMENT_BUFFER &&
                          argument->access != TFK_ACCESS_READ && !argument->unchecked &&
                          !runner->settings.unchecked;
    }
    return TFK_OK;
}

tfk_status tfk_data_create(tfk_runner *runner, tfk_error *err) {
    runner->places = calloc(runner->problem->argument_count + 1, sizeof *runner->places);
    if (!runner->places) return tfk_no_memory(err);
    TFK_TRY(lay_out(runner, err));
    if (!runner->data_size) return TFK_OK;
    void *data = MAP_FAILED;
    runner->data_file = memfd_create("arguments", MFD_CLOEXEC);
    if (runner->data_file >= 0 && ftruncate(runner->data_file, (off_t)runner->data_size) == 0)
        data =
            mmap(NULL, runner->data_size, PROT_READ | PROT_WRITE, MAP_SHARED, runner->data_file, 0);
    if (data == MAP_FAILED)
        return tfk_fail(err, TFK_NO_MEMORY, "cannot hold the arguments' data: %s", strerror(errno));
    runner->data = data;
    return TFK_OK;
}

void tfk_data_destroy(tfk_runner *runner) {
    if (runner->data) munmap(runner->data, runner->data_size);
    if (runner->data_file >= 0) close(runner->data_file);
    free(runner->places);
}

static bool is_borrowed(const tfk_runner *runner, size_t argument) {
    return runner->main.attached && runner->problem->arguments[argument]->attached;
}

bool tfk_data_has_random_inputs(const tfk_runner *runner) {
    for (size_t i = 0; i < runner->problem->argument_count; i++) {
        if (runner->places[i].size && !is_borrowed(runner, i) &&
            tfk_instance_fill_is_random(runner->instance, i))
            return true;
    }
    return false;
}

tfk_status tfk_data_write_inputs(tfk_runner *runner, tfk_error *err) {
    const tfk_instance *instance = runner->instance;
    for (size_t i = 0; i < runner->problem->argument_count; i++) {
        tfk_place *place = &runner->places[i];
        char element[8];
        if (!place->size) continue;
        bool filled_by_worker = runner->problem->arguments[i]->kind == TFK_ARGUMENT_BUFFER &&
                                tfk_instance_fill_is_constant(instance, i, element);
        if (!filled_by_worker && !is_borrowed(runner, i) &&
            (!runner->prepared || tfk_instance_fill_is_random(instance, i))) {
            /* All pages in one call cost far less than a fault for each. */
            madvise(runner->data + place->start_at, place->size, MADV_POPULATE_WRITE);
            TFK_TRY(
                tfk_instance_fill(instance, i, runner->draw, runner->data + place->start_at, err));
        }
        if (place->compared && tfk_instance_has_expected(instance, i)) {
            TFK_TRY(tfk_instance_expected(instance, i, runner->data + place->expected_at, err));
            place->expected_is_stored = true;
        }
    }
    return TFK_OK;
}

/* The callback works on copies: of compared outputs where they are expected, unless that is taken
 * by stored data, and of all else where results are fetched to. */
static tfk_status copy_for_reference(tfk_runner *runner, size_t argument, const tfk_index *point,
                                     void **pointer, size_t *size, tfk_error *err) {
    const tfk_instance *instance = runner->instance;
    tfk_place *place = &runner->places[argument];
    if (runner->problem->arguments[argument]->kind == TFK_ARGUMENT_SCALAR) {
        TFK_TRY(tfk_instance_bytes(instance, argument, point, size, err));
        *pointer = malloc(*size + 1);
        return *pointer ? tfk_instance_scalar(instance, argument, point, *pointer, err)
                        : tfk_no_memory(err);
    }
    if (!place->size) return TFK_OK;
    bool computed = place->compared && !tfk_instance_has_expected(instance, argument);
    place->expected_is_stored |= computed;
    *pointer = runner->data + (computed ? place->expected_at : place->got_at);
    *size = place->size;
    if (!is_borrowed(runner, argument))
        return tfk_instance_fill(instance, argument, runner->draw, *pointer, err);
    memcpy(*pointer, runner->data + place->start_at, place->size);
    return TFK_OK;
}

tfk_status tfk_data_call_reference(tfk_runner *runner, const tfk_index *point, tfk_error *err) {
    const tfk_problem *problem = runner->problem;
    size_t count = problem->argument_count;
    void **pointers = calloc(count + 1, sizeof *pointers);
    size_t *sizes = calloc(count + 1, sizeof *sizes);
    tfk_status status = pointers && sizes ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; i < count && !status; i++)
        status = copy_for_reference(runner, i, point, &pointers[i], &sizes[i], err);
    tfk_error cause = {0};
    if (!status) {
        status = problem->reference(problem->reference_user, pointers, sizes, count, &cause);
        status = tfk_callback_status(status, "reference", &cause, err);
    }
    for (size_t i = 0; pointers && i < count; i++) {
        if (problem->arguments[i]->kind == TFK_ARGUMENT_SCALAR) free(pointers[i]);
    }
    free(pointers);
    free(sizes);
    return status;
}
