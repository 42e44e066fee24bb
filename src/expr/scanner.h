/* Cutting an expression's text into tokens. After the first error every token is the end. */
#ifndef TFK_EXPR_SCANNER_H
#define TFK_EXPR_SCANNER_H

#include "expr/tree.h"

typedef struct tfk_scanner {
    const char *text;
    tfk_arena *arena; /* for strings and words */
    tfk_status status;
    tfk_error *err;
    /* The current token. */
    enum { TOKEN_END, TOKEN_LITERAL, TOKEN_WORD, TOKEN_SYMBOL } kind;
    const char *start, *end;
    tfk_item literal;
} tfk_scanner;

void tfk_scanner_advance(tfk_scanner *scanner);
/* Whether the current token is this keyword or symbol. */
bool tfk_scanner_sees(const tfk_scanner *scanner, const char *token);
/* The same, moving past it if so. */
bool tfk_scanner_takes(tfk_scanner *scanner, const char *token);
/* The current token as a string in the arena, or NULL after recording the failure. */
const char *tfk_scanner_word(tfk_scanner *scanner);
void *tfk_scanner_allocate(tfk_scanner *scanner, size_t size);
/* Records an error at the current token, unless there already is one. */
void tfk_scanner_fail(tfk_scanner *scanner, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
