/* The inside of a runner: its parts, and the queue that runs through them. Of the files that take
 * it, reference.c is used by queue.c, and both by retime.c and runner.c. */
#ifndef TFK_EXEC_STATE_H
#define TFK_EXEC_STATE_H

#include "exec/drift.h"
#include "exec/runner.h"
#include "exec/twins.h"

typedef struct tfk_runner {
    tfk_executor executor;
    tfk_caller caller;
    tfk_instance *instance;

    tfk_host_data data;
    tfk_compilers compilers;
    tfk_measurer main, profiler;
    tfk_measurer foreign; /* runs a reference written for another back end */
    tfk_twins twins;
    tfk_sentinel sentinel;

    bool wants_bundles; /* once it has its reference, which must be built alone */
    bool prepared;
    double reference_ms;     /* what making it took, without compiling */
    double rounding_error;   /* the largest among the outputs' yardsticks */
    double finite_elements;  /* in all outputs, on the problem's own inputs */
    bool takes_signs;        /* signed inputs have proved to be within the problem's domain */
    tfk_checks waived;       /* those that the default has failed, which is said once */
    tfk_yardstick yardstick; /* the counts of all outputs together, on the present inputs */
    tfk_job *host_reference; /* where the expected outputs come by way of the host's data */
    tfk_job *applied;        /* the last to run on the caller's buffers */

    struct tfk_queue {
        tfk_job *waiting, *measuring;
        bool loading;        /* `measuring` is being loaded ahead of its trial */
        bool one_at_a_time;  /* builds would overwrite each other */
        tfk_error postponed; /* a failure that came while a finished trial was being handed over */
        size_t profiles;
        double created_ms, first_trial_ms, check_ms, timing_ms;
    } queue;
} tfk_runner;

/* reference.c */
/* A job at the size that the data has, with its builds asked for. Destroy it also on failure. */
tfk_status tfk_runner_plan(tfk_runner *runner, const tfk_index *point, bool of_reference,
                           tfk_job **job, tfk_error *err);
tfk_status tfk_runner_prepare(tfk_executor *self, const tfk_index *preferred, tfk_index *chosen,
                              tfk_error *err);
/* Waits for the job's builds. If there is no reference yet and the default should have been one,
 * the job stands in. The zeroed `failure` is set if it cannot run. */
tfk_status tfk_runner_admit(tfk_runner *runner, const tfk_job *job, tfk_response *failure,
                            tfk_error *err);
/* Changes to other random inputs, or back, with the reference that goes with them. */
tfk_status tfk_runner_use_draw(tfk_runner *runner, uint64_t draw, tfk_error *err);

/* sanitize.c */
tfk_status tfk_runner_require_sanitizers(const tfk_runner *runner, tfk_error *err);
/* Sets the zeroed `failure` if a sanitizer finds a fault. */
tfk_status tfk_runner_sanitize(tfk_runner *runner, const tfk_index *point, tfk_response *failure,
                               tfk_error *err);

/* harder.c */
tfk_status tfk_runner_vet(tfk_executor *self, const tfk_index *points, size_t count,
                          tfk_checks checks, tfk_trial **out, tfk_error *err);

/* retime.c */
tfk_status tfk_runner_finals(tfk_executor *self, const tfk_index *points, size_t count,
                             tfk_trial **out, tfk_error *err);

/* Whether expected outputs can be had for other random inputs. */
bool tfk_runner_can_redraw(const tfk_runner *runner);
/* As tfk_runner_use_draw(), for inputs that the problem does not declare. If the reference fails
 * on them, the runner's yardstick judges nothing. */
tfk_status tfk_runner_vary(tfk_runner *runner, tfk_inputs inputs, const tfk_draw *draw,
                           tfk_error *err);
/* Other inputs may make a run much longer, or endless. */
static inline double tfk_runner_patience_ms(const tfk_runner *runner) {
    return 10 * runner->reference_ms;
}

/* What a runner at another size has set aside. */
typedef struct tfk_resized {
    tfk_instance *instance;
    tfk_job *reference, *host_reference;
} tfk_resized;

/* Follow it with tfk_runner_vary(). Undo it also on failure, after destroying its jobs. */
tfk_status tfk_runner_resize(tfk_runner *runner, const tfk_size *size, tfk_resized *out,
                             tfk_error *err);
void tfk_runner_undo_resize(tfk_runner *runner, tfk_resized *resized);

/* queue.c */
tfk_status tfk_runner_require_idle(const tfk_runner *runner, tfk_error *err);
tfk_status tfk_runner_submit(tfk_executor *self, uint64_t ticket, tfk_task task,
                             const tfk_index *point, tfk_error *err);
tfk_status tfk_runner_collect(tfk_executor *self, double wait_ms, uint64_t *ticket, tfk_trial **out,
                              tfk_error *err);
void tfk_runner_cancel(tfk_executor *self);
tfk_status tfk_runner_enable_profiles(tfk_executor *self, tfk_error *err);
void tfk_runner_set_leader(tfk_executor *self, double time_ms);
size_t tfk_runner_descriptors(const tfk_executor *self, struct pollfd *out, size_t room);
tfk_status tfk_runner_take_postponed(tfk_runner *runner, tfk_error *err);
tfk_order tfk_trial_order(const tfk_runner *runner, double leader_ms);

#endif
