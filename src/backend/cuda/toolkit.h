/* Finding the CUDA toolkit's libraries and headers. */
#ifndef TFK_BACKEND_CUDA_TOOLKIT_H
#define TFK_BACKEND_CUDA_TOOLKIT_H

#include "base/text.h"

/* Opens lib<stem>.so from $CUDA_HOME or $CUDA_PATH, the loader's own path or /usr/local/cuda, in
 * that order. NULL if it is nowhere. */
void *tfk_cuda_library_open(const char *stem);

/* Adds an -I option for each folder of headers that belongs with the library holding `function`. */
void tfk_cuda_add_includes(void *function, tfk_strings *options);

#endif
