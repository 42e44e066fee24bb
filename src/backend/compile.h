/* Compiling one unit or a bundle, as a plain call. The compile workers do nothing else. */
#ifndef TFK_BACKEND_COMPILE_H
#define TFK_BACKEND_COMPILE_H

#include "backend/backend.h"

typedef struct tfk_build_request {
    tfk_compilation unit;
    /* A binary built from an edited header would be cached, and its trial stored, as the old
     * source's. So these files must still have the stamp when the compiler ends. */
    tfk_strings watched;
    /* If there are any, the request is only for their compilers' versions, in place of code. */
    tfk_compilation *named;
    size_t named_count;

    tfk_hash_text watched_stamp;
    tfk_device device;
    bool lists_headers; /* the request is only for those of the unit */
    bool may_bundle;    /* the binary may come from a bundle */
    tfk_hash kin;       /* of all that the members of a bundle must have in common */
    tfk_hash context;   /* of all that affects the binary, but for the source */
    tfk_hash key;       /* equal requests give equal binaries */
    /* The same, unless it is set to one for all sources that are equal once preprocessed. */
    tfk_hash shared_key;
} tfk_build_request;

typedef struct tfk_build_reply {
    tfk_binary binary; /* after a failure its log ends with the reason */
    tfk_header_list headers;
    tfk_status status; /* may be a fault */
    bool cached;
    bool bundled;  /* it has just been built in a bundle */
    bool declined; /* its bundle failed, so it is still to be built */
    double cpu_ms; /* of the worker itself, without any waiting; of a bundle, an equal share */
} tfk_build_reply;

/* What a compile worker is sent and answers. Several requests may all be bundled, and are of one
 * kin. */
typedef struct tfk_build_requests {
    tfk_build_request *items;
    size_t count;
} tfk_build_requests;

typedef struct tfk_build_replies {
    tfk_build_reply *items;
    size_t count;
} tfk_build_replies;

tfk_codec tfk_wire_build_request, tfk_wire_build_reply, tfk_wire_build_requests,
    tfk_wire_build_replies;

/* Takes over `unit`, and zeroes it. `versions` is the hash of the text that tfk_name_compilers()
 * gives for the problem. Release the request with tfk_release(), after a failure too. */
tfk_status tfk_build_request_init(tfk_build_request *request, tfk_compilation *unit,
                                  const tfk_device *device, tfk_hash versions, tfk_error *err);

/* Appends the version of each unit's compiler. */
tfk_status tfk_name_compilers(const tfk_device *device, const tfk_compilation *units, size_t count,
                              tfk_text *versions, tfk_error *err);

/* Takes the binary from the cache, or builds it and puts it there. `out` starts zeroed. An outside
 * compiler writes to tfk_scratch_folder(), which no other build may be using. */
void tfk_compile(const tfk_build_request *request, tfk_build_reply *out);
/* The same for up to TFK_MAX_BUNDLE, with a reply for each. */
void tfk_compile_bundle(const tfk_build_requests *requests, tfk_build_reply *out);

#endif
