#include "formats/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tfk_run *tfk_reader_new_run(tfk_reader *reader) {
    tfk_run_clear(&reader->run);
    reader->run_pending = true;
    return &reader->run;
}

static tfk_status begin_run(tfk_reader *reader, tfk_error *err) {
    reader->run_pending = false;
    reader->by_time = !reader->run.objective;
    TFK_TRY(tfk_text_assign(&reader->run.origin, reader->format, err));
    return reader->sink->begin(reader->sink->context, &reader->run, err);
}

/* Makes the trial keep the promises of formats.h. */
static tfk_status settle(tfk_reader *reader, tfk_trial *trial, tfk_error *err) {
    if (tfk_config_count(trial->config) == 0)
        return tfk_fail(err, TFK_INVALID, "it has no parameters");
    if (reader->by_time) trial->objective = trial->time_ms;
    if (trial->outcome == TFK_OUTCOME_CORRECT && !isfinite(trial->objective)) {
        reader->unmeasured++;
        trial->outcome = TFK_OUTCOME_CRASH;
        TFK_TRY(tfk_text_assign(&trial->log, "the recorded objective is not finite", err));
    }
    if (trial->outcome != TFK_OUTCOME_CORRECT) trial->time_ms = trial->objective = NAN;
    if (trial->time_ms < 0)
        return tfk_fail(err, TFK_INVALID, "its time of %g ms is negative", trial->time_ms);
    return TFK_OK;
}

tfk_status tfk_reader_add(tfk_reader *reader, tfk_trial *trial, tfk_status status, tfk_error *err) {
    if (!status && reader->run_pending) status = begin_run(reader, err);
    if (!status) status = settle(reader, trial, err);
    if (status) {
        tfk_trial_destroy(trial);
        return status;
    }
    reader->records++;
    return reader->sink->add(reader->sink->context, trial, err);
}

void tfk_reader_warn(const tfk_reader *reader, const char *format, ...) {
    if (!reader->sink->warn) return;
    char message[1024];
    int length = snprintf(message, sizeof message, "%.500s: ", reader->path);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    reader->sink->warn(reader->sink->context, message);
}

tfk_status tfk_text_assign(char **field, const char *text, tfk_error *err) {
    char *copy = NULL;
    if (text && *text && !(copy = strdup(text))) return tfk_no_memory(err);
    free(*field);
    *field = copy;
    return TFK_OK;
}

void tfk_device_assign(char field[TFK_DEVICE_TEXT], const char *text) {
    text += strspn(text, " ");
    size_t size = strnlen(text, TFK_DEVICE_TEXT - 1);
    while (size && (((unsigned char)text[size] & 0xc0) == 0x80 || text[size - 1] == ' ')) size--;
    memset(field, 0, TFK_DEVICE_TEXT);
    memcpy(field, text, size);
}
