#include "backend/cuda/nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/ptx.h"
#include "backend/cuda/toolkit.h"
#include "backend/library.h"

enum { FIRST_WITH_CACHE = 1209 };

/* Each takes 100 MB, so the next is only loaded when those before it will not do. */
static struct {
    pthread_mutex_t lock;
    tfk_strings names;
    size_t names_tried, count;
    tfk_nvrtc loaded[8];
} copies = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* NVRTC opens its built-in functions by name alone, and PyPI's copy does not look beside itself. */
static void find_companions(tfk_nvrtc *nvrtc) {
    void *inside;
    memcpy(&inside, &nvrtc->nvrtcVersion, sizeof inside);
    char *folder = tfk_cuda_library_folder(inside), path[PATH_MAX];
    if (!folder) return;
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, nvrtc->version / 100,
             nvrtc->version % 100);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
    tfk_cuda_header_folders(folder, &nvrtc->headers);
    free(folder);
}

static void load(const char *name) {
    static const tfk_symbol imports[] = {
#define F(name, optional, ...) {#name, offsetof(tfk_nvrtc, name), optional},
        NVRTC_FUNCTIONS(F)
#undef F
    };
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    tfk_nvrtc found = {0};
    int major, minor;
    if (!library || tfk_library_import(library, imports, TFK_COUNT(imports), &found) ||
        found.nvrtcVersion(&major, &minor) ||
        found.nvrtcGetNumSupportedArchs(&found.target_count) || found.target_count < 1 ||
        found.target_count > (int)TFK_COUNT(found.targets) ||
        found.nvrtcGetSupportedArchs(found.targets))
        return;
    found.version = major * 100 + minor;
    for (size_t i = 0; i < copies.count; i++) {
        if (copies.loaded[i].version == found.version) return;
    }
    find_companions(&found);
    copies.loaded[copies.count++] = found;
}

/* NULL past the last. */
static const tfk_nvrtc *copy_at(size_t index) {
    pthread_mutex_lock(&copies.lock);
    if (!copies.names.count) tfk_cuda_library_names("nvrtc", &copies.names);
    while (index >= copies.count && copies.count < TFK_COUNT(copies.loaded) &&
           copies.names_tried < copies.names.count)
        load(copies.names.items[copies.names_tried++]);
    const tfk_nvrtc *copy = index < copies.count ? &copies.loaded[index] : NULL;
    pthread_mutex_unlock(&copies.lock);
    return copy;
}

/* 0 if there is none. */
static long number_after(const char *text, const char *mark) {
    const char *found = strstr(text, mark);
    return found ? strtol(found + strlen(mark), NULL, 10) : 0;
}

/* A driver loads the machine code of every release with its own first number, or an older one. */
static tfk_status check_fit(const tfk_nvrtc *nvrtc, const char *architecture, const char *driver,
                            tfk_error *err) {
    int major = nvrtc->version / 100, minor = nvrtc->version % 100;
    long target = number_after(architecture, "sm_"), driver_major = number_after(driver, "CUDA ");
    bool supported = target == 0;
    for (int i = 0; i < nvrtc->target_count; i++) supported |= nvrtc->targets[i] == target;
    if (!supported) {
        return tfk_fail(err, TFK_UNAVAILABLE,
                        "NVRTC %d.%d cannot compile for %s (its targets run from sm_%d to sm_%d); "
                        "set CUDA_HOME to %s CUDA toolkit",
                        major, minor, architecture, nvrtc->targets[0],
                        nvrtc->targets[nvrtc->target_count - 1],
                        target < nvrtc->targets[0] ? "an older" : "a newer");
    }
    if (driver_major == 0 || driver_major >= major) return TFK_OK;
    return tfk_fail(err, TFK_UNAVAILABLE,
                    "NVRTC %d.%d makes code that the driver (%s) cannot load; update the driver, "
                    "or set CUDA_HOME to a CUDA %ld toolkit",
                    major, minor, driver, driver_major);
}

tfk_status tfk_nvrtc_choose(const char *architecture, const char *driver, const tfk_nvrtc **out,
                            tfk_error *err) {
    for (size_t i = 0; (*out = copy_at(i)); i++) {
        if (!check_fit(*out, architecture, driver, NULL)) return TFK_OK;
    }
    if ((*out = copy_at(0))) return check_fit(*out, architecture, driver, err);
    return tfk_fail(err, TFK_UNAVAILABLE,
                    "NVRTC (libnvrtc.so) was not found; install the CUDA toolkit or set CUDA_HOME");
}

void tfk_nvrtc_add_own_options(const tfk_nvrtc *nvrtc, tfk_strings *options) {
    for (size_t i = 0; i < nvrtc->headers.count; i++)
        tfk_strings_adopt(options, tfk_format("-I%s", nvrtc->headers.items[i]));
    /* Its cache would start the driver in every compile worker. */
    if (nvrtc->version >= FIRST_WITH_CACHE) tfk_strings_add(options, "--no-cache");
}

/* Appends the log, the PTX or the cubin, and returns its size. */
static size_t fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                    tfk_text *out) {
    size_t size = 0;
    get_size(program, &size);
    char *bytes = calloc(size + 1, 1);
    out->failed |= !bytes;
    if (bytes && size && get(program, bytes) == 0) tfk_text_add_bytes(out, bytes, size);
    free(bytes);
    return size;
}

static bool kernels_stand_alone(const tfk_nvrtc *nvrtc, void *program) {
    tfk_text ptx = {0};
    if (nvrtc->nvrtcGetPTX) fetch(program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, &ptx);
    bool alone = tfk_ptx_kernels_stand_alone(tfk_text_string(&ptx));
    tfk_text_clear(&ptx);
    return alone;
}

tfk_status tfk_nvrtc_run(const tfk_nvrtc *nvrtc, const char *source, const tfk_strings *options,
                         const tfk_compilation *unit, tfk_binary *binary, tfk_error *err) {
    void *program = NULL;
    tfk_text *code = &binary->code, *log = &binary->log;
    tfk_text_clear(code);
    tfk_text_clear(log);
    if (options->failed || nvrtc->nvrtcCreateProgram(&program, source, "kernel.cu", 0, 0, 0))
        return tfk_no_memory(err);
    size_t entry_count = unit ? unit->entry_count : 0;
    for (size_t i = 0; i < entry_count; i++)
        nvrtc->nvrtcAddNameExpression(program, unit->entries[i].name);
    tfk_status status = nvrtc->nvrtcCompileProgram(program, (int)options->count, options->items)
                            ? tfk_fail(err, TFK_FAULT(COMPILE), "NVRTC could not compile it")
                            : TFK_OK;
    fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, log);
    log->size = strlen(tfk_text_string(log));
    for (size_t i = 0; i < entry_count && !status; i++) {
        const char *entry = unit->entries[i].name, *lowered = entry;
        nvrtc->nvrtcGetLoweredName(program, entry, &lowered);
        tfk_text_add_bytes(code, entry, strlen(entry) + 1);
        tfk_text_add_bytes(code, lowered, strlen(lowered) + 1);
    }
    if (!status) {
        tfk_text_add_bytes(code, "", 1);
        if (!fetch(program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, code))
            status = tfk_fail(err, TFK_INVALID,
                              "NVRTC made no machine code; target sm_XX, not compute_XX");
    }
    /* A warning could not be told from those of a bundle's other members. */
    binary->suits_bundles = !status && !log->size && kernels_stand_alone(nvrtc, program);
    nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
