#include "problem/source/renaming.h"

#include <string.h>

#include "problem/source/lexer.h"

/* What is known of a name. */
enum {
    DECLARED = 1,
    MACRO = 2,
    DECLARES = 4, /* a macro that may stand for whole declarations */
    FUNCTION = 8,
};

/* What has been seen of the present statement, outside its brackets. */
typedef struct statement {
    tfk_lexeme function; /* what its last round bracket declares, if anything */
    int angles;
    bool opens_scope, is_enum, is_class, in_initialiser;
} statement;

typedef struct reader {
    tfk_renaming *renaming;
    tfk_lexer lexer;
    tfk_lexeme previous, before_previous; /* outside directives */
    int brackets;
    statement now;
    bool unsure;
} reader;

static size_t facts_of(const tfk_renaming *self, tfk_lexeme word) {
    size_t facts = 0;
    if (word.kind == TFK_LEXEME_NAME)
        tfk_table_find(&self->names, tfk_hash_of(word.text, word.length), &facts);
    return facts;
}

static void learn(reader *self, tfk_lexeme name, size_t fact) {
    tfk_renaming *renaming = self->renaming;
    size_t known = facts_of(renaming, name);
    if (name.kind != TFK_LEXEME_NAME || known & fact) return;
    self->unsure |=
        !tfk_table_put(&renaming->names, tfk_hash_of(name.text, name.length), known | fact);
    self->unsure |= (known | fact) & FUNCTION && (known | fact) & MACRO;
    int length = (int)name.length;
    if (!known)
        tfk_text_printf(&renaming->guards, "#ifdef %.*s\n#error\n#endif\n", length, name.text);
    if (fact == MACRO) tfk_text_printf(&renaming->undoing, "#undef %.*s\n", length, name.text);
    /* A template's name may be that of nothing else in its scope. */
    if (fact == DECLARED && !known)
        tfk_text_printf(&renaming->guards, "template <int> struct %.*s;\n", length, name.text);
}

/* Pragmas other than "unroll" may last, and these words make text or numbers of names and order. */
static void look_for_leaks(reader *self, tfk_lexeme word) {
    self->unsure |= tfk_lexeme_is_among(word, "# ## __COUNTER__ __func__ __FUNCTION__ "
                                              "__PRETTY_FUNCTION__ __builtin_FUNCTION");
    if (!tfk_lexeme_is(word, "_Pragma")) return;
    tfk_lexer ahead = self->lexer;
    tfk_lexer_next(&ahead);
    self->unsure |= strncmp(tfk_lexer_next(&ahead).text, "\"unroll", 7) != 0;
}

static void read_directive(reader *self, tfk_lexeme directive) {
    tfk_lexeme operand = tfk_lexer_next(&self->lexer);
    bool defines = tfk_lexeme_is_among(directive, "define undef");
    if (defines) learn(self, operand, MACRO);
    self->unsure |= tfk_lexeme_is_among(directive, "include include_next import") ||
                    (tfk_lexeme_is(directive, "pragma") && !tfk_lexeme_is(operand, "unroll"));
    for (tfk_lexeme word = operand; self->lexer.within_directive;) {
        look_for_leaks(self, word);
        if (defines && (tfk_lexeme_is_among(word, "{ ; operator namespace") ||
                        facts_of(self->renaming, word) & DECLARES))
            learn(self, operand, DECLARES);
        word = tfk_lexer_next(&self->lexer);
    }
}

/* Those that may stand where a declared name would. Any other trips its guard. */
static bool is_keyword(tfk_lexeme word) {
    return tfk_lexeme_is_among(word, "alignas class const decltype enum int namespace noexcept "
                                     "static_assert struct union __align__ __attribute__ "
                                     "__cluster_dims__ __launch_bounds__ __maxnreg__");
}

/* Whether `next` shows that the word before it is being declared. */
static bool declares_previous(const reader *self, tfk_lexeme next) {
    bool is_mark = tfk_lexeme_is_among(next, "( [ { = , ;") ||
                   (tfk_lexeme_is(next, ":") && next.text[1] != ':');
    return is_mark && self->previous.kind == TFK_LEXEME_NAME && !is_keyword(self->previous) &&
           !self->now.angles && !self->now.in_initialiser &&
           !tfk_lexeme_is(self->before_previous, ":");
}

/* These add to what a name means without declaring one, so a later source would see them. */
static bool has_no_name(const reader *self, tfk_lexeme word) {
    return tfk_lexeme_is(word, "operator") || facts_of(self->renaming, word) & DECLARES ||
           (tfk_lexeme_is(self->previous, "using") && tfk_lexeme_is(word, "namespace")) ||
           (tfk_lexeme_is(self->before_previous, "template") && tfk_lexeme_is(word, ">"));
}

static void read_outer_lexeme(reader *self, tfk_lexeme word) {
    statement *now = &self->now;
    self->unsure |= has_no_name(self, word);
    bool declares = declares_previous(self, word);
    if (declares) learn(self, self->previous, DECLARED);
    now->angles +=
        tfk_lexeme_is(word, "<") - tfk_lexeme_is(word, ">") - 2 * tfk_lexeme_is(word, ">>");
    if (tfk_lexeme_is(word, "{") && !now->opens_scope && !now->is_enum && !now->is_class &&
        !now->in_initialiser) {
        self->unsure |= !now->function.kind;
        learn(self, now->function, FUNCTION);
    }
    if (now->angles) return;
    if (tfk_lexeme_is(word, "(") && !is_keyword(self->previous))
        now->function = declares ? self->previous : (tfk_lexeme){0};
    if (tfk_lexeme_is_among(word, "= ,")) now->in_initialiser = *word.text == '=';
    now->is_enum |= tfk_lexeme_is(word, "enum");
    now->is_class |= tfk_lexeme_is_among(word, "struct class union");
    now->opens_scope |= tfk_lexeme_is(word, "namespace");
}

static void read_code(reader *self, tfk_lexeme word) {
    look_for_leaks(self, word);
    /* The braces of a namespace, or of extern "C", hold statements rather than being part of one.
     */
    self->now.opens_scope |=
        !self->brackets && tfk_lexeme_is(word, "{") && self->previous.kind == TFK_LEXEME_QUOTED;
    if (!self->brackets) read_outer_lexeme(self, word);
    if (self->now.is_enum && self->brackets == 1 && tfk_lexeme_is_among(self->previous, "{ ,"))
        learn(self, word, DECLARED);
    bool is_scope_brace = !self->brackets && (tfk_lexeme_is(word, "}") ||
                                              (tfk_lexeme_is(word, "{") && self->now.opens_scope));
    if (!is_scope_brace)
        self->brackets += tfk_lexeme_is_among(word, "( [ {") - tfk_lexeme_is_among(word, ") ] }");
    self->unsure |= self->brackets < 0;
    if (!self->brackets && tfk_lexeme_is_among(word, "{ } ;")) self->now = (statement){0};
    self->before_previous = self->previous;
    self->previous = word;
}

bool tfk_renaming_learn(tfk_renaming *self, const char *source) {
    const tfk_lexeme nothing = {.text = ""};
    reader reading = {self, {.at = source}, .previous = nothing, .before_previous = nothing};
    for (tfk_lexeme word; !reading.unsure && (word = tfk_lexer_next(&reading.lexer)).kind;)
        (word.kind == TFK_LEXEME_DIRECTIVE ? read_directive : read_code)(&reading, word);
    return !reading.unsure && !reading.brackets && !reading.lexer.doubtful &&
           !self->guards.failed && !self->undoing.failed;
}

void tfk_renaming_apply(const tfk_renaming *self, const char *text, size_t place, tfk_text *out) {
    tfk_lexer lexer = {.at = text};
    for (tfk_lexeme word; (word = tfk_lexer_next(&lexer)).kind;) {
        if ((facts_of(self, word) & (DECLARED | MACRO)) != DECLARED) continue;
        tfk_text_add_bytes(out, text, (size_t)(lexer.at - text));
        tfk_text_printf(out, "_tunefork%zu", place);
        text = lexer.at;
    }
    tfk_text_add(out, text);
}

void tfk_renaming_clear(tfk_renaming *self) {
    tfk_table_clear(&self->names);
    tfk_text_clear(&self->guards);
    tfk_text_clear(&self->undoing);
}
