/* A tuning problem as plain data. Expressions are kept as text; instance.h evaluates them. */
#ifndef TFK_PROBLEM_PROBLEM_H
#define TFK_PROBLEM_PROBLEM_H

#include <tunefork/problem.h>

#include "problem/element.h"
#include "space/space.h"

typedef enum tfk_language {
    TFK_LANGUAGE_CUDA,
    TFK_LANGUAGE_OPENCL,
    TFK_LANGUAGE_C,
    TFK_LANGUAGE_CPP,
    TFK_LANGUAGE_FORTRAN,
    TFK_LANGUAGE_COMMAND,
} tfk_language;

typedef enum tfk_argument_kind {
    TFK_ARGUMENT_SCALAR, /* passed by value; structs too */
    TFK_ARGUMENT_BUFFER,
    TFK_ARGUMENT_LOCAL,   /* OpenCL: a __local pointer. CUDA: adds to dynamic shared memory */
    TFK_ARGUMENT_TEXTURE, /* CUDA: a texture object. OpenCL: a read-only image */
} tfk_argument_kind;

typedef enum tfk_access {
    TFK_ACCESS_READ,
    TFK_ACCESS_WRITE,
    TFK_ACCESS_READ_WRITE,
    TFK_ACCESS_SCRATCH, /* never compared; its size may depend on the configuration */
} tfk_access;

struct tfk_argument {
    char *name;
    tfk_argument_kind kind;
    tfk_access access;
    tfk_element element;
    size_t lanes;     /* elements that one item occupies in memory: 4 for float4, 2 for complex */
    char *symbol;     /* CUDA: the __constant__ variable that also receives the data, or NULL */
    bool symbol_only; /* not among the kernel's parameters */
    bool unchecked;   /* written, but not compared */
    double absolute_tolerance, relative_tolerance; /* NaN: the default for the element */
    /* Textures. Address modes: 0 clamp, 1 border, 2 wrap, 3 mirror. */
    int address_mode;
    bool linear_filter, normalized_coordinates;
    /* The caller's own memory (a pointer, CUdeviceptr or cl_mem), when attached. */
    void *attached;
};

struct tfk_kernel {
    char *name;
    tfk_language language;
    char *compiler; /* host languages: the command, or NULL. CUDA: "nvrtc" (NULL) or nvcc's path */
    char *architecture; /* CUDA: a target such as "sm_90a", or NULL for the device's */
    bool returns_time;  /* host function returning its own time in ms: as double, or */
    bool returns_float; /* as float */
};

struct tfk_problem {
    char *name;   /* for look-up and transfer */
    char *folder; /* absolute; where commands run */
    tfk_language language;
    tfk_argument **arguments;
    size_t argument_count;
    tfk_kernel **kernels; /* launched in order; a configuration may leave some out (rivals) */
    size_t kernel_count;
    tfk_kernel **reference_kernels; /* all of one language */
    size_t reference_kernel_count;

    tfk_launcher launcher;
    void *launcher_user;
    tfk_reference reference;
    void *reference_user;
    tfk_comparison comparison;
    void *comparison_user;
    tfk_observer observer;
    void *observer_user;

    /* Without isolation, on the caller's CUcontext and CUstream or cl_context and queue. */
    bool attached;
    void *context, *queue;
};

#endif
