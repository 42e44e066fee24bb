/* A few raw bytes as text. */
#ifndef TFK_BASE_HEX_H
#define TFK_BASE_HEX_H

#include "base/text.h"

void tfk_text_add_hex(tfk_text *text, const void *bytes, size_t size);
/* Reads what tfk_text_add_hex() wrote, up to `room` bytes, and returns how many. */
size_t tfk_hex_read(const char *hex, void *bytes, size_t room);

#endif
