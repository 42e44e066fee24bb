/* Rewrites a source so that several of its configurations can follow each other in one program.
 *
 * All that it declares outside functions gets a new name. Namespaces would be simpler, but they
 * hide overloads silently. Here a name that the libraries also have trips a guard, and one that is
 * missed is defined twice, so the compiler refuses it. Only a function could become an overload
 * instead, so a source is given up unless each of its functions has a name that can be changed. */
#ifndef TFK_PROBLEM_SOURCE_RENAMING_H
#define TFK_PROBLEM_SOURCE_RENAMING_H

#include "base/table.h"
#include "base/text.h"

typedef struct tfk_renaming {
    tfk_table names;  /* what is known of each */
    tfk_text guards;  /* must come before all the sources */
    tfk_text undoing; /* of their macros; must come after each */
} tfk_renaming;

/* Adds a source's names to the renaming, which starts zeroed. False if the source could leave
 * something behind for the next, or could notice its new names. */
bool tfk_renaming_learn(tfk_renaming *self, const char *source);
/* Appends a source, or the name of its kernel, as it reads in the program's `place`. */
void tfk_renaming_apply(const tfk_renaming *self, const char *text, size_t place, tfk_text *out);
void tfk_renaming_clear(tfk_renaming *self);

#endif
