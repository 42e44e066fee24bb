/* Has NVRTC read the includes at the top of a source once for a whole run.
 *
 * Each configuration's macros come before those includes, and would invalidate a precompiled
 * header. So each is defined as a second macro, whose value follows the header. While the header is
 * made, expanding that macro is an error: the compiler itself shows that no value matters to it. */
#ifndef TFK_BACKEND_CUDA_PRECOMPILED_H
#define TFK_BACKEND_CUDA_PRECOMPILED_H

#include "backend/cuda/nvrtc.h"

/* Call it before the processes that will share headers are forked. */
void tfk_precompiled_enable(const tfk_nvrtc *nvrtc);

/* A source that uses a header. Sources with equal preambles can use the same. */
typedef struct tfk_precompiled_source {
    tfk_text preamble, remainder;
    char *header; /* its path */
} tfk_precompiled_source;

/* Makes the header, or waits for the process that does. If there is one, fills the zeroed `out`. */
bool tfk_precompiled_rewrite(const tfk_nvrtc *nvrtc, const tfk_compilation *build,
                             const char *source, const tfk_strings *options,
                             tfk_precompiled_source *out);
void tfk_precompiled_add_options(const tfk_precompiled_source *source, tfk_strings *options);
void tfk_precompiled_clear(tfk_precompiled_source *source);
/* Whether a compile's log says that the header was of no use. None is offered after that. */
bool tfk_precompiled_was_refused(const char *log);

#endif
