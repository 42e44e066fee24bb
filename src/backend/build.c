#include "backend/build.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/process.h"
#include "base/file.h"

tfk_status tfk_build_with_program(const tfk_compilation *build, const char *compiler,
                                  const tfk_strings *before, const char *after,
                                  const char *file_name, const tfk_text *source, tfk_text *binary,
                                  tfk_text *log, tfk_error *err) {
    char *input = tfk_format("%s/%s", tfk_scratch_folder(), file_name);
    char *output = tfk_format("%s/kernel.out", tfk_scratch_folder());
    tfk_status status = input && output && !source->failed && !before->failed
                            ? tfk_file_write(input, source->data, source->size, err)
                            : tfk_no_memory(err);
    tfk_strings words = {0};
    if (!status) {
        tfk_strings_add_words(&words, compiler);
        for (size_t i = 0; i < before->count; i++) tfk_strings_add(&words, before->items[i]);
        tfk_strings_add(&words, input);
        for (size_t i = 0; i < build->options.count; i++)
            tfk_strings_add(&words, build->options.items[i]);
        tfk_strings_add(&words, "-o");
        tfk_strings_add(&words, output);
        tfk_strings_add_words(&words, after);
        unlink(output);
        tfk_process process = {.words = &words, .folder = build->folder};
        status = tfk_process_compile(&process, log, err);
    }
    if (!status && access(output, F_OK) != 0)
        status = tfk_fail(err, TFK_FAULT(COMPILE), "%s wrote no output", compiler);
    if (!status) status = tfk_file_read(output, TFK_MAX_BINARY_BYTES, binary, err);
    tfk_strings_clear(&words);
    free(input);
    free(output);
    return status;
}

tfk_status tfk_build_blame(tfk_status status, const tfk_text *log, const char *appendix,
                           tfk_error *err) {
    const char *text = tfk_text_string(log), *error = strstr(text, " error");
    if (status != TFK_FAULT(COMPILE) || !error) return status;
    while (error > text && error[-1] != '\n') error--;
    if (strncmp(error, appendix, strlen(appendix)) != 0) return status;
    return tfk_fail(err, TFK_MISMATCH,
                    "the source has no kernel of that name with those arguments; check their "
                    "number, order and Type");
}
