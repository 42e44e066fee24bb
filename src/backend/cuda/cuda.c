/* A CUDA context with its memory and its clock. */
#include "backend/cuda/cuda.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* A kernel's fault surfaces in whichever call comes next. */
#define AFTER_KERNELS TFK_FAULT(CRASH)

static void close_session(void *opened) {
    cuda_session *session = opened;
    for (size_t i = 0; i < session->event_count; i++)
        session->driver.cuEventDestroy(session->events[i]);
    if (session->owns_context) session->driver.cuDevicePrimaryCtxRelease(session->device);
    free(session->events);
    free(session);
}

static tfk_status open_session(const tfk_opening *opening, void **out, tfk_error *err) {
    cuda_session *session = calloc(1, sizeof *session);
    if (!session) return tfk_no_memory(err);
    session->device = (int)opening->device->index;
    session->context = opening->context;
    session->stream = opening->queue;
    tfk_status status = tfk_cuda_driver_open(&session->driver, err);
    if (!status && !session->context) {
        status = CUDA_CALL(session, TFK_UNAVAILABLE, cuDevicePrimaryCtxRetain, &session->context,
                           session->device);
        session->owns_context = !status;
    }
    if (!status) status = CUDA_CALL(session, TFK_UNAVAILABLE, cuCtxSetCurrent, session->context);
    if (status) {
        close_session(session);
        return status;
    }
    *out = session;
    return TFK_OK;
}

static tfk_status allocate(void *opened, tfk_memory *memory, tfk_error *err) {
    cuda_session *session = opened;
    TFK_TRY(CUDA_CALL(session, TFK_NO_MEMORY, cuMemAlloc, &memory->whole,
                      memory->size + 2 * memory->margin));
    memory->data = (char *)memory->whole + memory->margin;
    return TFK_OK;
}

static void release(void *session, tfk_memory *memory) {
    ((cuda_session *)session)->driver.cuMemFree(memory->whole);
}

static tfk_status write_bytes(void *opened, void *whole, size_t offset, const void *bytes,
                              size_t size, tfk_error *err) {
    cuda_session *session = opened;
    /* Pageable memory has been staged by the time this returns. */
    return CUDA_CALL(session, AFTER_KERNELS, cuMemcpyHtoDAsync, (char *)whole + offset, bytes, size,
                     session->stream);
}

static tfk_status read_bytes(void *opened, void *whole, size_t offset, void *bytes, size_t size,
                             tfk_error *err) {
    cuda_session *session = opened;
    TFK_TRY(CUDA_CALL(session, AFTER_KERNELS, cuMemcpyDtoHAsync, bytes, (char *)whole + offset,
                      size, session->stream));
    return CUDA_CALL(session, AFTER_KERNELS, cuStreamSynchronize, session->stream);
}

static tfk_status copy(void *opened, const tfk_memory *to, const tfk_memory *from, tfk_error *err) {
    cuda_session *session = opened;
    return CUDA_CALL(session, AFTER_KERNELS, cuMemcpyDtoDAsync, to->data, from->data, to->size,
                     session->stream);
}

/* The driver has no 64-bit fill, so double the filled part until it covers all. */
static tfk_status fill_by_doubling(cuda_session *session, const tfk_memory *to, const void *pattern,
                                   tfk_error *err) {
    TFK_TRY(write_bytes(session, to->data, 0, pattern, 8, err));
    for (size_t done = 8; done < to->size; done *= 2) {
        TFK_TRY(CUDA_CALL(session, AFTER_KERNELS, cuMemcpyDtoDAsync, (char *)to->data + done,
                          to->data, done < to->size - done ? done : to->size - done,
                          session->stream));
    }
    return TFK_OK;
}

static tfk_status fill(void *opened, const tfk_memory *to, const void *pattern, size_t size,
                       tfk_error *err) {
    cuda_session *session = opened;
    uint32_t words[2] = {0};
    memcpy(words, pattern, size);
    if (size == 1) {
        return CUDA_CALL(session, AFTER_KERNELS, cuMemsetD8Async, to->data, words[0], to->size,
                         session->stream);
    }
    if (size == 2) {
        return CUDA_CALL(session, AFTER_KERNELS, cuMemsetD16Async, to->data, words[0], to->size / 2,
                         session->stream);
    }
    if (size == 8 && words[0] != words[1]) return fill_by_doubling(session, to, pattern, err);
    return CUDA_CALL(session, AFTER_KERNELS, cuMemsetD32Async, to->data, words[0], to->size / 4,
                     session->stream);
}

static tfk_status set_timing(void *opened, bool timing, tfk_error *err) {
    (void)timing;
    cuda_session *session = opened;
    /* Both events of a span are made before it starts. */
    while (session->events_used % 2 == 0 && session->event_count < session->events_used + 2) {
        if (!TFK_RESERVE(session->events, session->event_capacity, session->event_count + 1))
            return tfk_no_memory(err);
        TFK_TRY(CUDA_CALL(session, AFTER_KERNELS, cuEventCreate,
                          &session->events[session->event_count], 0));
        session->event_count++;
    }
    return CUDA_CALL(session, AFTER_KERNELS, cuEventRecord, session->events[session->events_used++],
                     session->stream);
}

static tfk_status finish(void *opened, double *elapsed_ms, tfk_error *err) {
    cuda_session *session = opened;
    size_t used = session->events_used;
    session->events_used = 0;
    TFK_TRY(tfk_cuda_check(&session->driver, session->driver.cuStreamSynchronize(session->stream),
                           AFTER_KERNELS, "running the kernel", err));
    *elapsed_ms = 0;
    for (size_t i = 0; i + 1 < used; i += 2) {
        float span_ms = 0;
        TFK_TRY(CUDA_CALL(session, AFTER_KERNELS, cuEventElapsedTime, &span_ms, session->events[i],
                          session->events[i + 1]));
        *elapsed_ms += span_ms;
    }
    return TFK_OK;
}

static void *native_context(void *session) {
    return ((cuda_session *)session)->context;
}

const tfk_backend tfk_backend_cuda = {
    .name = "cuda",
    .list = tfk_cuda_list,
    .is_held = tfk_cuda_is_held,
    .compiler_version = tfk_cuda_compiler_version,
    .list_headers = tfk_cuda_list_headers,
    .warm_compiler = tfk_cuda_warm_compiler,
    .compile = tfk_cuda_compile,
    .compile_bundle = tfk_cuda_compile_bundle,
    .open = open_session,
    .close = close_session,
    .allocate = allocate,
    .release = release,
    .write = write_bytes,
    .read = read_bytes,
    .copy = copy,
    .fill = fill,
    .create_texture = tfk_cuda_create_texture,
    .destroy_texture = tfk_cuda_destroy_texture,
    .load = tfk_cuda_load,
    .unload = tfk_cuda_unload,
    .find = tfk_cuda_find,
    .set_symbol = tfk_cuda_set_symbol,
    .launch = tfk_cuda_launch,
    .set_timing = set_timing,
    .finish = finish,
    .sanitizers = &tfk_cuda_sanitizers,
    .max_batch = 32,
    .times_gaps = true,
    .native_context = native_context,
};
