/** Tuning over MPI. This is libtunefork_mpi, which is built only where MPI is installed.
 *
 *  Every rank creates a tuner and joins it. Rank 0 then calls tfk_tune() once, and the others
 *  tfk_tuner_serve(). MPI is called only on the threads that make these calls. */
#ifndef TUNEFORK_MPI_H
#define TUNEFORK_MPI_H

#include <tunefork/tuner.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tfk_mpi tfk_mpi;

/** Collective. Makes the other ranks the tuner's peers, and sets its slot by the local rank.
 *  `communicator` points at an MPI_Comm, or is NULL for MPI_COMM_WORLD. If MPI is not initialised,
 *  this does so and tfk_mpi_destroy() finalises it. The tuner must outlive the handle. */
TFK_API tfk_status tfk_mpi_create(tfk_tuner *tuner, const void *communicator, tfk_mpi **out,
                                  tfk_error *err);
/** Collective. On rank 0 it also releases the others if tfk_tune() was never called. */
TFK_API void tfk_mpi_destroy(tfk_mpi *mpi);
TFK_API int tfk_mpi_rank(const tfk_mpi *mpi);

#ifdef __cplusplus
}
#endif
#endif
