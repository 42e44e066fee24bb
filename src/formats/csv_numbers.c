#include <string.h>

#include "formats/csv.h"

#define DIGITS "0123456789"

/* The bytes of the mark at `at` that groups thousands, or 0. */
static size_t group_mark_size(const char *at, int decimal_mark) {
    if (*at == (decimal_mark == TFK_DECIMAL_POINT ? ',' : '.') || *at == ' ') return 1;
    if (strncmp(at, "\u00a0", 2) == 0) return 2;
    return strncmp(at, "\u202f", 3) == 0 ? 3 : 0;
}

bool tfk_csv_number(const char *cell, int decimal_mark, double *out) {
    char plain[400];
    if (strlen(cell) >= sizeof plain) return false;
    size_t sign = *cell == '-' || *cell == '+', leading = strspn(cell + sign, DIGITS);
    char *to = mempcpy(plain, cell, sign + leading);
    bool may_group = leading >= 1 && leading <= 3 && cell[sign] != '0';
    cell += sign + leading;
    for (size_t mark; may_group && (mark = group_mark_size(cell, decimal_mark));) {
        if (strspn(cell + mark, DIGITS) != 3) return false;
        to = mempcpy(to, cell + mark, 3);
        cell += mark + 3;
    }
    if (*cell == (decimal_mark == TFK_DECIMAL_POINT ? '.' : ',')) {
        *to++ = '.';
        cell++;
    }
    if (cell[strspn(cell, DIGITS "eE+-")]) return false;
    memcpy(to, cell, strlen(cell) + 1);
    char *end;
    *out = tfk_strtod(plain, &end);
    return end > plain && !*end && isfinite(*out);
}

int tfk_csv_decimal_marks(const char *cell) {
    double unused;
    return (tfk_csv_number(cell, TFK_DECIMAL_POINT, &unused) ? TFK_DECIMAL_POINT : 0) |
           (tfk_csv_number(cell, TFK_DECIMAL_COMMA, &unused) ? TFK_DECIMAL_COMMA : 0);
}
