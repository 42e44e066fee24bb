#include "online/thread.h"

#include <signal.h>
#include <string.h>
#include <time.h>

tfk_status tfk_thread_start(tfk_thread *thread, void *(*body)(void *), void *user, tfk_error *err) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&thread->wake, &attributes);
    pthread_condattr_destroy(&attributes);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread->id, NULL, body, user);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        pthread_cond_destroy(&thread->wake);
        return tfk_fail(err, TFK_UNAVAILABLE, "cannot start a thread: %s", strerror(failure));
    }
    thread->is_running = true;
    return TFK_OK;
}

bool tfk_thread_wait(tfk_thread *thread, pthread_mutex_t *lock, long ms) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + ms % 1000 * 1000000;
    until.tv_sec += ms / 1000 + nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    if (!thread->must_stop) pthread_cond_timedwait(&thread->wake, lock, &until);
    return !thread->must_stop;
}

void tfk_thread_stop(tfk_thread *thread, pthread_mutex_t *lock) {
    if (!thread->is_running) return;
    pthread_mutex_lock(lock);
    thread->must_stop = true;
    pthread_cond_signal(&thread->wake);
    pthread_mutex_unlock(lock);
    pthread_join(thread->id, NULL);
    pthread_cond_destroy(&thread->wake);
    thread->is_running = false;
}
