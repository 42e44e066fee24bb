/* Each worker runs under a supervisor, a process that runs no foreign code and is never stopped.
 * When the worker ends, is to end, or loses its parent, the supervisor kills all that it started,
 * removes its files and reports how it ended. */
#ifndef TFK_WORKER_SUPERVISOR_H
#define TFK_WORKER_SUPERVISOR_H

/* Returns only in the worker, which has a process group of its own and, as $TMPDIR, a folder inside
 * `run_folder`. */
void tfk_supervise(const char *run_folder);

#endif
