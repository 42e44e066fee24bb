#include "backend/cuda/cupti_api.h"

#include <dlfcn.h>
#include <string.h>

#include "backend/cuda/toolkit.h"

static tfk_status find_function(void *library, const char *name, void *out, tfk_error *err) {
    void *address = dlsym(library, name);
    if (!address)
        return tfk_fail(err, TFK_UNAVAILABLE,
                        "this libcupti has no %s; hardware counters need CUPTI 12.6 or later",
                        name);
    memcpy(out, &address, sizeof address);
    return TFK_OK;
}

tfk_status tfk_cupti_api_load(tfk_cupti_api *api, tfk_error *err) {
    void *library = tfk_cuda_library_open("cupti");
    if (!library)
        return tfk_fail(err, TFK_UNAVAILABLE,
                        "hardware counters need libcupti, which was not found; install the CUDA "
                        "toolkit or `pip install nvidia-cuda-cupti`, and put the library's folder "
                        "on LD_LIBRARY_PATH");
#define FIND(name) TFK_TRY(find_function(library, #name, &api->name, err));
    TFK_CUPTI_FUNCTIONS(FIND)
    FIND(cuptiGetResultString)
#undef FIND
    return TFK_OK;
}

/* By the codes of cupti_result.h; NULL if there is no known way out. */
static const char *fix_for(int result) {
    switch (result) {
    case 35:
        return "this user may not read the GPU's counters. Run as root (in a container, with "
               "CAP_SYS_ADMIN), or have `options nvidia NVreg_RestrictProfilingToAdminUsers=0` put "
               "in /etc/modprobe.d and reboot";
    case 26:
    case 39:
        return "another profiler holds the counters. Stop Nsight, or run `dcgmi profile --pause`";
    case 33:
    case 40: return "this virtual GPU hides its counters. Have them enabled in the hypervisor";
    case 14:
    case 15:
    case 46:
        return "CUPTI does not match the driver or the GPU. Use the CUPTI of the CUDA version that "
               "nvidia-smi shows";
    case 27:
    case 41:
    case 42:
    case 43:
    case 44:
    case 45:
        return "CUPTI cannot profile this GPU, or not in its present mode. Give a model from "
               "another "
               "GPU with --model, or use another searcher";
    default: return NULL;
    }
}

tfk_status tfk_cupti_check(const tfk_cupti_api *api, int result, const char *call, tfk_error *err) {
    if (result == 0) return TFK_OK;
    const char *name = NULL, *fix = fix_for(result);
    if (api->cuptiGetResultString(result, &name) != 0 || !name) name = "an unknown error";
    if (fix)
        return tfk_fail(err, TFK_UNAVAILABLE, "no hardware counters: %s (%s gave %s)", fix, call,
                        name);
    return tfk_fail(err, TFK_IO, "%s gave %s", call, name);
}
