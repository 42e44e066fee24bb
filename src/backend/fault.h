/* Inside a worker a candidate's failure must unwind like an error, so it travels as a status beyond
 * the public ones, with its log in the error. It becomes an outcome before it leaves the worker. */
#ifndef TFK_BACKEND_FAULT_H
#define TFK_BACKEND_FAULT_H

#include "base/error.h"

enum { TFK_FIRST_FAULT = 64 };

#define TFK_FAULT(outcome) ((tfk_status)(TFK_FIRST_FAULT + TFK_OUTCOME_##outcome))

/* The kernel's name or parameters differ from the problem's. If that holds for every candidate, it
 * is the problem that is at fault. */
#define TFK_MISMATCH ((tfk_status)(2 * TFK_FIRST_FAULT))

static inline bool tfk_is_fault(tfk_status status) {
    return (int)status >= TFK_FIRST_FAULT;
}

static inline tfk_outcome tfk_fault_outcome(tfk_status fault) {
    return fault == TFK_MISMATCH ? TFK_OUTCOME_LAUNCH : (tfk_outcome)(fault - TFK_FIRST_FAULT);
}

#endif
