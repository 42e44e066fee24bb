#include "backend/cuda/toolkit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static void *open_with_prefix(const char *prefix, const char *stem) {
    static const char *const versions[] = {"", ".14", ".13", ".12", ".11.2"};
    void *library = NULL;
    for (size_t i = 0; i < TFK_COUNT(versions) && !library; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%slib%s.so%s", prefix, stem, versions[i]);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

static void *open_in_toolkit(const char *root, const char *stem) {
    static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64"};
    void *library = NULL;
    for (size_t i = 0; root && *root && i < TFK_COUNT(folders) && !library; i++) {
        char prefix[PATH_MAX];
        snprintf(prefix, sizeof prefix, "%s/%s/", root, folders[i]);
        library = open_with_prefix(prefix, stem);
    }
    return library;
}

void *tfk_cuda_library_open(const char *stem) {
    void *library = open_in_toolkit(getenv("CUDA_HOME"), stem);
    if (!library) library = open_in_toolkit(getenv("CUDA_PATH"), stem);
    if (!library) library = open_with_prefix("", stem);
    return library ? library : open_in_toolkit("/usr/local/cuda", stem);
}

void tfk_cuda_add_includes(void *function, tfk_strings *options) {
    /* Relative to the library's folder: the toolkit, Debian's packages, and CUDA 12's wheels. */
    static const char *const folders[] = {"../include", "../include/cccl", "../../include",
                                          "../../cuda_runtime/include", "../../cuda_cccl/include"};
    Dl_info about;
    char library[PATH_MAX], folder[PATH_MAX];
    if (!dladdr(function, &about) || !realpath(about.dli_fname, library)) return;
    *strrchr(library, '/') = '\0';
    for (size_t i = 0; i < TFK_COUNT(folders); i++) {
        snprintf(folder, sizeof folder, "%s/%s", library, folders[i]);
        if (access(folder, X_OK) == 0) tfk_strings_adopt(options, tfk_format("-I%s", folder));
    }
}
