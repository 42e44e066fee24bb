#include "problem/launch.h"

#include <stdlib.h>
#include <string.h>

#include "problem/builder.h"

const char *const tfk_block_size_names[3] = {"block_size_x", "block_size_y", "block_size_z"};

static bool find_block_size(const tfk_problem *problem, size_t along, size_t *index) {
    const char *name = tfk_block_size_names[along];
    return tfk_find_parameter(problem, name, strlen(name), index);
}

size_t tfk_count_block_size_parameters(const tfk_problem *problem) {
    size_t count = 0;
    for (size_t along = 0, index; along < 3; along++)
        count += find_block_size(problem, along, &index);
    return count;
}

bool tfk_follows_kernel_tuner(const tfk_kernel *kernel) {
    int declared = tfk_kernel_build(kernel).kernel_tuner_macros;
    if (declared) return declared == TFK_SWITCH_ON;
    tfk_geometry geometry = tfk_kernel_geometry(kernel);
    return tfk_language_is_gpu(kernel->language) &&
           (tfk_count_block_size_parameters(kernel->problem) ||
            (!geometry.global_size.count && !geometry.grid_size.count));
}

tfk_status tfk_launch_is_active(const tfk_kernel *kernel, const tfk_scope *scope, bool *active,
                                tfk_error *err) {
    *active = kernel->implementation == TFK_SHARED ||
              kernel->implementation == tfk_chosen_rival(kernel->problem, scope->values);
    if (!*active || !kernel->when.count) return TFK_OK;
    tfk_value holds;
    TFK_TRY(tfk_formula_evaluate(kernel->when.items[0], scope, &holds, err));
    *active = tfk_value_truth(holds);
    return TFK_OK;
}

void tfk_launch_is_active_inputs(const tfk_kernel *kernel, tfk_parameter_set *set) {
    if (kernel->implementation != TFK_SHARED) set->has[kernel->problem->selector] = true;
    tfk_formulas_inputs(&kernel->when, set);
}

/* Leaves `*out` alone if the list is too short. */
static tfk_status count_at(const tfk_formulas *list, size_t index, const tfk_scope *scope,
                           bool round_up, size_t *out, tfk_error *err) {
    return index < list->count ? tfk_formula_count(list->items[index], scope, round_up, out, err)
                               : TFK_OK;
}

static tfk_status multiply(size_t *product, size_t factor, tfk_error *err) {
    if (!__builtin_mul_overflow(*product, factor, product) && *product < (size_t)1 << 62)
        return TFK_OK;
    return tfk_fail(err, TFK_INVALID, "a size exceeds 2^62");
}

static tfk_status modify(size_t *size, const tfk_formulas *factors, const tfk_formulas *divisors,
                         size_t along, const tfk_scope *scope, tfk_error *err) {
    size_t factor = 1, divisor = 1;
    TFK_TRY(count_at(factors, along, scope, false, &factor, err));
    TFK_TRY(count_at(divisors, along, scope, false, &divisor, err));
    TFK_TRY(multiply(size, factor, err));
    if (!divisor) return tfk_fail(err, TFK_INVALID, "a size is divided by zero");
    *size /= divisor;
    return TFK_OK;
}

/* The block_size_* parameters stand in for an undeclared work-group. */
static bool uses_block_sizes(const tfk_kernel *kernel, const tfk_geometry *geometry) {
    return !geometry->local_size.count && !geometry->multiply_local.count &&
           tfk_count_block_size_parameters(kernel->problem);
}

/* 0 if the value is no size. A missing parameter has Kernel Tuner's default. */
static size_t block_size(const tfk_scope *scope, size_t along) {
    size_t index;
    if (!find_block_size(scope->problem, along, &index)) return along == 0 ? 256 : 1;
    double number = tfk_value_number(scope->values[index]);
    return number >= 1 && number < 0x1p62 && number == floor(number) ? (size_t)number : 0;
}

tfk_status tfk_launch_threads(const tfk_kernel *kernel, const tfk_scope *scope, size_t threads[3],
                              tfk_error *err) {
    tfk_geometry geometry = tfk_kernel_geometry(kernel);
    for (size_t along = 0; along < 3; along++) {
        threads[along] = uses_block_sizes(kernel, &geometry) ? block_size(scope, along) : 1;
        TFK_TRY(count_at(&geometry.local_size, along, scope, false, &threads[along], err));
        TFK_TRY(modify(&threads[along], &geometry.multiply_local, &geometry.divide_local, along,
                       scope, err));
        if (!threads[along])
            return tfk_fail(err, TFK_INVALID, "the work-group has no threads along %c",
                            "XYZ"[along]);
    }
    return TFK_OK;
}

void tfk_launch_threads_inputs(const tfk_kernel *kernel, tfk_parameter_set *set) {
    tfk_geometry geometry = tfk_kernel_geometry(kernel);
    for (size_t along = 0, index; along < 3; along++) {
        if (uses_block_sizes(kernel, &geometry) && find_block_size(kernel->problem, along, &index))
            set->has[index] = true;
    }
    tfk_formulas_inputs(&geometry.local_size, set);
    tfk_formulas_inputs(&geometry.multiply_local, set);
    tfk_formulas_inputs(&geometry.divide_local, set);
}

static tfk_status count_blocks(const tfk_geometry *geometry, size_t along, size_t threads,
                               const tfk_scope *scope, size_t *blocks, tfk_error *err) {
    const tfk_formulas *divisors = &geometry->grid_divisors[along];
    const tfk_formulas *declared =
        geometry->grid_size.count ? &geometry->grid_size : &geometry->global_size;
    size_t extent = 1, divisor = geometry->grid_size.count || divisors->count ? 1 : threads;
    if (!declared->count && along < scope->size->rank) extent = scope->size->along[along];
    TFK_TRY(count_at(declared, along, scope, true, &extent, err));
    TFK_TRY(
        modify(&extent, &geometry->multiply_global, &geometry->divide_global, along, scope, err));
    for (size_t i = 0; i < divisors->count; i++) {
        size_t factor;
        TFK_TRY(tfk_formula_count(divisors->items[i], scope, false, &factor, err));
        TFK_TRY(multiply(&divisor, factor, err));
    }
    if (!extent || !divisor)
        return tfk_fail(err, TFK_INVALID, "the grid is empty along %c", "XYZ"[along]);
    *blocks = (extent + divisor - 1) / divisor;
    return TFK_OK;
}

tfk_status tfk_argument_bytes(const tfk_argument *argument, const tfk_scope *scope, size_t *bytes,
                              tfk_error *err) {
    size_t total = argument->lanes * tfk_element_size(argument->element);
    for (size_t i = 0; i < argument->size.count; i++) {
        size_t items;
        TFK_TRY(tfk_formula_count(argument->size.items[i], scope, false, &items, err));
        TFK_TRY(multiply(&total, items, err));
    }
    if (total > TFK_MAX_ARGUMENT_BYTES)
        return tfk_fail(err, TFK_INVALID, "%s needs %zu bytes, but the limit is 1 TiB",
                        argument->name, total);
    *bytes = total;
    return TFK_OK;
}

static bool takes_local(const tfk_kernel *kernel, const tfk_argument *argument) {
    const tfk_words *names = tfk_kernel_argument_names(kernel);
    return argument->kind == TFK_ARGUMENT_LOCAL &&
           (!names->is_set || tfk_strings_find(&names->list, argument->name) < names->list.count);
}

tfk_status tfk_launch_local_bytes(const tfk_kernel *kernel, const tfk_scope *scope, size_t *bytes,
                                  tfk_error *err) {
    const tfk_problem *problem = kernel->problem;
    size_t fixed = 0, dynamic = 0;
    TFK_TRY(count_at(&kernel->geometry.local_memory, 0, scope, true, &fixed, err));
    TFK_TRY(count_at(&kernel->geometry.shared_memory, 0, scope, true, &dynamic, err));
    *bytes = fixed + dynamic;
    for (size_t i = 0; i < problem->argument_count; i++) {
        size_t own = 0;
        if (takes_local(kernel, problem->arguments[i]))
            TFK_TRY(tfk_argument_bytes(problem->arguments[i], scope, &own, err));
        *bytes += own;
    }
    return TFK_OK;
}

bool tfk_launch_local_bytes_inputs(const tfk_kernel *kernel, tfk_parameter_set *set) {
    const tfk_problem *problem = kernel->problem;
    bool declared = kernel->geometry.local_memory.count || kernel->geometry.shared_memory.count;
    tfk_formulas_inputs(&kernel->geometry.local_memory, set);
    tfk_formulas_inputs(&kernel->geometry.shared_memory, set);
    for (size_t i = 0; i < problem->argument_count; i++) {
        if (!takes_local(kernel, problem->arguments[i])) continue;
        tfk_formulas_inputs(&problem->arguments[i]->size, set);
        declared = true;
    }
    return declared;
}

static tfk_status plan_geometry(const tfk_kernel *kernel, const tfk_scope *scope, tfk_step *step,
                                tfk_error *err) {
    tfk_geometry geometry = tfk_kernel_geometry(kernel);
    TFK_TRY(tfk_launch_threads(kernel, scope, step->threads, err));
    for (size_t along = 0; along < 3; along++) {
        TFK_TRY(
            count_blocks(&geometry, along, step->threads[along], scope, &step->blocks[along], err));
        if (step->blocks[along] > 1 || step->threads[along] > 1 ||
            along < geometry.global_size.count || along < geometry.grid_size.count)
            step->dimensions = along + 1;
        if (!geometry.cluster_size.count) continue;
        step->cluster[along] = 1;
        TFK_TRY(count_at(&geometry.cluster_size, along, scope, false, &step->cluster[along], err));
        if (!step->cluster[along])
            return tfk_fail(err, TFK_INVALID, "the cluster is empty along %c", "XYZ"[along]);
    }
    step->cooperative = geometry.cooperative;
    return count_at(&geometry.shared_memory, 0, scope, true, &step->shared_bytes, err);
}

static tfk_status plan_arguments(const tfk_kernel *kernel, tfk_step *step, tfk_error *err) {
    const tfk_problem *problem = kernel->problem;
    const tfk_words *names = tfk_kernel_argument_names(kernel);
    step->arguments = calloc(names->list.count + problem->argument_count + 1, sizeof(size_t));
    if (!step->arguments) return tfk_no_memory(err);
    for (size_t i = 0, index; i < names->list.count; i++) {
        if (tfk_find_argument(problem, names->list.items[i], &index))
            step->arguments[step->argument_count++] = index;
    }
    for (size_t i = 0; !names->is_set && i < problem->argument_count; i++)
        step->arguments[step->argument_count++] = i;
    return TFK_OK;
}

tfk_status tfk_launch_plan(const tfk_kernel *kernel, const tfk_scope *scope, tfk_step *step,
                           tfk_error *err) {
    step->dimensions = 1;
    for (size_t along = 0; along < 3; along++) step->blocks[along] = step->threads[along] = 1;
    /* Kernel Tuner gives host functions a grid too, through its macros. */
    if (tfk_language_is_gpu(kernel->language) || tfk_follows_kernel_tuner(kernel))
        TFK_TRY(plan_geometry(kernel, scope, step, err));
    return plan_arguments(kernel, step, err);
}
