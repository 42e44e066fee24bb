/* Runs from the generated header alone: no library, no database.
 *
 *     with_header [DEVICE] */
#include "application.h"

#if __has_include("tuned.h")
#include "tuned.h"

int main(int argc, char **argv) {
    const tuned_device device = {argc > 1 ? argv[1] : NULL, NULL, NULL, NULL};
    const int64_t size[] = {SIZE};
    const tuned_answer *answer = tuned_lookup("transpose", NULL, &device, size, 1);
    return run_application(tuned_int(answer, "ROWS", 8), tuned_int(answer, "COLUMNS", 8),
                           answer ? answer->reason : "nothing tuned is valid at this size");
}
#else
/* A fresh checkout builds before anything has been tuned. */
int main(void) {
    return run_application(8, 8, "untuned: built without tuned.h");
}
#endif
