/* MPI, through a library that is opened only when --mpi asks for it. */
#ifndef TUNEFORK_CLI_CLUSTER_H
#define TUNEFORK_CLI_CLUSTER_H

#include <tunefork/mpi.h>

/* Zeroed, it is a process that works alone. */
typedef struct cli_cluster {
    tfk_mpi *mpi;
    int rank;
    void (*destroy)(tfk_mpi *mpi);
} cli_cluster;

/* Makes the other ranks the tuner's peers. TFK_UNAVAILABLE if MPI support is not installed. */
tfk_status cli_cluster_join(tfk_tuner *tuner, cli_cluster *out, tfk_error *err);
void cli_cluster_leave(cli_cluster *cluster);

#endif
