/* Tunes independent groups of parameters one after another, with any searcher.
 *
 * While one group is searched, the other parameters stay as in the best configuration so far. A
 * count of trials is shared among the groups; a group also ends when its searcher is done. */
#ifndef TFK_SEARCH_GROUPS_H
#define TFK_SEARCH_GROUPS_H

#include "search/searcher.h"

/* All borrowed for as long as the searcher lives. */
typedef struct tfk_group_settings {
    const tfk_searcher_ops *ops;
    const void *settings; /* those of `ops` */
    const char *groups;   /* "A,B;C,D". Parameters that are not named form a last group. */
} tfk_group_settings;

/* Its settings are a tfk_group_settings. It has no options. */
extern const tfk_searcher_ops tfk_grouped_searcher;

#endif
