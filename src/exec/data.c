#include "exec/data.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/linux.h"
#include "base/parallel.h"
#include "exec/caller.h"
#include "problem/awkward.h"
#include "problem/evaluate.h"

static bool has_data(const tfk_argument *argument) {
    return argument->kind == TFK_ARGUMENT_TEXTURE ||
           (argument->kind == TFK_ARGUMENT_BUFFER && argument->access != TFK_ACCESS_SCRATCH);
}

static void declare(const tfk_instance *instance, size_t position, tfk_declaration *out) {
    const tfk_problem *problem = tfk_instance_problem(instance);
    const tfk_argument *argument = problem->arguments[position];
    *out = (tfk_declaration){
        .name = argument->name,
        .kind = argument->kind,
        .access = argument->access,
        .element = argument->element,
        .lanes = argument->lanes,
        .width = argument->type.is_struct ? argument->lanes : argument->type.width,
        .attached = problem->attached ? argument->attached : NULL,
        .absolute_tolerance = argument->absolute_tolerance,
        .relative_tolerance = argument->relative_tolerance,
        .scaled_tolerance = argument->scaled_tolerance,
        .texture = {argument->element, argument->lanes, .address_mode = argument->address_mode,
                    .linear_filter = argument->linear_filter,
                    .normalized_coordinates = argument->normalized_coordinates},
    };
    out->is_constant = argument->kind == TFK_ARGUMENT_BUFFER &&
                       !(out->attached && has_data(argument)) &&
                       tfk_instance_fill_is_constant(instance, position, out->constant);
    out->is_random = has_data(argument) && tfk_instance_fill_is_random(instance, position);
    out->may_hold_garbage = argument->kind == TFK_ARGUMENT_BUFFER &&
                            argument->access == TFK_ACCESS_SCRATCH && !argument->start.is_declared;
    if (argument->kind == TFK_ARGUMENT_TEXTURE)
        tfk_instance_extent(instance, position, out->texture.extent);
}

static tfk_status lay_out(tfk_host_data *data, bool unchecked, tfk_error *err) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), total = 0;
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * page;
    for (size_t i = 0; i < data->argument_count; i++) {
        const tfk_argument *argument = tfk_instance_problem(data->instance)->arguments[i];
        tfk_declaration *declared = &data->arguments[i];
        declare(data->instance, i, declared);
        if (!has_data(argument)) continue;
        TFK_TRY(tfk_instance_bytes(data->instance, i, NULL, &declared->size, err));
        if (declared->size > memory - total) {
            return tfk_fail(
                err, TFK_INVALID,
                "with %s (%zu MiB) the arguments exceed this machine's %zu MiB of memory; "
                "reduce their sizes",
                argument->name, declared->size >> 20, memory >> 20);
        }
        total += declared->size;
        for (size_t place = 0; place < TFK_PLACE_COUNT; place++) {
            declared->offsets[place] = data->size;
            data->size += (tfk_awkward_room(declared->size) + page - 1) / page * page;
        }
        declared->compared = argument->kind == TFK_ARGUMENT_BUFFER &&
                             argument->access != TFK_ACCESS_READ && !argument->unchecked &&
                             !unchecked;
    }
    return TFK_OK;
}

tfk_status tfk_host_data_init(tfk_host_data *data, const tfk_instance *instance, bool unchecked,
                              int file, tfk_error *err) {
    size_t count = tfk_instance_problem(instance)->argument_count;
    *data =
        (tfk_host_data){instance, calloc(count + 1, sizeof *data->arguments), count, .file = -1};
    if (!data->arguments) return tfk_no_memory(err);
    TFK_TRY(lay_out(data, unchecked, err));
    if (!data->size) return TFK_OK;
    void *bytes = MAP_FAILED;
    data->file =
        file < 0 ? memfd_create("arguments", MFD_CLOEXEC) : fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (data->file >= 0 && ftruncate(data->file, (off_t)data->size) == 0)
        bytes = mmap(NULL, data->size, PROT_READ | PROT_WRITE, MAP_SHARED, data->file, 0);
    if (bytes == MAP_FAILED)
        return tfk_fail(err, TFK_NO_MEMORY, "cannot hold the arguments' data: %s", strerror(errno));
    data->bytes = bytes;
    return TFK_OK;
}

void tfk_host_data_clear(tfk_host_data *data) {
    if (data->bytes) munmap(data->bytes, data->size);
    if (data->size && data->file >= 0) close(data->file);
    free(data->arguments);
    *data = (tfk_host_data){0};
}

tfk_status tfk_host_data_resize(tfk_host_data *data, const tfk_instance *instance, tfk_error *err) {
    data->instance = instance;
    data->inputs = TFK_INPUTS_VARIED;
    data->written = false;
    for (size_t i = 0; i < data->argument_count; i++) {
        tfk_declaration *declared = &data->arguments[i], resized;
        declare(instance, i, &resized);
        declared->texture = resized.texture;
        declared->is_constant = resized.is_constant;
        memcpy(declared->constant, resized.constant, sizeof resized.constant);
        if (declared->size) TFK_TRY(tfk_instance_bytes(instance, i, NULL, &declared->size, err));
    }
    return TFK_OK;
}

bool tfk_host_data_has_random_inputs(const tfk_host_data *data) {
    for (size_t i = 0; i < data->argument_count; i++) {
        if (data->arguments[i].is_random) return true;
    }
    return false;
}

bool tfk_host_data_is_uniform(const tfk_host_data *data, size_t argument) {
    const tfk_declaration *declared = &data->arguments[argument];
    size_t item = declared->lanes * tfk_element_size(declared->element);
    if (declared->size <= 8 * item || declared->attached) return false;
    const char *start = tfk_host_data_at(data, argument, TFK_PLACE_START);
    return declared->is_constant || memcmp(start, start + item, declared->size - item) == 0;
}

double tfk_host_data_precision(const tfk_host_data *data) {
    double coarsest = 0;
    for (size_t i = 0; i < data->argument_count; i++) {
        const tfk_declaration *declared = &data->arguments[i];
        if (tfk_element_is_real(declared->element) && declared->precision < 0.5)
            coarsest = fmax(coarsest, declared->precision);
    }
    return coarsest > 0 ? coarsest : 1e-4;
}

bool tfk_host_data_may_be_half(const tfk_host_data *data) {
    for (size_t i = 0; i < data->argument_count; i++) {
        const tfk_declaration *declared = &data->arguments[i];
        if (!tfk_element_is_real(declared->element) || declared->element == TFK_BFLOAT16) continue;
        if (tfk_element_size(declared->element) <= 2 || declared->precision >= 9e-4) return true;
    }
    return false;
}

/* Many pages in one call cost far less than a fault for each. */
static void populate(void *start, size_t offset, size_t size) {
    madvise((char *)start + offset, size, MADV_POPULATE_WRITE);
}

tfk_status tfk_host_data_write_inputs(tfk_host_data *data, tfk_error *err) {
    for (size_t i = 0; i < data->argument_count; i++) {
        tfk_declaration *declared = &data->arguments[i];
        if (!declared->size) continue;
        /* A worker fills constant buffers itself. */
        if (data->written ? declared->is_random : !declared->is_constant && !declared->attached) {
            char *start = tfk_host_data_at(data, i, TFK_PLACE_START);
            if (!data->version) tfk_work_in_stretches(declared->size, populate, start);
            TFK_TRY(tfk_draw_fill(data->instance, i, &data->draw, start, err));
        }
        if (declared->compared && tfk_instance_has_expected(data->instance, i)) {
            TFK_TRY(tfk_instance_expected(data->instance, i,
                                          tfk_host_data_at(data, i, TFK_PLACE_EXPECTED), err));
            declared->expected_is_stored = true;
        }
    }
    data->written = true;
    data->version++;
    return TFK_OK;
}

/* The callback works on copies: of compared outputs where they are expected, unless that is taken
 * by stored data, and of all else where results are fetched to. */
static tfk_status copy_for_reference(tfk_host_data *data, size_t argument, const tfk_index *point,
                                     void **pointer, size_t *size, tfk_error *err) {
    const tfk_instance *instance = data->instance;
    tfk_declaration *declared = &data->arguments[argument];
    if (declared->kind == TFK_ARGUMENT_SCALAR) {
        TFK_TRY(tfk_instance_bytes(instance, argument, point, size, err));
        *pointer = malloc(*size + 1);
        return *pointer ? tfk_instance_scalar(instance, argument, point, *pointer, err)
                        : tfk_no_memory(err);
    }
    if (!declared->size) return TFK_OK;
    bool computed = declared->compared && !tfk_instance_has_expected(instance, argument);
    declared->expected_is_stored |= computed;
    *pointer = tfk_host_data_at(data, argument, computed ? TFK_PLACE_EXPECTED : TFK_PLACE_GOT);
    *size = declared->size;
    if (declared->is_constant) return tfk_instance_fill(instance, argument, 0, *pointer, err);
    memcpy(*pointer, tfk_host_data_at(data, argument, TFK_PLACE_START), declared->size);
    return TFK_OK;
}

tfk_status tfk_host_data_call_reference(tfk_host_data *data, const tfk_index *point,
                                        tfk_error *err) {
    const tfk_problem *problem = tfk_instance_problem(data->instance);
    size_t count = problem->argument_count;
    void **pointers = calloc(count + 1, sizeof *pointers);
    size_t *sizes = calloc(count + 1, sizeof *sizes);
    tfk_status status = pointers && sizes ? TFK_OK : tfk_no_memory(err);
    for (size_t i = 0; i < count && !status; i++)
        status = copy_for_reference(data, i, point, &pointers[i], &sizes[i], err);
    tfk_error cause = {0};
    if (!status) {
        tfk_call_back_at(tfk_instance_size(data->instance));
        status = problem->reference(problem->reference_user, pointers, sizes, count, &cause);
        tfk_call_back_at(NULL);
        status = tfk_callback_status(status, "reference", &cause, err);
    }
    for (size_t i = 0; pointers && i < count; i++) {
        if (problem->arguments[i]->kind == TFK_ARGUMENT_SCALAR) free(pointers[i]);
    }
    free(pointers);
    free(sizes);
    return status;
}
