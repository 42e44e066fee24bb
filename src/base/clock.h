/* Clocks. */
#ifndef TFK_BASE_CLOCK_H
#define TFK_BASE_CLOCK_H

#include <time.h>

/* Monotonic, and comparable between processes of one machine. */
static inline double tfk_clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static inline double tfk_clock_unix_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
