#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* More threads than this only contend for pages. */
enum { STRETCH_BYTES = 1 << 20, STRETCHES_PER_THREAD = 4, MOST_HELPERS = 11 };

typedef struct shared_work {
    size_t size;
    tfk_stretch_work *work;
    void *user;
    atomic_size_t taken;
} shared_work;

static void *take_stretches(void *argument) {
    shared_work *self = argument;
    for (size_t offset; (offset = atomic_fetch_add(&self->taken, STRETCH_BYTES)) < self->size;) {
        size_t left = self->size - offset;
        self->work(self->user, offset, left < STRETCH_BYTES ? left : STRETCH_BYTES);
    }
    return NULL;
}

void tfk_work_in_stretches(size_t size, tfk_stretch_work *work, void *user) {
    shared_work self = {size, work, user, 0};
    size_t threads = size / STRETCH_BYTES / STRETCHES_PER_THREAD, count = 0;
    cpu_set_t cores;
    if (threads > 1 && sched_getaffinity(0, sizeof cores, &cores) == 0 &&
        (size_t)CPU_COUNT(&cores) < threads)
        threads = (size_t)CPU_COUNT(&cores);
    /* The application's signals are not for our threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t helpers[MOST_HELPERS];
    while (count + 1 < threads && count < MOST_HELPERS &&
           pthread_create(&helpers[count], NULL, take_stretches, &self) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    take_stretches(&self);
    while (count) pthread_join(helpers[--count], NULL);
}
