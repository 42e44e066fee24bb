#include "backend/cuda/precompiled.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/shared_headers.h"
#include "problem/source/prologue.h"

#define VALUE_PREFIX "tunefork_value_of_"
#define BLOCK_MARK "tunefork has read a block"

/* Only address space. NVRTC's own 256 MiB do not hold all of CUB. */
static const size_t heap_bytes = (size_t)1 << 30;

/* The one whose heap is ready for headers, or NULL. */
static const tfk_nvrtc *prepared;

typedef struct recipe {
    const tfk_prologue *top;
    size_t blocks; /* the most that the header may hold */
    const tfk_strings *options;
} recipe;

void tfk_precompiled_enable(const tfk_nvrtc *nvrtc) {
    if (!nvrtc->nvrtcSetPCHHeapSize || nvrtc->nvrtcSetPCHHeapSize(heap_bytes) != 0) return;
    /* NVRTC places its heap when it first looks for a header, even in vain. */
    tfk_strings options = {0};
    tfk_binary unwanted = {0};
    tfk_nvrtc_add_own_options(nvrtc, &options);
    tfk_strings_add(&options, "--use-pch=/dev/null/none");
    tfk_nvrtc_run(nvrtc, "", &options, NULL, &unwanted, NULL);
    tfk_release(tfk_wire_binary, &unwanted);
    tfk_strings_clear(&options);
    prepared = nvrtc;
}

/* No error would tell of a constant in a template, so then only a library's headers will do. */
static size_t count_eligible_blocks(const tfk_prologue *top) {
    size_t blocks = 0;
    while (blocks < top->block_count &&
           !(top->definitions.has_constants && top->blocks[blocks].includes_quoted))
        blocks++;
    return blocks;
}

static void add_preamble(const tfk_prologue *top, size_t blocks, tfk_text *out) {
    tfk_text_add(out, "#define tunefork_tripwire(a, b)\n");
    for (size_t i = 0; i < top->definitions.count; i++) {
        tfk_lexeme name = top->definitions.macros[i].name;
        int length = (int)name.length;
        tfk_text_printf(out, "#define %.*s " VALUE_PREFIX "%.*s\n", length, name.text, length,
                        name.text);
        tfk_text_printf(out, "#define " VALUE_PREFIX "%.*s tunefork_tripwire()\n", length,
                        name.text);
    }
    for (size_t i = 0; i < blocks; i++) {
        tfk_prologue_add_block(top, i, out);
        tfk_text_add(out, "\n#pragma message \"" BLOCK_MARK "\"\n");
    }
    for (size_t i = 0; i < top->definitions.count; i++) {
        tfk_lexeme name = top->definitions.macros[i].name;
        tfk_text_printf(out, "#undef " VALUE_PREFIX "%.*s\n", (int)name.length, name.text);
    }
    tfk_text_add(out, "#pragma nv_hdrstop\n");
}

static void add_remainder(const tfk_prologue *top, size_t blocks, tfk_text *out) {
    const char *copied = top->source;
    for (size_t i = 0; i < top->definitions.count; i++) {
        const char *name = top->definitions.macros[i].name.text;
        tfk_text_add_bytes(out, copied, (size_t)(name - copied));
        tfk_text_add(out, VALUE_PREFIX);
        copied = name;
    }
    tfk_text_add_bytes(out, copied, (size_t)(top->definitions.end - copied));
    tfk_prologue_add_rest(top, blocks, out);
}

static size_t blocks_before_error(const char *log) {
    const char *error = strstr(log, "error: ");
    size_t count = 0;
    for (; error && (log = strstr(log, "#pragma message: \"" BLOCK_MARK)) && log < error; log++)
        count++;
    return count;
}

/* Of as many blocks as compile. */
static size_t make_header(const void *maker, const char *path) {
    const recipe *self = maker;
    tfk_strings making = {0};
    for (size_t i = 0; i < self->options->count; i++)
        tfk_strings_add(&making, self->options->items[i]);
    tfk_strings_adopt(&making, tfk_format("--create-pch=%s", path));
    size_t blocks = self->blocks;
    for (bool made = false; blocks && !made;) {
        tfk_text preamble = {0};
        tfk_binary binary = {0};
        add_preamble(self->top, blocks, &preamble);
        made = !preamble.failed &&
               !tfk_nvrtc_run(prepared, preamble.data, &making, NULL, &binary, NULL) &&
               access(path, R_OK) == 0;
        size_t sound = blocks_before_error(tfk_text_string(&binary.log));
        if (!made) blocks = sound < blocks ? sound : 0;
        tfk_release(tfk_wire_binary, &binary);
        tfk_text_clear(&preamble);
    }
    tfk_strings_clear(&making);
    return blocks;
}

static size_t obtain_header(const recipe *self, char **path) {
    tfk_header_order order = {.ending = ".pch", .make = make_header, .maker = self};
    tfk_text preamble = {0};
    add_preamble(self->top, self->blocks, &preamble);
    tfk_hash_add_text(&order.key, tfk_text_string(&preamble));
    for (size_t i = 0; i < self->options->count; i++) {
        const char *option = self->options->items[i];
        bool is_for_later = strcmp(option, "-w") == 0 || strstr(option, "-maxrregcount=") ||
                            strstr(option, "-Xptxas=") || strstr(option, "-ptxas-options=");
        if (!is_for_later) tfk_hash_add_text(&order.key, option);
    }
    bool failed = preamble.failed || self->options->failed;
    tfk_text_clear(&preamble);
    return failed ? 0 : tfk_shared_headers_obtain(&order, path);
}

bool tfk_precompiled_rewrite(const tfk_nvrtc *nvrtc, const tfk_compilation *build,
                             const char *source, const tfk_strings *options,
                             tfk_precompiled_source *out) {
    if (nvrtc != prepared) return false;
    tfk_prologue top;
    /* NVRTC has no folders but those in the options, so any other header is the toolkit's. */
    tfk_prologue_read(source, &build->options, NULL, &top);
    const recipe wanted = {&top, count_eligible_blocks(&top), options};
    char *path = NULL;
    size_t blocks = wanted.blocks ? obtain_header(&wanted, &path) : 0;
    if (blocks) {
        add_preamble(&top, blocks, &out->preamble);
        add_remainder(&top, blocks, &out->remainder);
        out->header = path;
    } else {
        free(path);
    }
    tfk_prologue_clear(&top);
    return blocks > 0;
}

void tfk_precompiled_add_options(const tfk_precompiled_source *source, tfk_strings *options) {
    tfk_strings_adopt(options, tfk_format("--use-pch=%s", source->header));
    tfk_strings_add(options, "--pch-messages=false");
}

void tfk_precompiled_clear(tfk_precompiled_source *source) {
    tfk_text_clear(&source->preamble);
    tfk_text_clear(&source->remainder);
    free(source->header);
}

bool tfk_precompiled_was_refused(const char *log) {
    bool refused = strstr(log, BLOCK_MARK) || strstr(log, "precompiled header");
    if (refused) prepared = NULL;
    return refused;
}
