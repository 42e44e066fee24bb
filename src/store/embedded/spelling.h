/* Names in one spelling, whichever driver or tool reported them. */

enum { TFK_SPELLING_SIZE = 160 };

/* A device's names, in lower case and without punctuation; "" if unknown. */
typedef struct tfk_spelling {
    char name[TFK_SPELLING_SIZE], vendor[TFK_SPELLING_SIZE];
    char architecture[TFK_SPELLING_SIZE], type[TFK_SPELLING_SIZE];
} tfk_spelling;

static inline int tfk_spelling_starts(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Copies the next word in lower case and returns what follows it, or NULL if there is none. */
static inline const char *tfk_spelling_word(const char *text, char *word) {
    size_t length = 0;
    for (; text && *text; text++) {
        unsigned char c = (unsigned char)*text;
        if (c >= 'A' && c <= 'Z') c = (unsigned char)(c - 'A' + 'a');
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c > 127) {
            if (length + 1 < TFK_SPELLING_SIZE) word[length++] = (char)c;
        } else if (length) {
            break;
        }
    }
    word[length] = '\0';
    return length ? text : NULL;
}

/* `list` has a space before and after each of its words. */
static inline int tfk_spelling_among(const char *word, const char *list) {
    for (const char *at = strstr(list, word); *word && at; at = strstr(at + 1, word)) {
        if (at[-1] == ' ' && at[strlen(word)] == ' ') return 1;
    }
    return 0;
}

/* Joins the words that are not among `dropped`. AMD's "gfx90a:xnack-" loses its features. */
static inline void tfk_spelling_join(const char *text, const char *dropped, char *out) {
    char word[TFK_SPELLING_SIZE];
    size_t used = 0;
    while ((text = tfk_spelling_word(text, word)) != NULL) {
        size_t length = strlen(word);
        if (tfk_spelling_among(word, dropped) || used + length >= TFK_SPELLING_SIZE) continue;
        memcpy(out + used, word, length);
        used += length;
        if (*text == ':' && tfk_spelling_starts(word, "gfx")) break;
    }
    out[used] = '\0';
}

/* The vendor that a vendor's, device's or architecture's name gives away, or NULL. */
static inline const char *tfk_spelling_vendor(const char *text) {
    static const char *const vendors[][2] = {
        {"nvidia", " nvidia geforce tesla quadro rtx gtx "},
        {"amd", " amd authenticamd advanced radeon instinct epyc ryzen "},
        {"intel", " intel genuineintel xeon "},
        {"qualcomm", " qualcomm adreno "},
        {"arm", " arm mali "},
        {"apple", " apple "},
    };
    char word[TFK_SPELLING_SIZE];
    while ((text = tfk_spelling_word(text, word)) != NULL) {
        if (tfk_spelling_starts(word, "gfx")) return "amd";
        for (size_t i = 0; i < sizeof vendors / sizeof *vendors; i++) {
            if (tfk_spelling_among(word, vendors[i][1])) return vendors[i][0];
        }
    }
    return NULL;
}

static inline void tfk_spelling_name(const char *name, char *out) {
    /* PoCL puts its driver and the processor's family first: "cpu-haswell-Intel(R) Xeon(R)". */
    if (name && (tfk_spelling_starts(name, "pthread-") || tfk_spelling_starts(name, "cpu-"))) {
        const char *model = strstr(name, "-Intel");
        if (!model) model = strstr(name, "-AMD");
        if (model) name = model;
    }
    tfk_spelling_join(name, " r tm nvidia geforce tesla amd radeon instinct intel qualcomm ", out);
    if (!*out) tfk_spelling_join(name, " ", out);
    if (strcmp(out, "unknown") == 0) *out = '\0';
}

/* Any of the names may be NULL. What the others give away is filled in. */
static inline void tfk_spelling_device(const char *name, const char *vendor,
                                       const char *architecture, const char *type,
                                       tfk_spelling *out) {
    tfk_spelling_name(name, out->name);
    tfk_spelling_join(type, " ", out->type);
    tfk_spelling_join(architecture, " r tm ", out->architecture);
    /* "sm_90", "sm_90a" and "SM9.0" are one architecture. */
    size_t digits = 0;
    if (tfk_spelling_starts(out->architecture, "sm"))
        digits = strspn(out->architecture + 2, "0123456789");
    if (digits) out->architecture[2 + digits] = '\0';

    const char *known = tfk_spelling_vendor(vendor && *vendor ? vendor : name);
    if (!known && !(vendor && *vendor))
        known = digits ? "nvidia" : tfk_spelling_vendor(architecture);
    tfk_spelling_join(known ? known : vendor, " r tm inc ltd corp corporation ", out->vendor);
    if (!*out->type &&
        (strcmp(out->vendor, "nvidia") == 0 || tfk_spelling_starts(out->architecture, "gfx")))
        tfk_spelling_join("gpu", " ", out->type);
}

/* CLBlast's number for a precision that has one. */
static inline void tfk_spelling_precision(const char *precision, char *out) {
    static const char *const precisions[][2] = {
        {"16", " half fp16 float16 f16 "},      {"32", " single float fp32 float32 f32 "},
        {"64", " double fp64 float64 f64 "},    {"3232", " complexsingle complexfloat complex64 "},
        {"6464", " complexdouble complex128 "}, {"bfloat16", " bf16 "},
    };
    tfk_spelling_join(precision, " ", out);
    for (size_t i = 0; i < sizeof precisions / sizeof *precisions; i++) {
        if (tfk_spelling_among(out, precisions[i][1]))
            tfk_spelling_join(precisions[i][0], " ", out);
    }
}
