/* Compiles CUDA straight to a cubin, with every shortcut that leaves the machine code as it is. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/build.h"
#include "backend/cuda/bundle.h"
#include "backend/cuda/cuda.h"
#include "backend/cuda/precompiled.h"
#include "backend/cuda/prune.h"
#include "backend/process.h"
#include "problem/source/scan.h"

enum { FIRST_WITH_MINIMAL = 1204, MOST_SCANNED_BYTES = 1 << 19 };

typedef struct shortcuts {
    bool precompiled;
    bool minimal; /* omits declarations that few kernels use */
    bool entry;   /* ptxas skips the other kernels, given the linker's name of ours beforehand */
} shortcuts;

/* A shortcut is given up once it has cost a second compile. */
static _Thread_local struct {
    bool no_minimal, no_entry;
    char entry[256], lowered[512]; /* from the last compile */
} learnt;

static bool uses_nvcc(const tfk_compilation *build) {
    return *build->compiler && strcmp(build->compiler, "nvrtc") != 0;
}

static const char *architecture_of(const tfk_device *device, const tfk_compilation *build) {
    return *build->architecture ? build->architecture : device->architecture;
}

tfk_status tfk_cuda_compiler_version(const tfk_device *device, const tfk_compilation *build,
                                     tfk_text *version, tfk_error *err) {
    if (uses_nvcc(build)) return tfk_process_version(build->compiler, build->folder, version, err);
    const tfk_nvrtc *nvrtc;
    TFK_TRY(tfk_nvrtc_choose(architecture_of(device, build), device->driver, &nvrtc, err));
    tfk_text_printf(version, "NVRTC %d.%d\n", nvrtc->version / 100, nvrtc->version % 100);
    return TFK_OK;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* NVRTC cannot be asked, but it searches only the folders that it is given. */
tfk_status tfk_cuda_list_headers(const tfk_device *device, const tfk_compilation *build,
                                 tfk_header_list *out, tfk_error *err) {
    if (uses_nvcc(build)) return TFK_OK;
    const tfk_nvrtc *nvrtc;
    TFK_TRY(tfk_nvrtc_choose(architecture_of(device, build), device->driver, &nvrtc, err));
    tfk_scan scan = {.stops_at_computed_include = true};
    for (size_t i = 0; i < nvrtc->headers.count; i++)
        tfk_strings_add(&scan.folders, nvrtc->headers.items[i]);
    tfk_scan_text(&scan, build->source, NULL);
    tfk_status status = tfk_scan_finish(&scan, err);
    out->complete = !scan.incomplete;
    out->system = scan.files;
    scan.files = (tfk_strings){0};
    tfk_scan_clear(&scan);
    return status;
}

static void gather_options(const tfk_nvrtc *nvrtc, const tfk_compilation *build,
                           const char *architecture, tfk_strings *options) {
    bool has_target = false;
    for (size_t i = 0; i < build->options.count; i++) {
        const char *option = build->options.items[i];
        has_target |= starts_with(option, "-arch") || starts_with(option, "--gpu-architecture");
        /* Files written for nvcc carry this host-side flag, which NVRTC refuses. */
        if (strcmp(option, "-O2") != 0 && strcmp(option, "-O3") != 0)
            tfk_strings_add(options, option);
    }
    if (!has_target) tfk_strings_adopt(options, tfk_format("-arch=%s", architecture));
    tfk_nvrtc_add_own_options(nvrtc, options);
}

static const char *first_linker_name(const tfk_binary *binary) {
    return binary->code.failed ? "" : strchr(binary->code.data, '\0') + 1;
}

/* The linker's name that the unit's one kernel is likely to get, or NULL. */
static const char *expected_name(const tfk_compilation *build) {
    if (learnt.no_entry || build->entry_count != 1) return NULL;
    const char *entry = build->entries[0].name;
    if (strcmp(entry, learnt.entry) == 0) return learnt.lowered;
    return strstr(build->source, "extern \"C\"") && !strpbrk(entry, "<:") ? entry : NULL;
}

/* CUB fails under -minimal, and only after a second's reading. */
static bool includes_cub(const tfk_compilation *build) {
    tfk_scan scan = {.stops_at_computed_include = true};
    for (size_t i = 0; i < build->options.count; i++) {
        if (starts_with(build->options.items[i], "-I"))
            tfk_strings_add(&scan.folders, build->options.items[i] + 2);
    }
    tfk_scan_text(&scan, build->source, NULL);
    tfk_scan_finish(&scan, NULL);
    /* Reading a whole library for each compile would cost more than -minimal saves. */
    learnt.no_minimal |= scan.read_bytes > MOST_SCANNED_BYTES;
    bool found = tfk_scan_mentions(&scan, "cub");
    tfk_scan_clear(&scan);
    return found;
}

static bool may_be_minimal(const tfk_nvrtc *nvrtc, const tfk_compilation *build) {
    return nvrtc->version >= FIRST_WITH_MINIMAL && !learnt.no_minimal && !includes_cub(build);
}

/* Whether an error names something that -minimal omits, or lies in a library that may need it. */
static bool misses_declarations(const char *log) {
    static const char *const signs[] = {"\"cuda",      "\"CUDA",     "\"CU",     "\"tex",
                                        "\"surf",      "\"__nv_tex", "\"__cuda", "\"make_cuda",
                                        "runtime API", "/include/"};
    for (const char *at = log; (at = strstr(at, "error: ")); at++) {
        const char *line = at;
        while (line > log && line[-1] != '\n') line--;
        for (size_t i = 0; i < TFK_COUNT(signs); i++) {
            if (memmem(line, strcspn(line, "\n"), signs[i], strlen(signs[i]))) return true;
        }
    }
    return false;
}

/* Drops the shortcut that got in the way, if one did. */
static bool should_retry(shortcuts *taken, const char *expected, tfk_status status,
                         const tfk_binary *binary) {
    const char *log = tfk_text_string(&binary->log);
    if (taken->precompiled && tfk_precompiled_was_refused(log)) return true;
    if (taken->minimal && status == TFK_FAULT(COMPILE) && misses_declarations(log))
        return learnt.no_minimal = true;
    bool misnamed = status ? strstr(log, "Unknown function") != NULL
                           : taken->entry && strcmp(expected, first_linker_name(binary)) != 0;
    return taken->entry && misnamed && (learnt.no_entry = true);
}

static tfk_status compile_once(const tfk_nvrtc *nvrtc, const tfk_compilation *build,
                               const char *architecture, const char *source, tfk_binary *binary,
                               bool *again, tfk_error *err) {
    tfk_strings options = {0};
    tfk_precompiled_source parts = {0};
    gather_options(nvrtc, build, architecture, &options);
    const char *expected = expected_name(build);
    shortcuts taken = {.precompiled =
                           tfk_precompiled_rewrite(nvrtc, build, source, &options, &parts),
                       .entry = expected};
    taken.minimal = !taken.precompiled && may_be_minimal(nvrtc, build);
    if (taken.precompiled) {
        tfk_precompiled_add_options(&parts, &options);
        tfk_text_add(&parts.preamble, tfk_text_string(&parts.remainder));
        options.failed |= parts.preamble.failed || parts.remainder.failed;
        source = parts.preamble.data;
    }
    if (taken.minimal) tfk_strings_add(&options, "-minimal");
    if (taken.entry) tfk_strings_adopt(&options, tfk_format("-Xptxas=--entry=%s", expected));
    tfk_status status = tfk_nvrtc_run(nvrtc, source, &options, build, binary, err);
    *again = should_retry(&taken, expected, status, binary);
    tfk_strings_clear(&options);
    tfk_precompiled_clear(&parts);
    return status;
}

tfk_status tfk_cuda_compile(const tfk_device *device, const tfk_compilation *build,
                            tfk_binary *binary, tfk_error *err) {
    const char *architecture = architecture_of(device, build);
    if (uses_nvcc(build))
        return tfk_nvcc_compile(build, architecture, &binary->code, &binary->log, err);
    const tfk_nvrtc *nvrtc;
    TFK_TRY(tfk_nvrtc_choose(architecture, device->driver, &nvrtc, err));
    tfk_text source = {0};
    tfk_cuda_prune(build, &source);
    tfk_status status = source.failed ? tfk_no_memory(err) : TFK_OK;
    for (bool again = !status; again;) {
        status =
            compile_once(nvrtc, build, architecture, tfk_text_string(&source), binary, &again, err);
    }
    tfk_text_clear(&source);
    if (!status && build->entry_count == 1) {
        snprintf(learnt.entry, sizeof learnt.entry, "%s", build->entries[0].name);
        snprintf(learnt.lowered, sizeof learnt.lowered, "%s", first_linker_name(binary));
    }
    return tfk_build_blame(status, &binary->log, "__nv_name_map", err);
}

/* The linker's name that the unit's kernel is likely to get once it is `renamed`, or NULL. */
static char *expected_new_name(const tfk_compilation *build, const char *renamed) {
    const char *entry = build->entries[0].name, *expected = expected_name(build);
    if (!expected) return NULL;
    if (strcmp(expected, entry) == 0) return strdup(renamed);
    /* C++ writes a name after its length. */
    char mangled[sizeof learnt.entry + 8];
    int length = snprintf(mangled, sizeof mangled, "_Z%zu%s", strlen(entry), entry);
    return starts_with(expected, mangled)
               ? tfk_format("_Z%zu%s%s", strlen(renamed), renamed, expected + length)
               : NULL;
}

static bool run_bundle(const tfk_nvrtc *nvrtc, const tfk_compilation *const *units,
                       const tfk_cuda_bundle *bundle, tfk_strings *options, tfk_binary *binary) {
    tfk_entry entries[TFK_MAX_BUNDLE];
    const tfk_compilation joined = {.entries = entries, .entry_count = bundle->kernels.count};
    tfk_strings expected = {0};
    for (size_t i = 0; i < joined.entry_count; i++) {
        entries[i] = (tfk_entry){.name = bundle->kernels.items[i]};
        tfk_strings_adopt(&expected, expected_new_name(units[i], entries[i].name));
    }
    if (!bundle->precompiled && may_be_minimal(nvrtc, units[0]))
        tfk_strings_add(options, "-minimal");
    for (size_t i = 0; i < expected.count && !expected.failed; i++)
        tfk_strings_adopt(options, tfk_format("-Xptxas=--entry=%s", expected.items[i]));
    bool built = !tfk_nvrtc_run(nvrtc, bundle->source.data, options, &joined, binary, NULL) &&
                 binary->suits_bundles && !binary->code.failed;
    for (size_t i = 0; i < expected.count && !expected.failed && built; i++)
        built = strcmp(expected.items[i],
                       tfk_cuda_linker_name(binary->code.data, entries[i].name)) == 0;
    tfk_strings_clear(&expected);
    return built;
}

bool tfk_cuda_compile_bundle(const tfk_device *device, const tfk_compilation *const *units,
                             size_t count, tfk_bundle_code *code) {
    const char *architecture = architecture_of(device, units[0]);
    const tfk_nvrtc *nvrtc;
    if (uses_nvcc(units[0]) || tfk_nvrtc_choose(architecture, device->driver, &nvrtc, NULL))
        return false;
    tfk_strings options = {0};
    tfk_cuda_bundle bundle = {0};
    tfk_binary binary = {0};
    gather_options(nvrtc, units[0], architecture, &options);
    bool built = tfk_cuda_bundle_join(nvrtc, units, count, &options, &bundle) &&
                 run_bundle(nvrtc, units, &bundle, &options, &binary);
    if (built) tfk_cuda_bundle_split(&bundle, units, &binary.code, code);
    tfk_release(tfk_wire_binary, &binary);
    tfk_cuda_bundle_clear(&bundle);
    tfk_strings_clear(&options);
    return built;
}

void tfk_cuda_warm_compiler(void) {
    const tfk_device device = {.architecture = "sm_80"};
    const tfk_compilation build = {.source = "__global__ void k(float *x) { *x = expf(*x); }",
                                   .compiler = "",
                                   .architecture = ""};
    const tfk_nvrtc *nvrtc;
    if (tfk_nvrtc_choose(device.architecture, device.driver, &nvrtc, NULL)) return;
    tfk_precompiled_enable(nvrtc);
    tfk_binary binary = {0};
    tfk_cuda_compile(&device, &build, &binary, NULL);
    tfk_release(tfk_wire_binary, &binary);
}
