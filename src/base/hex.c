#include "base/hex.h"

#include <stdlib.h>

void tfk_text_add_hex(tfk_text *text, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        tfk_text_printf(text, "%02x", ((const unsigned char *)bytes)[i]);
}

size_t tfk_hex_read(const char *hex, void *bytes, size_t room) {
    size_t size = 0;
    for (; size < room && hex[0] && hex[1]; hex += 2)
        ((unsigned char *)bytes)[size++] = strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return size;
}
