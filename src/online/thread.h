/* A background thread that sleeps on its owner's mutex. Zeroed, it is not running. */
#ifndef TFK_ONLINE_THREAD_H
#define TFK_ONLINE_THREAD_H

#include <pthread.h>

#include "base/error.h"

typedef struct tfk_thread {
    pthread_t id;
    pthread_cond_t wake;
    bool is_running, must_stop;
} tfk_thread;

/* The thread takes none of the application's signals. */
tfk_status tfk_thread_start(tfk_thread *thread, void *(*body)(void *), void *user, tfk_error *err);
/* For the thread, with `lock` held: sleeps until woken, or for `ms`. False once it must stop. */
bool tfk_thread_wait(tfk_thread *thread, pthread_mutex_t *lock, long ms);
/* With `lock` not held. */
void tfk_thread_stop(tfk_thread *thread, pthread_mutex_t *lock);

#endif
