#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

void tfk_hash_add(tfk_hash *hash, const void *bytes, size_t size) {
    XXH128_hash_t part = XXH3_128bits(bytes, size);
    uint64_t chain[] = {hash->high, hash->low, part.high64, part.low64};
    XXH128_hash_t whole = XXH3_128bits(chain, sizeof chain);
    *hash = (tfk_hash){whole.high64, whole.low64};
}

void tfk_hash_add_text(tfk_hash *hash, const char *text) {
    tfk_hash_add(hash, text ? text : "", text ? strlen(text) + 1 : 0);
}

tfk_hash_text tfk_hash_format(tfk_hash hash) {
    tfk_hash_text out;
    snprintf(out.text, sizeof out.text, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    return out;
}
