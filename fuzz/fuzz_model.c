/* A counter model: a trained one, or a recording as the exact table. */
#include "formats/formats.h"
#include "fuzz.h"
#include "search/counters/fitting.h"

/* Mutation cannot mend a checksum, so a model's trees are also read and walked without it. */
static void walk_trees(const uint8_t *data, size_t size) {
    static const double features[] = {-1, 4, 1e300};
    json_t *root = json_loadb((const char *)data, size, 0, NULL), *member;
    const char *name;
    json_object_foreach(json_object_get(json_object_get(root, "model"), "counters"), name, member) {
        tfk_trees trees = {0};
        if (fuzz_accepted(tfk_trees_from_json(json_object_get(member, "trees"), TFK_COUNT(features),
                                              &trees, &fuzz_error)))
            tfk_trees_predict(&trees, features);
        tfk_trees_clear(&trees);
    }
    json_decref(root);
}

static tfk_status read_model(const char *path, tfk_counter_model **out, tfk_error *err) {
    if (tfk_counter_model_is_file(path)) return tfk_counter_model_load(path, out, err);
    tfk_recording recording = {0};
    TFK_TRY(tfk_recording_read(path, &recording, err));
    tfk_status status = tfk_counter_model_from_recording(&recording, out, err);
    tfk_recording_clear(&recording);
    return status;
}

/* In the space of the seeds. */
static void estimate(const tfk_counter_model *model) {
    const tfk_value values[] = {tfk_int(1), tfk_int(2), tfk_string("x")};
    tfk_space *space = NULL;
    REQUIRE(tfk_space_create(&space, NULL) == TFK_OK);
    REQUIRE(tfk_space_add_parameter(space, "A", values, TFK_COUNT(values), NULL) == TFK_OK);
    REQUIRE(tfk_space_add_parameter(space, "B", values, TFK_COUNT(values), NULL) == TFK_OK);
    REQUIRE(tfk_space_build(space, NULL) == TFK_OK);
    if (fuzz_accepted(tfk_counter_model_check(model, space, &fuzz_error))) {
        for (tfk_index i = 0; i < TFK_COUNT(values); i++)
            tfk_counter_model_estimate(model, space, (const tfk_index[]){i, i});
    }
    tfk_space_destroy(space);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    walk_trees(data, size);
    fuzz_write("model", data, size);
    tfk_counter_model *model = NULL;
    if (fuzz_accepted(read_model(fuzz_path("model"), &model, &fuzz_error))) estimate(model);
    tfk_counter_model_destroy(model);
    return 0;
}
