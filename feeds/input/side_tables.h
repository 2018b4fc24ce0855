/* The small tables that options name beside the input. They are read as any other file is. */
#ifndef TR_SIDE_TABLES_H
#define TR_SIDE_TABLES_H

#include "engine/join/groups.h"
#include "feeds/input/options.h"

/* Reads a file, or all those of a folder or an archive, by the rules that `reading` sets. Rows come
 * in the files' order with one field, and with the time INT64_MIN where a file has no dates. */
bool tr_side_table_read(const char *path, const tr_reading *reading, tr_batch_fn *on_rows,
                        void *context, tr_error *err);

/* Reads the groupings that the setting `groups` names, if any. The result borrows `symbols`, and
 * the caller owns it. */
tr_groups *tr_groups_read(const tr_settings *settings, const tr_symbols *symbols, tr_error *err);

#endif
