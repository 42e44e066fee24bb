#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static tfk_status unreadable(tfk_error *err) {
    return tfk_fail(err, TFK_INVALID, "cannot be read: %s", strerror(errno));
}

/* Replaces `*descriptor` by one of a temporary file with the same bytes. */
static tfk_status spool(int *descriptor, char *block, tfk_error *err) {
    FILE *copy = tmpfile();
    ssize_t size = -1;
    while (copy && (size = read(*descriptor, block, TFK_INPUT_BLOCK)) != 0) {
        if (size < 0 ? errno != EINTR : fwrite(block, (size_t)size, 1, copy) != 1) break;
    }
    bool copied = size == 0 && fflush(copy) == 0 && lseek(fileno(copy), 0, SEEK_SET) == 0 &&
                  dup3(fileno(copy), *descriptor, O_CLOEXEC) >= 0;
    tfk_status status = copied ? TFK_OK : unreadable(err);
    if (copy) fclose(copy);
    return status;
}

tfk_status tfk_input_open(tfk_input *input, const char *path, tfk_error *err) {
    *input = (tfk_input){.block = malloc(TFK_INPUT_BLOCK)};
    if (!input->block) return tfk_no_memory(err);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return unreadable(err);
    tfk_status status =
        lseek(descriptor, 0, SEEK_CUR) < 0 ? spool(&descriptor, input->block, err) : TFK_OK;
    if (!status) input->file = gzdopen(descriptor, "rb");
    if (input->file) return tfk_input_rewind(input, err);
    close(descriptor);
    return status ? status : tfk_no_memory(err);
}

void tfk_input_close(tfk_input *input) {
    if (input->file) gzclose(input->file);
    free(input->block);
    *input = (tfk_input){0};
}

tfk_status tfk_input_next(tfk_input *input, tfk_error *err) {
    int size = gzread(input->file, input->block, TFK_INPUT_BLOCK), problem;
    input->at = input->block;
    input->end = input->block + (size > 0 ? size : 0);
    gzerror(input->file, &problem);
    if (problem == Z_OK) return TFK_OK;
    if (problem == Z_ERRNO) return unreadable(err);
    if (problem == Z_MEM_ERROR) return tfk_no_memory(err);
    return tfk_fail(err, TFK_INVALID, "the gzip data is %s; copy or compress the file again",
                    problem == Z_BUF_ERROR ? "cut short" : "damaged");
}

tfk_status tfk_input_rewind(tfk_input *input, tfk_error *err) {
    static const char byte_order_mark[3] = "\xef\xbb\xbf";
    if (gzrewind(input->file) != 0) return unreadable(err);
    TFK_TRY(tfk_input_next(input, err));
    if (input->end - input->at >= 3 && memcmp(input->at, byte_order_mark, 3) == 0) input->at += 3;
    return TFK_OK;
}
