/* A file of results in any format. What is read is written in another, and read once more. */
#include <math.h>

#include "formats/formats.h"
#include "fuzz.h"

static tfk_status visit_copies(void *context, const tfk_run *run, tfk_trial_visit *visit,
                               void *user, tfk_error *err) {
    (void)run;
    const tfk_recording *recording = context;
    for (size_t i = 0; i < recording->count; i++) {
        tfk_trial *copy = NULL;
        TFK_TRY(tfk_trial_copy(recording->trials[i], &copy, err));
        TFK_TRY(visit(user, copy, err));
    }
    return TFK_OK;
}

static void write_and_read(tfk_recording *recording, const char *format) {
    const tfk_results_source source = {
        .runs = &recording->run, .run_count = 1, .context = recording, .trials = visit_copies};
    tfk_text text = {0};
    if (fuzz_accepted(tfk_results_write(tfk_results_format_find(format), &source, NULL, &text,
                                        &fuzz_error))) {
        fuzz_write("written", tfk_text_string(&text), text.size);
        tfk_recording again = {0};
        fuzz_accepted(tfk_recording_read(fuzz_path("written"), &again, &fuzz_error));
        tfk_recording_clear(&again);
    }
    tfk_text_clear(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const formats[] = {"t4", "cache", "clblast", "wisdom", "csv"};
    fuzz_write("results", data, size);
    tfk_recording recording = {0};
    if (!fuzz_accepted(tfk_recording_read(fuzz_path("results"), &recording, &fuzz_error))) return 0;
    for (size_t i = 0; i < recording.count; i++) {
        const tfk_trial *trial = recording.trials[i];
        bool is_correct = tfk_trial_outcome(trial) == TFK_OUTCOME_CORRECT;
        REQUIRE(is_correct == (isfinite(tfk_trial_objective(trial)) != 0));
    }
    write_and_read(&recording, formats[size % TFK_COUNT(formats)]);
    tfk_recording_clear(&recording);
    return 0;
}
