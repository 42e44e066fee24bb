/* Compiled binaries under $XDG_CACHE_HOME, shared by all runs. It only ever saves time: an entry
 * that is missing, torn or unwritable is compiled again. The least recently used go once it
 * outgrows 1 GiB, or $TUNEFORK_CACHE_MIB. */
#ifndef TFK_BUILD_CACHE_H
#define TFK_BUILD_CACHE_H

#include "build/compilation.h"

/* Fills the zeroed `binary` if there is an entry. */
bool tfk_cache_read(tfk_hash key, tfk_binary *binary);
void tfk_cache_write(tfk_hash key, const tfk_binary *binary);

/* Members of bundles are kept apart from the entries above, and their common part only once. */
bool tfk_cache_read_member(tfk_hash key, tfk_binary *binary);
void tfk_cache_write_bundle(const tfk_hash *keys, size_t count, const tfk_bundle_code *code);

#endif
