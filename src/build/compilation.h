/* What goes into a compiler, and what comes out. */
#ifndef TFK_BUILD_COMPILATION_H
#define TFK_BUILD_COMPILATION_H

#include "build/wire.h"
#include "problem/language.h"
#include "results/trial.h"

/* A kernel that will be launched. */
typedef struct tfk_entry {
    const char *name;
    size_t operand_count;
    /* A letter for each operand: p(ointer), f(loat), d(ouble), i(nteger of up to 32 bits) or other
     * b(its). NULL unless all are numbers or pointers. */
    const char *passing;
    size_t blocks[3], threads[3], dimensions; /* kept only where the code depends on them */
} tfk_entry;

/* One translation unit. */
typedef struct tfk_compilation {
    tfk_language language;
    const char *source;
    const char *folder;       /* where compilers and commands run */
    const char *compiler;     /* "" for the default */
    const char *architecture; /* "" for the device's */
    tfk_strings options, command, environment;
    tfk_hash includes; /* of the files that the source or the command may read */
    tfk_entry *entries;
    size_t entry_count;
} tfk_compilation;

typedef struct tfk_binary {
    tfk_text code; /* laid out as its back end likes */
    tfk_text log;
    tfk_figures figures; /* what the compiler reports of the code */
    bool suits_bundles;  /* other kernels in its program would change neither code nor log */
} tfk_binary;

enum { TFK_MAX_BUNDLE = 8 };

/* Of units that were compiled as one program. The code of each is its head, and then `common`. */
typedef struct tfk_bundle_code {
    tfk_text heads[TFK_MAX_BUNDLE], common;
} tfk_bundle_code;

/* The files that a compiler reads for a source. */
typedef struct tfk_header_list {
    tfk_strings own, system;
    bool complete;
} tfk_header_list;

tfk_codec tfk_wire_compilation, tfk_wire_binary, tfk_wire_bundle_code;

#endif
