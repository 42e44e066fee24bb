/* The parts of the CUDA back end.
 *
 * A binary is a list of "entry\0linker name\0" pairs, an empty entry, and then the cubin. */
#ifndef TFK_BACKEND_CUDA_CUDA_H
#define TFK_BACKEND_CUDA_CUDA_H

#include "backend/backend.h"
#include "backend/cuda/driver.h"

typedef struct cuda_session {
    cuda_driver driver;
    void *context, *stream;
    int device;
    bool owns_context;
    void **events; /* pairs around each timed span */
    size_t events_used, event_count, event_capacity;
} cuda_session;

/* Calls the driver; a failure becomes `failure`. Needs `err` in scope. */
#define CUDA_CALL(session, failure, function, ...)                                                 \
    tfk_cuda_check(&(session)->driver, (session)->driver.function(__VA_ARGS__), failure,           \
                   #function, err)

bool tfk_cuda_is_held(const tfk_device *device);
tfk_status tfk_cuda_list(const tfk_opening *opening, tfk_devices *devices, tfk_error *err);

tfk_status tfk_cuda_compiler_version(const tfk_device *device, const tfk_compilation *build,
                                     tfk_text *version, tfk_error *err);
tfk_status tfk_cuda_list_headers(const tfk_device *device, const tfk_compilation *build,
                                 tfk_header_list *out, tfk_error *err);
void tfk_cuda_warm_compiler(void);
tfk_status tfk_cuda_compile(const tfk_device *device, const tfk_compilation *build, tfk_binary *out,
                            tfk_error *err);
bool tfk_cuda_compile_bundle(const tfk_device *device, const tfk_compilation *const *units,
                             size_t count, tfk_bundle_code *code);
tfk_status tfk_nvcc_compile(const tfk_compilation *build, const char *architecture,
                            tfk_text *binary, tfk_text *log, tfk_error *err);

tfk_status tfk_cuda_create_texture(void *session, const tfk_texture *texture, const void *bytes,
                                   void **handle, tfk_error *err);
void tfk_cuda_destroy_texture(void *session, void *handle);

/* The parts of a binary. */
const char *tfk_cuda_cubin(const char *binary);
const char *tfk_cuda_linker_name(const char *binary, const char *entry);
/* The linker's name for a variable, such as _ZN2ns5tableE for ns::table. NULL without memory. */
char *tfk_cuda_variable_name(const char *name);

tfk_status tfk_cuda_load(void *session, const char *binary, size_t size, void **module,
                         tfk_error *err);
void tfk_cuda_unload(void *session, void *module);
tfk_status tfk_cuda_find(void *session, void *module, const tfk_step *step, void **kernel,
                         tfk_figures *figures, tfk_error *err);
tfk_status tfk_cuda_set_symbol(void *session, void *module, const char *name,
                               const tfk_operand *operand, tfk_error *err);
tfk_status tfk_cuda_launch(void *session, void *kernel, const tfk_kernel_call *call,
                           tfk_error *err);

extern const tfk_sanitizers tfk_cuda_sanitizers;

#endif
