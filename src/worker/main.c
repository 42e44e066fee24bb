/* The worker executable. Only the library starts it: tunefork-worker BUILD-ID FOLDER ROLE BACKEND
 * [WRAPPER...]. With a wrapper, it starts again under that command, in the role "wrapped".
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backend/process.h"
#include "backend/shared_headers.h"
#include "backend/surroundings.h"
#include "build/channel.h"
#include "exec/lifeline.h"
#include "measure/lock.h"
#include "measure/serve.h"
#include "worker/generator.h"
#include "worker/nursery.h"
#include "worker/supervisor.h"

#ifdef __SANITIZE_ADDRESS__
/* A candidate's crash must look as it does without the sanitizer. */
TFK_API const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:allocator_may_return_null=1";
}
#endif

/* Only a back end that does not generate has bundles. */
static bool answer(const tfk_build_requests *requests) {
    const tfk_build_request *request = requests->items;
    const tfk_backend *backend = tfk_backend_for(request->unit.language);
    bool generates = !request->named_count && !request->lists_headers &&
                     tfk_backend_generates(backend, &request->device);
    if (generates) tfk_generator_start(backend);
    tfk_build_reply replies[TFK_MAX_BUNDLE] = {0}, *first = replies;
    tfk_require_mark(tfk_scratch_folder());
    tfk_compile_bundle(requests, replies);
    if (first->status) tfk_require_mark(tfk_scratch_folder());
    if (generates && !first->status && !first->cached)
        tfk_generator_run(request, &first->binary.code);
    tfk_status status = tfk_channel_send(TFK_CHANNEL_FD, tfk_wire_build_replies,
                                         &(tfk_build_replies){replies, requests->count}, NULL);
    for (size_t i = 0; i < requests->count; i++) tfk_release(tfk_wire_build_reply, &replies[i]);
    return status == TFK_OK;
}

/* The process starts as the nursery, and its copies do the compiling. */
static void compile(const char *run_folder, const char *warm_backend) {
    /* Measuring and searching come first when all cores are taken. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 2);
    const tfk_backend *backend = tfk_backend_find(warm_backend);
    tfk_shared_headers_enable(run_folder);
    if (backend && backend->warm_compiler) backend->warm_compiler();
    tfk_nursery_serve();
    tfk_supervise(run_folder);
    tfk_build_requests requests = {0};
    while (!tfk_channel_receive(TFK_CHANNEL_FD, tfk_wire_build_requests, &requests, NULL) &&
           answer(&requests))
        tfk_release(tfk_wire_build_requests, &requests);
}

static void measure(void) {
    pthread_atfork(NULL, NULL, tfk_device_lock_disown);
    tfk_activity *activity =
        mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED, TFK_ACTIVITY_FD, 0);
    if (activity != MAP_FAILED) tfk_serve_measuring(TFK_CHANNEL_FD, activity, TFK_DATA_FD);
}

/* Moves the wrapper's `count` words in front of the worker's own. */
static _Noreturn void restart_wrapped(char **argv, int count) {
    char *own[] = {argv[0], argv[1], argv[2], "wrapped", argv[4]};
    memmove(argv, argv + TFK_COUNT(own), (size_t)count * sizeof *argv);
    memcpy(argv + count, own, sizeof own);
    execvp(argv[0], argv);
    perror(argv[0]);
    _exit(127);
}

static bool is_launchers(const char *variable) {
    static const char *const own[] = {"PMIX_", "PMI_", "OMPI_"};
    /* These configure Open MPI's compilers and mpirun, or only tell a program its rank. */
    static const char *const users[] = {"OMPI_CC=",     "OMPI_CXX",       "OMPI_F",
                                        "OMPI_CFLAGS=", "OMPI_CPPFLAGS=", "OMPI_LDFLAGS=",
                                        "OMPI_LIBS=",   "OMPI_ALLOW_",    "OMPI_COMM_WORLD_"};
    bool is = false;
    for (size_t i = 0; i < TFK_COUNT(own); i++)
        is |= strncmp(variable, own[i], strlen(own[i])) == 0;
    for (size_t i = 0; i < TFK_COUNT(users); i++)
        is &= strncmp(variable, users[i], strlen(users[i])) != 0;
    return is;
}

/* A candidate that calls MPI_Init() would otherwise join the tuner's own job, as its rank. */
static void leave_mpi_job(void) {
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK") && !getenv("OMPI_COMM_WORLD_RANK")) return;
    char **kept = environ;
    for (char **variable = environ; *variable; variable++) {
        if (!is_launchers(*variable)) *kept++ = *variable;
    }
    *kept = NULL;
}

int main(int argc, char **argv) {
    if (argc < 5 || strcmp(argv[1], tfk_build_id()) != 0) {
        fputs("This worker serves only the Tunefork library that it was built with.\n", stderr);
        return 2;
    }
    leave_mpi_job();
    if (strcmp(argv[3], "wrapped") != 0) tfk_supervise(argv[2]);
    if (argc > 5) restart_wrapped(argv, argc - 5);
    static const int passed[] = {TFK_CHANNEL_FD, TFK_ACTIVITY_FD, TFK_DATA_FD};
    for (size_t i = 0; i < TFK_COUNT(passed); i++) fcntl(passed[i], F_SETFD, FD_CLOEXEC);

    bool compiles = strcmp(argv[3], "compile") == 0;
    /* In-process compilers, PoCL's at a first launch among them, free all their memory each time,
     * and getting it back costs page faults. */
    if (compiles || strcmp(argv[4], "opencl") == 0) {
        mallopt(M_TRIM_THRESHOLD, 256 << 20);
        mallopt(M_MMAP_THRESHOLD, 32 << 20);
    }
    /* All work goes through one stream. Opening and closing a context takes a third less time
     * without the driver's seven other queues. */
    if (strcmp(argv[4], "cuda") == 0) setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
    if (compiles) {
        compile(argv[2], argv[4]);
    } else {
        measure();
    }
    /* Drivers' exit handlers are slow, and there is nothing left for them to save. */
    _exit(0);
}
