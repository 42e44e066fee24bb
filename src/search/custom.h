/* Runs a searcher written against the public interface. */
#ifndef TFK_SEARCH_CUSTOM_H
#define TFK_SEARCH_CUSTOM_H

#include <tunefork/searcher.h>

#include "search/searcher.h"

/* Its settings are a tfk_searcher from tfk_custom_copy(). It has no options. */
extern const tfk_searcher_ops tfk_custom_searcher;

/* Checks the caller's struct, which may be of another release, and copies it. */
tfk_status tfk_custom_copy(const tfk_searcher *given, tfk_searcher *out, tfk_error *err);

#endif
