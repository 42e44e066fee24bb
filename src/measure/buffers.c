/* The arguments' memory: making it, and putting it back between runs. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "measure/inspect.h"

/* A multiple of the page size, and so of any alignment that a device asks for. */
enum { GUARD_BYTES = 1 << 14, ASSUMED_CACHE_BYTES = 64 << 20, SMALL_PART_OF_MEMORY = 32 };

uint64_t tfk_poison_of(tfk_element element) {
    /* All but the top bit set is a quiet NaN in every format; a payload, where there is room, tells
     * it from others. */
    uint64_t positive = UINT64_MAX >> (65 - 8 * tfk_element_size(element));
    if (!tfk_element_is_real(element)) return positive & 0x5b5a5d5c5f5e595bU;
    return tfk_element_size(element) == 1 ? positive : positive - 4;
}

void tfk_bench_warn(tfk_bench *bench, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tfk_strings_add(&bench->warnings, message);
}

static tfk_status allocate(tfk_bench *bench, const tfk_slot *slot, size_t margin,
                           tfk_memory *memory, tfk_error *err) {
    /* A sanitizer would take guard bands for part of the buffer. */
    bool exact = bench->setup.mode == TFK_BENCH_SANITIZED;
    *memory = (tfk_memory){.size = slot->size, .margin = exact ? 0 : margin, .exact = exact};
    tfk_status status = bench->backend->allocate(bench->session, memory, err);
    if (status) tfk_error_prefix(err, "%zu bytes for %s", slot->size, slot->name);
    return status;
}

tfk_status tfk_slot_allocate(tfk_bench *bench, const tfk_slot *slot, tfk_memory *memory,
                             tfk_error *err) {
    return memory->whole ? TFK_OK : allocate(bench, slot, 0, memory, err);
}

void tfk_bench_release(tfk_bench *bench, tfk_memory *memory) {
    if (memory->whole) bench->backend->release(bench->session, memory);
    *memory = (tfk_memory){0};
}

/* Mapped only while it is needed, so that a stray write by a host kernel cannot reach it. */
static tfk_status map_place(const tfk_bench *bench, const tfk_slot *slot, tfk_place place,
                            size_t size, void **bytes, tfk_error *err) {
    *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, bench->data_file,
                  (off_t)slot->declared->offsets[place]);
    if (*bytes != MAP_FAILED) return TFK_OK;
    return tfk_fail(err, TFK_NO_MEMORY, "cannot reach the data of %s: %s", slot->name,
                    strerror(errno));
}

tfk_status tfk_slot_upload(tfk_bench *bench, const tfk_slot *slot, tfk_place place,
                           const tfk_memory *memory, tfk_error *err) {
    size_t period = place == TFK_PLACE_START ? slot->declared->period : 0;
    size_t size = period ? period * tfk_element_size(slot->element) : slot->size;
    void *bytes;
    TFK_TRY(map_place(bench, slot, place, size, &bytes, err));
    tfk_status status =
        bench->backend->write(bench->session, memory->whole, memory->margin, bytes, size, err);
    munmap(bytes, size);
    return status || !period ? status : tfk_inspector_repeat(bench, slot, memory, err);
}

tfk_status tfk_slot_download(tfk_bench *bench, const tfk_slot *slot, tfk_place place,
                             const tfk_memory *memory, tfk_error *err) {
    void *bytes;
    TFK_TRY(map_place(bench, slot, place, slot->size, &bytes, err));
    tfk_status status =
        bench->backend->read(bench->session, memory->whole, memory->margin, bytes, slot->size, err);
    munmap(bytes, slot->size);
    return status;
}

tfk_status tfk_slot_write_start(tfk_bench *bench, const tfk_slot *slot, const tfk_memory *to,
                                tfk_error *err) {
    if (!slot->size) return TFK_OK;
    if (slot->start.whole) return bench->backend->copy(bench->session, to, &slot->start, err);
    if (!slot->declared->is_constant) return tfk_slot_upload(bench, slot, TFK_PLACE_START, to, err);
    return bench->backend->fill(bench->session, to, slot->declared->constant,
                                tfk_element_size(slot->element), err);
}

/* The pattern reads as a number near 1 in every floating-point format but double, so that adding to
 * it shows, and differs between buffers, so that copying past both ends shows too. */
static tfk_status lay_guards(tfk_bench *bench, tfk_slot *slot, tfk_error *err) {
    const tfk_memory *memory = &slot->live.memory;
    if (!memory->margin) return TFK_OK;
    uint32_t band[GUARD_BYTES / 4];
    uint32_t pattern = 0x3f9d3a5bU + (uint32_t)(slot - bench->slots) * 0x10203U;
    for (size_t i = 0; i < TFK_COUNT(band); i++) band[i] = pattern;
    for (size_t side = 0; side < 2; side++) {
        size_t offset = side * (memory->margin + memory->size);
        TFK_TRY(
            bench->backend->write(bench->session, memory->whole, offset, band, sizeof band, err));
        if (!bench->inspector) continue;
        TFK_TRY(tfk_inspect_digest(bench, memory, offset, memory->margin,
                                   &slot->live.guard_digests[side], err));
    }
    return TFK_OK;
}

static void undo_swaps(tfk_bench *bench) {
    for (size_t i = 0; i < bench->slot_count; i++) {
        tfk_slot *slot = &bench->slots[i];
        while (slot->swapped_with != i) tfk_slots_swap(slot, &bench->slots[slot->swapped_with]);
    }
}

void tfk_slots_swap(tfk_slot *a, tfk_slot *b) {
    tfk_guarded live = a->live;
    size_t origin = a->swapped_with;
    a->live = b->live;
    a->swapped_with = b->swapped_with;
    b->live = live;
    b->swapped_with = origin;
}

tfk_status tfk_slot_resize(tfk_bench *bench, tfk_slot *slot, size_t size, tfk_error *err) {
    undo_swaps(bench);
    if (slot->borrowed) slot->size = slot->live.memory.size = size;
    if (slot->live.memory.whole && slot->size == size) return TFK_OK;
    tfk_bench_release(bench, &slot->live.memory);
    slot->size = size;
    if (allocate(bench, slot, GUARD_BYTES, &slot->live.memory, err)) {
        bool could_fit = size < (size_t)bench->device.memory_bytes;
        return could_fit ? tfk_blame_surroundings(TFK_FAULT(LAUNCH)) : TFK_FAULT(LAUNCH);
    }
    return lay_guards(bench, slot, err);
}

static tfk_status seal_input(tfk_bench *bench, tfk_slot *slot, tfk_error *err) {
    const tfk_memory *memory = &slot->live.memory;
    if (!bench->inspector || slot->access != TFK_ACCESS_READ) return TFK_OK;
    return tfk_inspect_digest(bench, memory, 0, memory->size + 2 * memory->margin,
                              &slot->input_digest, err);
}

tfk_status tfk_bench_repair(tfk_bench *bench, tfk_error *err) {
    undo_swaps(bench);
    for (tfk_slot *slot = bench->slots; slot < bench->slots + bench->slot_count; slot++) {
        if (!slot->live.memory.whole) continue;
        TFK_TRY(lay_guards(bench, slot, err));
        if (!slot->borrowed || slot->start.whole)
            TFK_TRY(tfk_slot_write_start(bench, slot, &slot->live.memory, err));
        TFK_TRY(seal_input(bench, slot, err));
    }
    return TFK_OK;
}

tfk_status tfk_bench_restore(tfk_bench *bench, tfk_restore what, tfk_error *err) {
    const tfk_backend *backend = bench->backend;
    undo_swaps(bench);
    for (tfk_slot *slot = bench->slots; slot < bench->slots + bench->slot_count; slot++) {
        const tfk_memory *live = &slot->live.memory;
        if (!tfk_slot_is_written(slot) || !live->whole || (slot->borrowed && !slot->start.whole) ||
            (what == TFK_RESTORE_DRIFTING && !slot->drifts))
            continue;
        if (live->exact && slot->declared->may_hold_garbage) continue;
        uint64_t poison = tfk_poison_of(slot->element);
        if (what != TFK_RESTORE_DECLARED && slot->all_poisoned) {
            TFK_TRY(
                backend->fill(bench->session, live, &poison, tfk_element_size(slot->element), err));
        } else if (what != TFK_RESTORE_DECLARED && slot->partly_poisoned.whole) {
            TFK_TRY(backend->copy(bench->session, live, &slot->partly_poisoned, err));
        } else {
            TFK_TRY(tfk_slot_write_start(bench, slot, live, err));
        }
    }
    return TFK_OK;
}

static tfk_status make_texture(tfk_bench *bench, tfk_slot *slot, tfk_error *err) {
    if (!bench->backend->create_texture)
        return tfk_fail(err, TFK_INVALID, "%s is a texture, which needs CUDA or OpenCL",
                        slot->name);
    void *bytes;
    TFK_TRY(map_place(bench, slot, TFK_PLACE_START, slot->size, &bytes, err));
    tfk_status status = bench->backend->create_texture(bench->session, &slot->declared->texture,
                                                       bytes, &slot->texture, err);
    munmap(bytes, slot->size);
    if (status) tfk_error_prefix(err, "texture %s", slot->name);
    return status;
}

/* An input that is only read must still be laid again after some checks. A GPU copies it hundreds
 * of times faster than it is sent, but a copy must not take the room of anything that is needed. */
static bool has_room_for_inputs(const tfk_bench *bench) {
    size_t total = 0;
    for (size_t i = 0; i < bench->setup.argument_count; i++)
        total += bench->setup.arguments[i].size;
    return bench->setup.mode == TFK_BENCH_CHECKING && !tfk_device_is_cpu(&bench->device) &&
           total <= (size_t)bench->device.memory_bytes / SMALL_PART_OF_MEMORY;
}

static tfk_status make_buffer(tfk_bench *bench, tfk_slot *slot, tfk_error *err) {
    if (slot->borrowed) {
        void *handle = slot->declared->attached;
        slot->live.memory = (tfk_memory){handle, handle, .size = slot->size};
        if (bench->setup.mode == TFK_BENCH_IN_PLACE || slot->access == TFK_ACCESS_SCRATCH)
            return TFK_OK;

        if (bench->setup.shares_borrowed)
            TFK_TRY(tfk_slot_download(bench, slot, TFK_PLACE_START, &slot->live.memory, err));
        TFK_TRY(tfk_slot_allocate(bench, slot, &slot->start, err));
        return bench->backend->copy(bench->session, &slot->start, &slot->live.memory, err);
    }
    if (slot->access == TFK_ACCESS_SCRATCH) return TFK_OK;
    TFK_TRY(allocate(bench, slot, GUARD_BYTES, &slot->live.memory, err));
    if (slot->declared->is_constant ||
        (slot->access == TFK_ACCESS_READ && !has_room_for_inputs(bench)))
        return TFK_OK;
    TFK_TRY(tfk_slot_allocate(bench, slot, &slot->start, err));
    return tfk_slot_upload(bench, slot, TFK_PLACE_START, &slot->start, err);
}

tfk_status tfk_bench_set_up(tfk_bench *bench, tfk_setup *setup, tfk_error *err) {
    tfk_bench_clear(bench);
    bench->setup = *setup;
    *setup = (tfk_setup){0};
    bench->slots = calloc(bench->setup.argument_count + 1, sizeof *bench->slots);
    if (!bench->slots) return tfk_no_memory(err);
    if (bench->setup.mode == TFK_BENCH_CHECKING) TFK_TRY(tfk_inspector_create(bench, err));
    for (size_t i = 0; i < bench->setup.argument_count; i++) {
        const tfk_declaration *declared = &bench->setup.arguments[i];
        tfk_slot *slot = &bench->slots[bench->slot_count++];
        *slot = (tfk_slot){.declared = declared,
                           .name = declared->name,
                           .kind = declared->kind,
                           .access = declared->access,
                           .element = declared->element,
                           .size = declared->size,
                           .borrowed = bench->setup.borrows && declared->attached,
                           .swapped_with = i,
                           .compared = declared->compared,
                           .drifts = true};
        if (slot->kind == TFK_ARGUMENT_BUFFER) TFK_TRY(make_buffer(bench, slot, err));
        if (slot->kind == TFK_ARGUMENT_TEXTURE) TFK_TRY(make_texture(bench, slot, err));
    }
    if (bench->setup.cold && bench->backend->allocate) {
        size_t cache_bytes = (size_t)bench->device.cache_bytes;
        bench->flush.size =
            2 * (cache_bytes > ASSUMED_CACHE_BYTES ? cache_bytes : ASSUMED_CACHE_BYTES);
        TFK_TRY(bench->backend->allocate(bench->session, &bench->flush, err));
    }
    return tfk_bench_repair(bench, err);
}

void tfk_bench_clear(tfk_bench *bench) {
    undo_swaps(bench);
    for (tfk_slot *slot = bench->slots; slot < bench->slots + bench->slot_count; slot++) {
        if (slot->borrowed && slot->start.whole) {
            double unused_ms;
            tfk_slot_write_start(bench, slot, &slot->live.memory, NULL);
            bench->backend->finish(bench->session, &unused_ms, NULL);
        }
        if (!slot->borrowed) tfk_bench_release(bench, &slot->live.memory);
        if (slot->texture) bench->backend->destroy_texture(bench->session, slot->texture);
        tfk_bench_release(bench, &slot->start);
        tfk_bench_release(bench, &slot->expected);
        tfk_bench_release(bench, &slot->partly_poisoned);
    }
    tfk_bench_release(bench, &bench->flush);
    tfk_inspector_destroy(bench);
    free(bench->slots);
    tfk_release(tfk_wire_setup, &bench->setup);
    bench->slots = NULL;

    bench->slot_count = 0;
}
