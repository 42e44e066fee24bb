/* Whether a kernel runs at a point, and with which geometry and arguments. */
#ifndef TFK_PROBLEM_LAUNCH_H
#define TFK_PROBLEM_LAUNCH_H

#include "problem/instance.h"

/* Kernel Tuner's names for the dimensions of the work-group. */
extern const char *const tfk_block_size_names[3];

tfk_status tfk_launch_is_active(const tfk_kernel *kernel, const tfk_scope *scope, bool *active,
                                tfk_error *err);
tfk_status tfk_launch_threads(const tfk_kernel *kernel, const tfk_scope *scope, size_t threads[3],
                              tfk_error *err);
/* Static, dynamic and in local arguments. */
tfk_status tfk_launch_local_bytes(const tfk_kernel *kernel, const tfk_scope *scope, size_t *bytes,
                                  tfk_error *err);
/* Each adds the parameters that decide the function above of the same name. */
void tfk_launch_is_active_inputs(const tfk_kernel *kernel, tfk_parameter_set *set);
void tfk_launch_threads_inputs(const tfk_kernel *kernel, tfk_parameter_set *set);
/* False if the kernel declares no local memory. */
bool tfk_launch_local_bytes_inputs(const tfk_kernel *kernel, tfk_parameter_set *set);

/* Sets the step's geometry and arguments. */
tfk_status tfk_launch_plan(const tfk_kernel *kernel, const tfk_scope *scope, tfk_step *step,
                           tfk_error *err);
/* The bytes that the argument's size, which must be declared, comes to. */
tfk_status tfk_argument_bytes(const tfk_argument *argument, const tfk_scope *scope, size_t *bytes,
                              tfk_error *err);
size_t tfk_count_block_size_parameters(const tfk_problem *problem);
/* Whether block_size_* and grid_size_* are defined for the kernel. */
bool tfk_follows_kernel_tuner(const tfk_kernel *kernel);

#endif
