/* A problem's size, such as 1024 x 768. */
#ifndef TFK_PROBLEM_SIZE_H
#define TFK_PROBLEM_SIZE_H

#include <stddef.h>
#include <stdint.h>

enum { TFK_MAX_SIZE_RANK = 8 };

typedef struct tfk_size {
    int64_t along[TFK_MAX_SIZE_RANK];
    size_t rank; /* 0 if none is declared */
} tfk_size;

#endif
