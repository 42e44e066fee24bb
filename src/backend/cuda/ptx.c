#include "backend/cuda/ptx.h"

#include <string.h>

#include "base/table.h"

#define BETWEEN_WORDS " \t[],;+-(){}="

static const char *find_in_line(const char *line, const char *word) {
    return memmem(line, strcspn(line, "\n"), word, strlen(word));
}

/* Each constexpr variable is defined, though no kernel reads it. Even dynamic shared memory links
 * kernels, since all of them get one alignment for it. */
static bool admit_declaration(const char *line, tfk_table *variables) {
    if (find_in_line(line, ".func") || find_in_line(line, ".const ") ||
        find_in_line(line, ".shared "))
        return false;
    if (!find_in_line(line, ".global ")) return true;
    const char *end = line + strcspn(line, "[=;\n");
    end -= end[-1] == ' ';
    const char *name = end;
    while (name > line && name[-1] != ' ') name--;
    return tfk_table_put(variables, tfk_hash_of(name, (size_t)(end - name)), 0);
}

static bool uses_any(const char *line, const tfk_table *variables) {
    for (size_t length; (length = strcspn(line += strspn(line, BETWEEN_WORDS), BETWEEN_WORDS "\n"));
         line += length) {
        if (tfk_table_find(variables, tfk_hash_of(line, length), NULL)) return true;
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
