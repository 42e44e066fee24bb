/* Preloaded, makes the allocation numbered $FAIL_ALLOCATION fail. With 0, none fails and their
 * number is printed at the end. Children are left alone. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_long allocations;
static long doomed = -1;
static _Thread_local bool exempt __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void arm(void) {
    const char *number = getenv("FAIL_ALLOCATION");
    unsetenv("LD_PRELOAD");
    allocations = 0;
    doomed = number ? strtol(number, NULL, 10) : -1;
}

__attribute__((destructor)) static void report(void) {
    if (doomed == 0) fprintf(stderr, "allocations: %ld\n", (long)allocations);
}

static bool fails(void) {
    if (exempt || ++allocations != doomed) return false;
    errno = ENOMEM;
    return true;
}

/* A sanitizer calls this as each thread starts, and ends the process if it fails. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    int (*next)(pthread_t, pthread_attr_t *);
    exempt = true;
    *(void **)&next = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int problem = next(thread, attributes);
    exempt = false;
    return problem;
}

void *malloc(size_t size) {
    static void *(*next)(size_t);
    if (!next) *(void **)&next = dlsym(RTLD_NEXT, "malloc");
    return fails() ? NULL : next(size);
}

void *calloc(size_t count, size_t size) {
    static void *(*next)(size_t, size_t);
    if (!next) *(void **)&next = dlsym(RTLD_NEXT, "calloc");
    return fails() ? NULL : next(count, size);
}

void *realloc(void *memory, size_t size) {
    static void *(*next)(void *, size_t);
    if (!next) *(void **)&next = dlsym(RTLD_NEXT, "realloc");
    return fails() ? NULL : next(memory, size);
}
