/* What can be read off the PTX of a program. */
#ifndef TFK_BACKEND_CUDA_PTX_H
#define TFK_BACKEND_CUDA_PTX_H

#include <stdbool.h>

/* Whether its kernels call no function and use no variable but their own. Then nothing links them,
 * and the code of each does not depend on which others there are. False if memory ran out. */
bool tfk_ptx_kernels_stand_alone(const char *ptx);

#endif
