/* What a runner and its measuring worker say to each other. An order gets one final response.
 * Before that the worker may ask for a callback, and a launcher may give orders of its own. */
#ifndef TFK_MEASURE_MESSAGES_H
#define TFK_MEASURE_MESSAGES_H

#include "backend/backend.h"
#include "results/checks.h"

/* An argument's stretches of the data file. */
typedef enum tfk_place {
    TFK_PLACE_START,
    TFK_PLACE_EXPECTED,
    TFK_PLACE_GOT,
    TFK_PLACE_NUDGED, /* what is expected of slightly different inputs */
    TFK_PLACE_COUNT,
} tfk_place;

/* An argument as the problem declares it, at one size. */
typedef struct tfk_declaration {
    const char *name;
    tfk_argument_kind kind;
    tfk_access access;
    tfk_element element;
    size_t lanes, width;
    size_t size; /* 0 unless it has data that all configurations share */
    size_t offsets[TFK_PLACE_COUNT];
    void *attached; /* the caller's own memory, or NULL */
    bool is_constant, is_random;
    size_t period; /* unless 0, the file holds only so many elements, which are to be repeated */
    bool may_hold_garbage; /* scratch that declares no fill */
    char constant[8];
    bool compared, expected_is_stored;
    double absolute_tolerance, relative_tolerance; /* NaN: the default for the element */
    double scaled_tolerance;
    double precision; /* its yardstick's on the problem's own inputs, once that is known */
    tfk_texture texture;
} tfk_declaration;

/* What the reference has shown of one output. */
typedef struct tfk_yardstick {
    double elements;
    double judged; /* those that are finite and not excused */
    /* On the problem's own inputs. */
    double precision;      /* both tolerances as one relative figure */
    double rounding_error; /* the largest error that rounding alone explains */
} tfk_yardstick;

typedef enum tfk_inputs {
    TFK_INPUTS_OWN,    /* as the problem declares them */
    TFK_INPUTS_VARIED, /* of another range or size, and so judged more leniently */
    TFK_INPUTS_NUDGED, /* those, slightly changed; what is expected of them is kept */
    TFK_INPUTS_STABLE, /* varied again, and elements that the nudge has moved far are excused */
} tfk_inputs;

typedef enum tfk_bench_mode {
    TFK_BENCH_BARE, /* an open device with no arguments */
    TFK_BENCH_CHECKING,
    TFK_BENCH_RUNNING,   /* from the declared data, without comparing */
    TFK_BENCH_IN_PLACE,  /* on the caller's buffers as they are */
    TFK_BENCH_SANITIZED, /* for one run, after which the worker ends without a response */
} tfk_bench_mode;

typedef struct tfk_setup {
    tfk_declaration *arguments;
    size_t argument_count;
    tfk_text checker; /* the compiled tfk_inspector_source(), or empty to inspect on the host */

    tfk_bench_mode mode;
    tfk_inputs inputs;
    size_t repeats;
    size_t own_processes; /* that hold the device for this run */
    bool same_range;      /* the inputs have the ranges that the problem declares */
    bool cold, energy, unbatched;
    bool time_all;             /* slow candidates matter too */
    bool comparison, observer; /* the caller has such a callback */
    bool borrows;              /* it runs on the caller's context, and uses what is attached */
    bool shares_borrowed;      /* a reference that runs elsewhere needs the caller's data */
} tfk_setup;

typedef enum tfk_action {
    TFK_DO_LIST,
    TFK_DO_OPEN,
    TFK_DO_SET_UP,
    TFK_DO_LOAD,
    TFK_DO_REFERENCE,
    TFK_DO_TRIAL,
    TFK_DO_CHECK,
    TFK_DO_ONCE,
    TFK_DO_TURNS,
    TFK_DO_PROFILE,
    /* While the worker waits for a callback. */
    TFK_DO_LAUNCH,
    TFK_DO_SWAP,
    TFK_DO_READ,
    TFK_DO_WRITE,
    TFK_DO_CARRY_ON,
} tfk_action;

typedef struct tfk_order {
    tfk_plan *plans; /* the candidates, which are loaded first */
    size_t plan_count;
    tfk_text *code; /* of each plan's units in turn */
    size_t code_count;
    tfk_setup setup;
    const char *name, *other_name; /* of the kernel to launch, or the arguments to swap or copy */
    tfk_text written;

    tfk_action action;
    bool timed;   /* compiling on the same CPU pauses */
    bool patient; /* not held to a candidate's deadline */
    double least_deadline_ms;
    bool exclusive;     /* takes the device's lock, */
    double patience_ms; /* and waits this long for it; NaN for no limit */
    bool keep;          /* the candidates stay loaded, */
    bool again;         /* and those that stayed are used */

    /* LIST and OPEN. */
    tfk_device device;
    void *context, *queue;
    bool profiles, energy;

    bool poison;                  /* REFERENCE: also learn which elements to poison */
    double leader_ms;             /* TRIAL: one that clearly loses to this takes few samples */
    tfk_check check;              /* CHECK */
    bool briefly;                 /* TURNS */
    tfk_place outputs_to;         /* ONCE: TFK_PLACE_START leaves them on the device */
    size_t blocks[3], threads[3]; /* LAUNCH: in place of the planned ones, if `has_` says so */
    bool has_blocks, has_threads;
    size_t offset, size; /* READ */
    bool agrees;         /* CARRY_ON: the comparison's verdict */
} tfk_order;

typedef enum tfk_response_kind {
    TFK_RESPONSE_NONE,
    TFK_RESPONSE_FINAL,
    TFK_RESPONSE_OBEYED, /* to a launcher's order */
    TFK_ASK_LAUNCHER,
    TFK_ASK_COMPARISON,
    TFK_ASK_OBSERVER,
} tfk_response_kind;

/* A zeroed response is none. */
typedef struct tfk_response {
    char *log; /* why it failed; may be NULL */
    tfk_figures figures, counters;
    double *samples_ms; /* of TURNS: round by round, one for each candidate */
    size_t sample_count;
    tfk_yardstick *yardsticks; /* of REFERENCE: one for each argument */
    size_t yardstick_count;
    tfk_strings warnings;
    tfk_devices devices;
    tfk_text read;

    tfk_response_kind kind;
    tfk_status status; /* success, an error of the tuner, or a candidate's fault */
    size_t candidate;  /* the one that failed, or that a question is about */
    double time_ms;    /* for the observer: of the sample just taken, or NaN before it */
    double busy_ms;
    bool observed;     /* the observer is due to hear of the trial's end */
    bool probing;      /* the fault may come from poison or other made-up data */
    bool tainted;      /* what candidates are judged by has been damaged */
    bool left_cleanly; /* the worker exited with status 0 */
    bool from_outside; /* the surroundings caused the fault */
} tfk_response;

tfk_codec tfk_wire_order, tfk_wire_setup, tfk_wire_response;

/* Makes `response` a final one with `status`, and with the error's message if that is a failure. */
void tfk_response_conclude(tfk_response *response, tfk_status status, const tfk_error *cause);

static inline void tfk_response_clear(tfk_response *response) {
    tfk_release(tfk_wire_response, response);
}

static inline tfk_outcome tfk_response_outcome(const tfk_response *response) {
    return tfk_is_fault(response->status) ? tfk_fault_outcome(response->status)
                                          : TFK_OUTCOME_CORRECT;
}

static inline const char *tfk_response_log(const tfk_response *response) {
    return response->log ? response->log : "";
}

/* Its failure may be no fault of the candidate's. */
static inline bool tfk_response_is_unfair(const tfk_response *response) {
    return response->from_outside || response->tainted;
}

#endif
