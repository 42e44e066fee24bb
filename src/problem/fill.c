/* Writes the starting and the expected data of buffers. */
#include <string.h>

#include "base/parallel.h"
#include "problem/state.h"
#include "problem/type.h"

static void fill_pattern(const tfk_text *item, char *out, size_t bytes) {
    memcpy(out, item->data, item->size);
    for (size_t done = item->size; done < bytes; done *= 2)
        memcpy(out + done, out, done < bytes - done ? done : bytes - done);
}

/* The common case, at two numbers a draw. */
static void fill_uniform_floats(tfk_random random, const tfk_content *range, char *out,
                                size_t count) {
    float low = (float)range->low, span = (float)((range->high - range->low) * 0x1p-24);
    float last = nextafterf((float)range->high, low);
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits = i % 2 ? bits << 32 : tfk_random_bits(&random);
        float number = low + span * (float)(int32_t)(bits >> 40);
        number = number < last ? number : last;
        memcpy(out + i * sizeof number, &number, sizeof number);
    }
}

static void fill_uniform_reals(tfk_random random, tfk_element element, const tfk_content *range,
                               char *out, size_t count) {
    size_t size = tfk_element_size(element);
    uint64_t high = 0, low = 0;
    tfk_element_store(element, tfk_float(range->high), &high);
    tfk_element_store(element, tfk_float(range->low), &low);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        double number = range->low + (range->high - range->low) * tfk_random_unit(&random);
        tfk_element_store(element, tfk_float(number), &bits);
        /* A narrow type can round up to the bound, which is excluded. */
        memcpy(out + i * size, bits == high ? &low : &bits, size);
    }
}

static void fill_uniform_integers(tfk_random random, tfk_element element, const tfk_content *range,
                                  char *out, size_t count) {
    uint64_t low = range->low < 0 ? (uint64_t)(int64_t)range->low : (uint64_t)range->low;
    tfk_rank span = (tfk_rank)(range->high - range->low);
    for (size_t i = 0; i < count; i++) {
        uint64_t number = low + (uint64_t)(span * tfk_random_bits(&random) >> 64);
        tfk_element_store(element, tfk_int((int64_t)number), out + i * tfk_element_size(element));
    }
}

static void fill_normal(tfk_random random, tfk_element element, const tfk_content *shape, char *out,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        double number = shape->low + shape->high * tfk_random_normal(&random);
        if (!tfk_element_is_real(element)) number = round(number);
        tfk_element_store(element, tfk_float(number), out + i * tfk_element_size(element));
    }
}

typedef struct random_fill {
    tfk_random random;
    tfk_element element;
    bool is_normal;
    const tfk_content *content;
    char *out;
} random_fill;

/* It skips the draws of the elements before it, so the data does not depend on the threads. */
static void fill_stretch(void *user, size_t offset, size_t bytes) {
    const random_fill *whole = user;
    tfk_random random = whole->random;
    tfk_element element = whole->element;
    size_t first = offset / tfk_element_size(element), count = bytes / tfk_element_size(element);
    char *out = whole->out + offset;
    tfk_random_skip(&random, whole->is_normal       ? 2 * first
                             : element == TFK_FLOAT ? first / 2
                                                    : first);
    if (whole->is_normal) {
        fill_normal(random, element, whole->content, out, count);
    } else if (element == TFK_FLOAT) {
        fill_uniform_floats(random, whole->content, out, count);
    } else if (tfk_element_is_real(element)) {
        fill_uniform_reals(random, element, whole->content, out, count);
    } else {
        fill_uniform_integers(random, element, whole->content, out, count);
    }
}

static tfk_status fill_generated(const tfk_instance *instance, const tfk_argument *argument,
                                 const tfk_formula *generator, char *out, size_t count,
                                 tfk_error *err) {
    tfk_scope scope = tfk_instance_scope(instance, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        tfk_value value;
        scope.element = (int64_t)i;
        tfk_status status = tfk_formula_evaluate(generator, &scope, &value, err);
        if (!status && value.kind == TFK_VALUE_STRING)
            status = tfk_fail(err, TFK_INVALID, "the generator gives a string");
        if (status) {
            tfk_error_prefix(err, "argument %s at i = %zu", argument->name, i);
            return status;
        }
        tfk_element_store(argument->element, value, out + i * tfk_element_size(argument->element));
    }
    return TFK_OK;
}

static tfk_status fill(const tfk_instance *instance, size_t index, const tfk_data *data,
                       const tfk_content *content, uint64_t draw, char *out, tfk_error *err) {
    const tfk_argument *argument = instance->problem->arguments[index];
    tfk_element element = argument->element;
    size_t bytes = instance->arguments[index].bytes, count = bytes / tfk_element_size(element);
    const tfk_text *stored = tfk_stored_data(data, content);
    tfk_random random =
        tfk_random_seeded(tfk_mix(tfk_mix((uint64_t)data->seed + 1) + index) + draw);
    if (!bytes) return TFK_OK;
    if (stored) {
        memcpy(out, stored->data, bytes);
    } else if (data->fill == TFK_FILL_CALLBACK) {
        tfk_error cause = {.message = "it gave no reason"};
        if (data->source(data->source_user, out, bytes, &cause))
            return tfk_fail(err, TFK_CALLBACK, "the source of %s failed: %s", argument->name,
                            cause.message);
    } else if (data->fill == TFK_FILL_CONSTANT) {
        fill_pattern(&content->loaded, out, bytes);
    } else if (data->fill == TFK_FILL_GENERATOR) {
        return fill_generated(instance, argument, data->value.items[0], out, count, err);
    } else {
        tfk_work_in_stretches(
            bytes, fill_stretch,
            &(random_fill){random, element, data->fill == TFK_FILL_NORMAL, content, out});
    }
    return TFK_OK;
}

bool tfk_instance_fill_is_constant(const tfk_instance *instance, size_t index, void *element) {
    const tfk_argument *argument = instance->problem->arguments[index];
    const tfk_text *item = &instance->arguments[index].start.loaded;
    size_t size = tfk_element_size(argument->element);
    if (argument->start.fill != TFK_FILL_CONSTANT || !item->size) return false;
    bool lanes_agree = memcmp(item->data, item->data + size, item->size - size) == 0;
    if (!lanes_agree && argument->access != TFK_ACCESS_SCRATCH) return false;
    memcpy(element, item->data, size);
    return true;
}

bool tfk_instance_fill_is_random(const tfk_instance *instance, size_t index) {
    const tfk_argument *argument = instance->problem->arguments[index];
    return !argument->attached &&
           (argument->start.fill == TFK_FILL_RANDOM || argument->start.fill == TFK_FILL_NORMAL);
}

tfk_status tfk_instance_fill(const tfk_instance *instance, size_t argument, uint64_t draw,
                             void *out, tfk_error *err) {
    return fill(instance, argument, &instance->problem->arguments[argument]->start,
                &instance->arguments[argument].start, draw, out, err);
}

bool tfk_instance_has_expected(const tfk_instance *instance, size_t argument) {
    return instance->problem->arguments[argument]->expected.fill != TFK_FILL_NONE;
}

tfk_status tfk_instance_expected(const tfk_instance *instance, size_t argument, void *out,
                                 tfk_error *err) {
    if (!tfk_instance_has_expected(instance, argument))
        return tfk_fail(err, TFK_NOT_FOUND, "argument %zu has no expected data", argument);
    return fill(instance, argument, &instance->problem->arguments[argument]->expected,
                &instance->arguments[argument].expected, 0, out, err);
}
