#include "expr/scanner.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

void tfk_scanner_fail(tfk_scanner *scanner, const char *format, ...) {
    scanner->kind = TOKEN_END;
    if (scanner->status != TFK_OK) return;
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    scanner->status =
        tfk_fail(scanner->err, TFK_INVALID, "cannot read \"%s\" at column %td: %s",
                 tfk_excerpt_of(scanner->text).text, scanner->start - scanner->text + 1, cause);
}

void *tfk_scanner_allocate(tfk_scanner *scanner, size_t size) {
    if (scanner->status != TFK_OK) return NULL;
    void *memory = tfk_arena_take(scanner->arena, size);
    if (memory) return memset(memory, 0, size);
    scanner->status = tfk_no_memory(scanner->err);
    scanner->kind = TOKEN_END;
    return NULL;
}

const char *tfk_scanner_word(tfk_scanner *scanner) {
    size_t length = (size_t)(scanner->end - scanner->start);
    char *word = tfk_scanner_allocate(scanner, length + 1);
    return word ? memcpy(word, scanner->start, length) : NULL;
}

static bool is_one_of(char character, const char *set) {
    return character && strchr(set, character);
}

static int base_of(const char *number) {
    if (number[0] != '0') return 10;
    if (is_one_of(number[1], "xX")) return 16;
    if (is_one_of(number[1], "oO")) return 8;
    return is_one_of(number[1], "bB") ? 2 : 10;
}

static void convert_number(tfk_scanner *scanner, const char *digits, int base) {
    char *end;
    if (base == 10 && strpbrk(digits, ".eE")) {
        scanner->literal = item_float(tfk_strtod(digits, &end));
    } else {
        errno = 0;
        scanner->literal = item_int(strtoll(digits, &end, base));
        if (errno == ERANGE) tfk_scanner_fail(scanner, "the integer exceeds 64 bits");
        if (base == 10 && digits[0] == '0' && scanner->literal.as.integer != 0)
            tfk_scanner_fail(scanner, "an integer cannot start with 0");
    }
    if (*end || end == digits) tfk_scanner_fail(scanner, "malformed number");
}

static void scan_number(tfk_scanner *scanner) {
    int base = base_of(scanner->start);
    const char *first = scanner->start + (base == 10 ? 0 : 2), *end = first;
    while (is_one_of(*end, DIGITS LETTERS ".") ||
           (base == 10 && is_one_of(*end, "+-") && is_one_of(end[-1], "eE")))
        end++;
    scanner->end = end;
    char *digits = tfk_scanner_allocate(scanner, (size_t)(end - first) + 1);
    if (!digits) return;
    for (char *to = digits; first < end; first++) {
        if (*first != '_') *to++ = *first;
    }
    convert_number(scanner, digits, base);
}

static void scan_string(tfk_scanner *scanner) {
    static const char escapes[] = "\\'\"nrt", meanings[] = "\\'\"\n\r\t";
    const char *end = scanner->start + 1;
    while (*end && *end != *scanner->start) end += *end == '\\' && end[1] ? 2 : 1;
    if (!*end) tfk_scanner_fail(scanner, "the quote is never closed");
    char *to = tfk_scanner_allocate(scanner, (size_t)(end - scanner->start));
    if (!to) return;
    scanner->end = end + 1;
    scanner->literal = item_from_value(tfk_string(to));
    for (const char *from = scanner->start + 1; from < end; from++) {
        const char *escape = *from == '\\' ? strchr(escapes, from[1]) : NULL;
        if (*from == '\\' && !escape) tfk_scanner_fail(scanner, "write a backslash as \\\\");
        *to++ = escape ? meanings[escape - escapes] : *from;
        from += escape != NULL;
    }
}

static size_t symbol_length(const char *at) {
    static const char *const pairs[] = {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    for (size_t i = 0; i < TFK_COUNT(pairs); i++) {
        if (at[0] == pairs[i][0] && at[1] == pairs[i][1]) return 2;
    }
    size_t length = 1;
    while ((at[length] & 0xc0) == 0x80) length++; /* the rest of a UTF-8 character */
    return length;
}

void tfk_scanner_advance(tfk_scanner *scanner) {
    if (scanner->status != TFK_OK) return;
    const char *at = scanner->end + strspn(scanner->end, " \t\r\n\f");
    while (*at == '#') {
        at += strcspn(at, "\n");
        at += strspn(at, " \t\r\n\f");
    }
    scanner->start = scanner->end = at;
    scanner->kind = TOKEN_LITERAL;
    if (!*at) {
        scanner->kind = TOKEN_END;
    } else if (is_one_of(at[*at == '.'], DIGITS)) {
        scan_number(scanner);
    } else if (*at == '\'' || *at == '"') {
        scan_string(scanner);
    } else if (is_one_of(*at, LETTERS)) {
        scanner->kind = TOKEN_WORD;
        while (is_one_of(*scanner->end, LETTERS DIGITS)) scanner->end++;
    } else {
        scanner->kind = TOKEN_SYMBOL;
        scanner->end += symbol_length(at);
    }
}

bool tfk_scanner_sees(const tfk_scanner *scanner, const char *token) {
    size_t length = (size_t)(scanner->end - scanner->start);
    return scanner->kind >= TOKEN_WORD && *scanner->start == *token &&
           strncmp(scanner->start, token, length) == 0 && !token[length];
}

bool tfk_scanner_takes(tfk_scanner *scanner, const char *token) {
    bool seen = tfk_scanner_sees(scanner, token);
    if (seen) tfk_scanner_advance(scanner);
    return seen;
}
