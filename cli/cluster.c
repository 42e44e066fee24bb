#include "cluster.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char library_name[] = "libtunefork_mpi.so.0";

/* The library lies beside libtunefork, wherever that has been moved. It is never closed, and its
 * symbols are global, because MPI libraries load plug-ins that rely on both. */
static void *open_library(void) {
    Dl_info own = {0};
    dladdr(tfk_version(), &own);
    const char *slash = own.dli_fname ? strrchr(own.dli_fname, '/') : NULL;
    char path[4096];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own.dli_fname) : 0,
             slash ? own.dli_fname : "", library_name);
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

tfk_status cli_cluster_join(tfk_tuner *tuner, cli_cluster *out, tfk_error *err) {
    __typeof__(tfk_mpi_create) *create = NULL;
    __typeof__(tfk_mpi_rank) *rank = NULL;
    void *library = open_library();
    if (library) {
        *(void **)&create = dlsym(library, "tfk_mpi_create");
        *(void **)&rank = dlsym(library, "tfk_mpi_rank");
        *(void **)&out->destroy = dlsym(library, "tfk_mpi_destroy");
    }
    if (!create || !rank || !out->destroy) {
        return tfk_fail(err, TFK_UNAVAILABLE,
                        "--mpi needs %s (%s); install MPI, for example libopenmpi-dev, and build "
                        "Tunefork again",
                        library_name, dlerror());
    }
    tfk_status status = create(tuner, NULL, &out->mpi, err);
    if (status == TFK_OK) out->rank = rank(out->mpi);
    return status;
}

void cli_cluster_leave(cli_cluster *cluster) {
    if (cluster->mpi) cluster->destroy(cluster->mpi);
    cluster->mpi = NULL;
}
