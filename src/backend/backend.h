/* What a back end implements. Back ends only do the work: checking, timing policy and isolation are
 * written once, above this table. */
#ifndef TFK_BACKEND_BACKEND_H
#define TFK_BACKEND_BACKEND_H

#include "backend/activity.h"
#include "backend/fault.h"
#include "build/plan.h"

/* `size` bytes between two margins. Handles are pointers, CUdeviceptr or cl_mem. */
typedef struct tfk_memory {
    void *whole; /* starts at the first margin; offsets count from here */
    void *data;  /* what kernels are given */
    size_t size, margin;
    bool exact; /* a sanitizer must know where it ends */
} tfk_memory;

typedef struct tfk_kernel_call {
    size_t blocks[3], threads[3], cluster[3], dimensions, shared_bytes;
    bool cooperative;
    tfk_operand *operands;
    size_t operand_count;
} tfk_kernel_call;

typedef struct tfk_texture {
    tfk_element element;
    size_t lanes, extent[3];
    int address_mode;
    bool linear_filter, normalized_coordinates;
} tfk_texture;

typedef struct tfk_opening {
    const tfk_device *device;
    void *context, *queue; /* the caller's, or NULL */
    tfk_activity *activity;
} tfk_opening;

/* Tools that watch a run for faults which need not show in its results. */
typedef struct tfk_sanitizers {
    const char *names[4]; /* up to a NULL */
    const char *options;  /* that the code must be built with; may be NULL */
    /* Appends a command that runs a program under the named one, and fails if that finds a fault.
     */
    tfk_status (*wrap)(const char *name, const tfk_compilation *build, tfk_strings *command,
                       tfk_error *err);
} tfk_sanitizers;

/* Any call may return a candidate's fault (fault.h). Device work is queued in order; `read` and
 * `finish` wait for it. Members marked optional may be NULL. */
typedef struct tfk_backend {
    const char *name;

    /* Appends a description of each device; only the queue's if `opening` has one. */
    tfk_status (*list)(const tfk_opening *opening, tfk_devices *devices, tfk_error *err);
    /* Optional. Whether this process has the device open already. It loads no driver. */
    bool (*is_held)(const tfk_device *device);
    /* Optional. Appends the version of the compiler that `build` would use. */
    tfk_status (*compiler_version)(const tfk_device *device, const tfk_compilation *build,
                                   tfk_text *version, tfk_error *err);
    /* Optional. Fills the zeroed `out`, as far as it can, whatever errors the source has. */
    tfk_status (*list_headers)(const tfk_device *device, const tfk_compilation *build,
                               tfk_header_list *out, tfk_error *err);
    /* Optional. Does ahead of time what would slow the first compile. The compile workers are
     * forked afterwards, so it must start no thread or process. */
    void (*warm_compiler)(void);
    /* Runs in a worker of its own, with a private $TMPDIR, and may keep state there. */
    tfk_status (*compile)(const tfk_device *device, const tfk_compilation *build,
                          tfk_binary *binary, tfk_error *err);
    /* Optional. Compiles units that differ only in source and entries as one program, into the
     * zeroed `code`. False means only that each must be compiled by itself. */
    bool (*compile_bundle)(const tfk_device *device, const tfk_compilation *const *units,
                           size_t count, tfk_bundle_code *code);
    /* Optional. Whether the device's driver finishes compiling at the first launch, and caches the
     * result. `generate` then gets that done for one of a build's entries, in a process that it
     * may end. */
    bool (*generates)(const tfk_device *device);
    void (*generate)(const tfk_device *device, const tfk_text *binary, const tfk_entry *entry);

    tfk_status (*open)(const tfk_opening *opening, void **session, tfk_error *err);
    void (*close)(void *session);

    tfk_status (*allocate)(void *session, tfk_memory *memory, tfk_error *err);
    void (*release)(void *session, tfk_memory *memory);
    tfk_status (*write)(void *session, void *whole, size_t offset, const void *bytes, size_t size,
                        tfk_error *err);
    tfk_status (*read)(void *session, void *whole, size_t offset, void *bytes, size_t size,
                       tfk_error *err);
    /* Between the data of two memories of equal size. */
    tfk_status (*copy)(void *session, const tfk_memory *to, const tfk_memory *from, tfk_error *err);
    /* Repeats a pattern of 1, 2, 4 or 8 bytes over the data. */
    tfk_status (*fill)(void *session, const tfk_memory *to, const void *pattern, size_t size,
                       tfk_error *err);
    /* Optional, for devices that share the host's memory: the start of `whole`, for reading and
     * writing until it is unmapped. */
    tfk_status (*map)(void *session, const tfk_memory *memory, void **bytes, tfk_error *err);
    void (*unmap)(void *session, const tfk_memory *memory, void *bytes);
    /* Optional. */
    tfk_status (*create_texture)(void *session, const tfk_texture *texture, const void *bytes,
                                 void **handle, tfk_error *err);
    void (*destroy_texture)(void *session, void *handle);

    tfk_status (*load)(void *session, const char *binary, size_t size, void **module,
                       tfk_error *err);
    /* Also releases the module's kernels. */
    void (*unload)(void *session, void *module);
    /* `step` outlives the module. Sets the compiler's figures. */
    tfk_status (*find)(void *session, void *module, const tfk_step *step, void **kernel,
                       tfk_figures *figures, tfk_error *err);
    /* Optional. Copies an operand to a variable of the module; TFK_NOT_FOUND if there is none. */
    tfk_status (*set_symbol)(void *session, void *module, const char *name,
                             const tfk_operand *operand, tfk_error *err);
    tfk_status (*launch)(void *session, void *kernel, const tfk_kernel_call *call, tfk_error *err);
    /* Optional. A judgement of the last launch that comes from the kernel's own side, with the
     * figures that it reports. */
    tfk_status (*verify)(void *session, void *kernel, tfk_figures *figures, tfk_error *err);

    /* Starts or stops the clock, in the order of the queue. */
    tfk_status (*set_timing)(void *session, bool timing, tfk_error *err);
    /* Waits for the queue, and gives the time on the clock since the last call. */
    tfk_status (*finish)(void *session, double *elapsed_ms, tfk_error *err);

    const tfk_sanitizers *sanitizers; /* optional */
    /* The most launches worth timing as one. */
    size_t max_batch;
    /* The clock also runs while the device waits for the next launch. */
    bool times_gaps;
    /* A binary is the path of a folder, to be removed with it and never cached. */
    bool binary_names_folder;
    /* Optional. The CUcontext, for the profiler. */
    void *(*native_context)(void *session);
} tfk_backend;

static inline bool tfk_backend_generates(const tfk_backend *backend, const tfk_device *device) {
    return backend->generates && backend->generates(device);
}

/* NULL past the last, or for an unknown name. */
const tfk_backend *tfk_backend_at(size_t index);
const tfk_backend *tfk_backend_find(const char *name);
/* For a name that the user gave. */
tfk_status tfk_backend_named(const char *name, const tfk_backend **out, tfk_error *err);
const tfk_backend *tfk_backend_for(tfk_language language);

#endif
