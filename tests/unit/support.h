/* What unit tests share. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>
#include <tunefork/core.h>

#define SHARED_DATA SOURCE_DIR "/../shared/data"

/* Pass `&err` to the call under test. */
static tfk_error err __attribute__((unused));

/* The abort() is never reached; it tells the static analyser that a failed test goes no further. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg(__VA_ARGS__);                                                                 \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define OK(call) REQUIRE((call) == TFK_OK, "%s: %s", #call, err.message)

/* The call fails with `status`, and its message contains `words`. */
#define FAILS(call, status, words)                                                                 \
    REQUIRE((call) == (status) && strstr(err.message, words), "%s: wanted '%s', got '%s'", #call,  \
            words, err.message)

static inline void need_shared_data(void) {
    if (access(SHARED_DATA, R_OK) == 0) return;
    if (getenv("CI")) fail_msg("../shared is missing");
    skip();
}

#endif
