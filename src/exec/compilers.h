/* The compile workers, and the builds that they are given. Equal builds are made once. */
#ifndef TFK_EXEC_COMPILERS_H
#define TFK_EXEC_COMPILERS_H

#include <poll.h>

#include "backend/compile.h"
#include "base/table.h"
#include "exec/bundling.h"
#include "exec/deadline.h"
#include "exec/worker.h"
#include "problem/source/sharing.h"

/* A build, shared by all who need it. */
typedef struct tfk_artifact {
    struct tfk_artifact *next;
    tfk_build_request request;
    size_t users;
    double deadline_ms;
    bool internal; /* the tuner's own, and left out of the counts */
    bool urgent, started, done;
    bool solitary;                  /* a bundle with it has failed */
    struct tfk_artifact *companion; /* the next in the bundle that is being built */
    int attempts;

    /* Once done. */
    tfk_build_reply reply;
    bool from_outside; /* the surroundings spoilt every attempt */
    tfk_hash binary_hash;
    double compile_ms;
} tfk_artifact;

typedef struct tfk_compilers {
    struct tfk_compiler {
        tfk_worker worker;
        tfk_artifact *building; /* and its companions */
        double started_ms;
        double woken_ms; /* 0 unless this build has been paused */
        tfk_vigil vigil;
    } * workers;
    size_t jobs;
    tfk_worker nursery;
    const tfk_caller *caller;
    double deadline_ms;
    tfk_hash
        versions; /* of the compilers that the problem uses, and of the headers only they find */
    tfk_headers headers;
    tfk_sharing sharing;
    tfk_strings watched; /* the headers, and their stamp at the start */
    tfk_hash_text watched_stamp;
    tfk_artifact *artifacts; /* oldest first */
    size_t failures_kept;
    bool takes_bundles; /* for the requests that are made from now on */
    tfk_bundling bundling;
    double paused_since_ms; /* 0 while working */

    double compile_ms;
    size_t builds, bundled_builds, cache_hits;
    tfk_table binaries;
} tfk_compilers;

/* Workers start when there is work for them or, if the problem's back end has a compiler to warm,
 * at once. `jobs` is 0 for the caller's setting. Clear the compilers after a failure too. */
tfk_status tfk_compilers_init(tfk_compilers *compilers, const tfk_caller *caller,
                              const tfk_instance *instance, size_t jobs, tfk_error *err);
/* Before any build: learns the compilers' versions and headers, and writes the first version to
 * `device`. */
tfk_status tfk_compilers_identify(tfk_compilers *compilers, tfk_device *device, tfk_error *err);
/* From now on, an edit of one of these ends the run. */
void tfk_compilers_watch(tfk_compilers *compilers, const tfk_strings *headers);
/* From now on, and for the builds that still wait without being urgent. */
void tfk_compilers_allow_bundles(tfk_compilers *compilers);
void tfk_compilers_begin_stop(tfk_compilers *compilers);
void tfk_compilers_clear(tfk_compilers *compilers);

/* Takes over `unit`, and zeroes it. Pair with tfk_compilers_release(), which accepts NULL. */
tfk_status tfk_compilers_request(tfk_compilers *compilers, tfk_compilation *unit,
                                 const tfk_device *device, bool urgent, tfk_artifact **out,
                                 tfk_error *err);
/* The same for a request that has been made. It takes that over. */
tfk_status tfk_compilers_enlist(tfk_compilers *compilers, tfk_build_request *request, bool urgent,
                                tfk_artifact **out, tfk_error *err);
/* Takes over a request for something other than code, and waits for the answer. Release `*out`,
 * which starts as NULL, after a failure too. */
tfk_status tfk_compilers_ask(tfk_compilers *compilers, tfk_build_request *request,
                             double deadline_ms, tfk_artifact **out, tfk_error *err);
void tfk_compilers_release(tfk_compilers *compilers, tfk_artifact *artifact);
/* Destroys one that no worker is building, whoever still uses it. */
void tfk_compilers_drop(tfk_compilers *compilers, tfk_artifact *artifact);

/* Hands out work and takes in results, waiting up to `wait_ms` for one or for `other` (which may be
 * NULL) to become ready. */
tfk_status tfk_compilers_work(tfk_compilers *compilers, double wait_ms, struct pollfd *other,
                              tfk_error *err);
/* Whether its binary is a folder that has been cleaned out. Renewing has it built again. */
bool tfk_artifact_is_lost(const tfk_artifact *artifact);
void tfk_artifact_renew(tfk_artifact *artifact);
tfk_status tfk_compilers_await(tfk_compilers *compilers, const tfk_artifact *artifact,
                               tfk_error *err);
size_t tfk_compilers_descriptors(const tfk_compilers *compilers, struct pollfd *out, size_t room);

/* Holds all compiling, and its deadlines, so that it cannot disturb timing on the CPU. */
void tfk_compilers_pause(tfk_compilers *compilers, bool paused);
/* Stops the builds that nobody waits for. */
void tfk_compilers_abandon(tfk_compilers *compilers);

static inline bool tfk_artifact_failed(const tfk_artifact *artifact) {
    return artifact->done && artifact->reply.status;
}

#endif
