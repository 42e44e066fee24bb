/* NVRTC: choosing among the copies on a machine, and running one. */
#ifndef TFK_BACKEND_CUDA_NVRTC_H
#define TFK_BACKEND_CUDA_NVRTC_H

#include "backend/backend.h"

/* Only shortcuts need those that are optional. Precompiled headers came in 12.8. */
#define NVRTC_FUNCTIONS(F)                                                                         \
    F(nvrtcVersion, false, int *, int *)                                                           \
    F(nvrtcGetNumSupportedArchs, false, int *)                                                     \
    F(nvrtcGetSupportedArchs, false, int *)                                                        \
    F(nvrtcCreateProgram, false, void **, const char *, const char *, int, const char *const *,    \
      const char *const *)                                                                         \
    F(nvrtcDestroyProgram, false, void **)                                                         \
    F(nvrtcAddNameExpression, false, void *, const char *)                                         \
    F(nvrtcCompileProgram, false, void *, int, char *const *)                                      \
    F(nvrtcGetLoweredName, false, void *, const char *, const char **)                             \
    F(nvrtcGetProgramLogSize, false, void *, size_t *)                                             \
    F(nvrtcGetProgramLog, false, void *, char *)                                                   \
    F(nvrtcGetCUBINSize, false, void *, size_t *)                                                  \
    F(nvrtcGetCUBIN, false, void *, char *)                                                        \
    F(nvrtcGetPTXSize, true, void *, size_t *)                                                     \
    F(nvrtcGetPTX, true, void *, char *)                                                           \
    F(nvrtcSetPCHHeapSize, true, size_t)

typedef struct tfk_nvrtc {
#define F(name, optional, ...) int (*(name))(__VA_ARGS__);
    NVRTC_FUNCTIONS(F)
#undef F
    int version;         /* 1204 for 12.4 */
    tfk_strings headers; /* the folders of its toolkit's */
    int targets[64];     /* 90 for sm_90; ascending */
    int target_count;
} tfk_nvrtc;

/* The first copy that compiles for `architecture` and whose code `driver` loads. Either may be "".
 * If there is none, TFK_UNAVAILABLE says what does not match. It stays loaded. */
tfk_status tfk_nvrtc_choose(const char *architecture, const char *driver, const tfk_nvrtc **out,
                            tfk_error *err);

/* Adds what every compile needs: the toolkit's headers, and no cache but ours. */
void tfk_nvrtc_add_own_options(const tfk_nvrtc *nvrtc, tfk_strings *options);
/* Compiles `source` for the entries of `unit`, which may be NULL, with exactly these options.
 * Replaces what `binary` held. */
tfk_status tfk_nvrtc_run(const tfk_nvrtc *nvrtc, const char *source, const tfk_strings *options,
                         const tfk_compilation *unit, tfk_binary *binary, tfk_error *err);

#endif
