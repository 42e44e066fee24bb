/* Joins several configurations into one program, so that they share NVRTC's fixed cost. */
#ifndef TFK_BACKEND_CUDA_BUNDLE_H
#define TFK_BACKEND_CUDA_BUNDLE_H

#include "backend/cuda/nvrtc.h"

typedef struct tfk_cuda_bundle {
    tfk_text source;
    tfk_strings kernels; /* the name that each unit's has in it */
    bool precompiled;
} tfk_cuda_bundle;

/* Fills the zeroed `out`, and adds the options for its header. False if the units cannot share a
 * program. Clear it in either case. */
bool tfk_cuda_bundle_join(const tfk_nvrtc *nvrtc, const tfk_compilation *const *units, size_t count,
                          tfk_strings *options, tfk_cuda_bundle *out);
/* Gives each unit a binary that knows its kernel by the name that the unit has for it. */
void tfk_cuda_bundle_split(const tfk_cuda_bundle *bundle, const tfk_compilation *const *units,
                           const tfk_text *code, tfk_bundle_code *out);
void tfk_cuda_bundle_clear(tfk_cuda_bundle *bundle);

#endif
