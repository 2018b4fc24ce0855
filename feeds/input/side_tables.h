/* The small tables that options name beside the input. They are read as any other file is. */
#ifndef TR_SIDE_TABLES_H
#define TR_SIDE_TABLES_H

#include "engine/join/groups.h"

/* Reads the groupings that the setting `groups` names, if any. The result borrows `symbols`, and
 * the caller owns it. */
tr_groups *tr_groups_read(const tr_settings *settings, const tr_symbols *symbols, tr_error *err);

#endif
