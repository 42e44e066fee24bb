/* The builds that are asked of the compilers, each made once for all who need it. */
#include <stdlib.h>

#include "backend/surroundings.h"
#include "base/file.h"
#include "exec/compilers.h"

void tfk_compilers_allow_bundles(tfk_compilers *compilers) {
    compilers->takes_bundles = true;
    for (tfk_artifact *artifact = compilers->artifacts; artifact; artifact = artifact->next)
        artifact->request.may_bundle = !artifact->urgent && !artifact->started && !artifact->done;
}

void tfk_compilers_drop(tfk_compilers *compilers, tfk_artifact *artifact) {
    tfk_artifact **link = &compilers->artifacts;
    while (*link != artifact) link = &(*link)->next;
    *link = artifact->next;
    const tfk_text *code = &artifact->reply.binary.code;
    if (code->size && tfk_backend_for(artifact->request.unit.language)->binary_names_folder)
        tfk_folder_remove(code->data);
    tfk_release(tfk_wire_build_request, &artifact->request);
    tfk_release(tfk_wire_build_reply, &artifact->reply);
    free(artifact);
}

tfk_status tfk_compilers_enlist(tfk_compilers *compilers, tfk_build_request *request, bool urgent,
                                tfk_artifact **out, tfk_error *err) {
    tfk_artifact **link = &compilers->artifacts;
    while (*link && !(tfk_hash_equal((*link)->request.shared_key, request->shared_key) &&
                      (request->may_bundle || !(*link)->request.may_bundle)))
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link))) {
        **link = (tfk_artifact){.request = *request, .deadline_ms = compilers->deadline_ms};
    } else {
        tfk_release(tfk_wire_build_request, request);
    }
    if (!*link) return tfk_no_memory(err);
    *out = *link;
    (*out)->users++;
    (*out)->urgent |= urgent;
    return TFK_OK;
}

tfk_status tfk_compilers_request(tfk_compilers *compilers, tfk_compilation *unit,
                                 const tfk_device *device, bool urgent, tfk_artifact **out,
                                 tfk_error *err) {
    tfk_build_request request;
    tfk_status status = tfk_build_request_init(&request, unit, device, compilers->versions, err);
    if (!status && request.unit.entry_count &&
        tfk_sharing_key(&compilers->sharing, request.unit.source, &request.shared_key, NULL))
        tfk_hash_add(&request.shared_key, &request.context, sizeof request.context);
    request.may_bundle = compilers->takes_bundles;
    if (status) tfk_release(tfk_wire_build_request, &request);
    return status ? status : tfk_compilers_enlist(compilers, &request, urgent, out, err);
}

bool tfk_artifact_is_lost(const tfk_artifact *artifact) {
    const tfk_text *code = &artifact->reply.binary.code;
    return code->size && tfk_backend_for(artifact->request.unit.language)->binary_names_folder &&
           !tfk_folder_is_marked(code->data);
}

void tfk_artifact_renew(tfk_artifact *artifact) {
    tfk_release(tfk_wire_build_reply, &artifact->reply);
    artifact->done = false;
}

void tfk_compilers_release(tfk_compilers *compilers, tfk_artifact *artifact) {
    if (artifact && --artifact->users == 0 && (artifact->done || !artifact->started))
        tfk_compilers_drop(compilers, artifact);
}
