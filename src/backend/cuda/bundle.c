#include "backend/cuda/bundle.h"

#include <string.h>

#include "backend/cuda/cuda.h"
#include "backend/cuda/precompiled.h"
#include "backend/cuda/prune.h"
#include "problem/source/renaming.h"

/* All that follows the precompiled header, if there is one. */
static void take_apart(const tfk_nvrtc *nvrtc, const tfk_compilation *unit,
                       const tfk_strings *options, tfk_precompiled_source *out) {
    tfk_text pruned = {0};
    tfk_cuda_prune(unit, &pruned);
    if (!pruned.failed && tfk_precompiled_rewrite(nvrtc, unit, pruned.data, options, out)) {
        tfk_text_clear(&pruned);
    } else {
        out->remainder = pruned;
    }
}

/* A new name that lands in a pragma or an attribute only draws a warning. */
static bool hides_warnings(const tfk_strings *options) {
    for (size_t i = 0; i < options->count; i++) {
        const char *option = options->items[i];
        if (strcmp(option, "-w") == 0 || strstr(option, "disable-warnings") ||
            strstr(option, "suppress"))
            return true;
    }
    return false;
}

static void add_member(const tfk_renaming *renaming, const tfk_compilation *unit,
                       const char *source, tfk_cuda_bundle *bundle) {
    size_t place = bundle->kernels.count;
    tfk_text kernel = {0};
    tfk_renaming_apply(renaming, unit->entries[0].name, place, &kernel);
    tfk_strings_adopt(&bundle->kernels, tfk_text_take(&kernel));
    tfk_renaming_apply(renaming, source, place, &bundle->source);
    /* The empty line is for a backslash at the source's end. */
    tfk_text_printf(&bundle->source, "\n\n%s", tfk_text_string(&renaming->undoing));
}

bool tfk_cuda_bundle_join(const tfk_nvrtc *nvrtc, const tfk_compilation *const *units, size_t count,
                          tfk_strings *options, tfk_cuda_bundle *out) {
    tfk_precompiled_source parts[TFK_MAX_BUNDLE] = {0};
    tfk_renaming renaming = {0};
    bool fit = !hides_warnings(options);
    for (size_t i = 0; i < count && fit; i++) {
        take_apart(nvrtc, units[i], options, &parts[i]);
        fit = units[i]->entry_count == 1 && !parts[i].preamble.failed &&
              !parts[i].remainder.failed &&
              strcmp(tfk_text_string(&parts[i].preamble), tfk_text_string(&parts->preamble)) == 0 &&
              tfk_renaming_learn(&renaming, tfk_text_string(&parts[i].remainder));
    }
    out->precompiled = parts->header;
    if (out->precompiled) tfk_precompiled_add_options(parts, options);
    tfk_text_printf(&out->source, "%s%s", tfk_text_string(&parts->preamble),
                    tfk_text_string(&renaming.guards));
    for (size_t i = 0; i < count; i++) {
        if (fit) add_member(&renaming, units[i], tfk_text_string(&parts[i].remainder), out);
        tfk_precompiled_clear(&parts[i]);
    }
    tfk_renaming_clear(&renaming);
    return fit && !out->source.failed && !out->kernels.failed;
}

void tfk_cuda_bundle_split(const tfk_cuda_bundle *bundle, const tfk_compilation *const *units,
                           const tfk_text *code, tfk_bundle_code *out) {
    for (size_t i = 0; i < bundle->kernels.count; i++) {
        const char *names[] = {units[i]->entries[0].name,
                               tfk_cuda_linker_name(code->data, bundle->kernels.items[i]), ""};
        for (size_t k = 0; k < TFK_COUNT(names); k++)
            tfk_text_add_bytes(&out->heads[i], names[k], strlen(names[k]) + 1);
    }
    const char *cubin = tfk_cuda_cubin(code->data);
    tfk_text_add_bytes(&out->common, cubin, code->size - (size_t)(cubin - code->data));
}

void tfk_cuda_bundle_clear(tfk_cuda_bundle *bundle) {
    tfk_text_clear(&bundle->source);
    tfk_strings_clear(&bundle->kernels);
}
