/* The types of arguments: their names, their layout and their bits. */
#ifndef TFK_PROBLEM_TYPE_H
#define TFK_PROBLEM_TYPE_H

#include "problem/problem.h"

/* Reads "float", "unsigned int", "half2", "complex64" and so on. */
tfk_status tfk_type_parse(const char *name, tfk_type *out, tfk_error *err);
/* The elements that one item occupies. */
size_t tfk_type_lanes(tfk_type type, tfk_language language);
const char *tfk_element_name(tfk_element element);

/* Places the member at or after `*offset`, and raises `*alignment` to its own. Returns its size. */
size_t tfk_member_place(const tfk_member *member, tfk_language language, size_t *offset,
                        size_t *alignment);
size_t tfk_struct_size(const tfk_argument *argument, tfk_language language);

/* Whether the number is one of an integer element's values. Any number fits a real element. */
bool tfk_element_holds(tfk_element element, tfk_value number);
/* Reals round to the nearest; integers are cut and wrap around, as in NumPy's astype(). */
void tfk_element_store(tfk_element element, tfk_value number, void *out);
tfk_value tfk_element_load(tfk_element element, const void *bytes);

#endif
