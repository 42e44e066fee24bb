#include "backend/cuda/ptx.h"

#include <string.h>

#include "base/table.h"

static const char name_ends[] = " \t\n[],;+(){}=";

static const char *find_in_line(const char *line, const char *word) {
    return memmem(line, strcspn(line, "\n"), word, strlen(word));
}

/* CUB alone defines hundreds of constants that no kernel reads. Those have C++ names, unlike the
 * variables that a problem usually fills. Dynamic shared memory belongs to the launch. */
static bool admit_declaration(const char *line, tfk_table *variables) {
    if (find_in_line(line, ".func") || find_in_line(line, ".const ")) return false;
    if (find_in_line(line, ".shared ")) return find_in_line(line, ".extern ");
    if (!find_in_line(line, ".global ")) return true;
    const char *name = find_in_line(line, " _Z");
    return name && tfk_table_put(variables, tfk_hash_of(name + 1, strcspn(name + 1, name_ends)), 0);
}

static bool uses_any(const char *line, const tfk_table *variables) {
    for (const char *name = line; (name = find_in_line(name, "_Z")); name += 2) {
        if (tfk_table_find(variables, tfk_hash_of(name, strcspn(name, name_ends)), NULL))
            return true;
    }
    return false;
}

/* A line is indented inside a function, and a variable is declared before it is used. */
bool tfk_ptx_kernels_stand_alone(const char *ptx) {
    tfk_table variables = {0};
    bool alone = *ptx;
    for (const char *line = ptx; alone && *line; line += strspn(line, "\n")) {
        alone = *line == '.' ? admit_declaration(line, &variables)
                             : !variables.count || !uses_any(line, &variables);
        line += strcspn(line, "\n");
    }
    tfk_table_clear(&variables);
    return alone;
}
