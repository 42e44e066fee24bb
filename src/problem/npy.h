/* NumPy's .npy files. */
#ifndef TFK_PROBLEM_NPY_H
#define TFK_PROBLEM_NPY_H

#include "problem/problem.h"

bool tfk_is_npy(const tfk_text *file);
/* Replaces the file's bytes with its array as `type`, converting numbers of another type. An array
 * in Fortran order is refused unless `any_order`. */
tfk_status tfk_npy_decode(tfk_text *file, tfk_type type, bool any_order, tfk_error *err);

#endif
