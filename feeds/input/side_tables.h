/* The small tables that options name beside the input. They are read as any other file is. */
#ifndef TR_SIDE_TABLES_H
#define TR_SIDE_TABLES_H

#include "engine/join/groups.h"
#include "feeds/file/io/files.h"
#include "feeds/input/options.h"

/* Start zeroed, with the rules of `reading` set, and free `files`. */
typedef struct {
    tr_reading reading;
    tr_files files;
    const tr_file *file; /* that the rows in hand come from */
} tr_side_table;

/* Reads a file, or all those of a folder or an archive. Rows come in the files' order, with their
 * ratio or label as the first field, and with the time INT64_MIN where a file has no dates. */
bool tr_side_table_read(tr_side_table *table, const char *path, tr_batch_fn *on_rows, void *context,
                        tr_error *err);

/* Reads the groupings that the setting `groups` names, if any. The result borrows `symbols`, and
 * the caller owns it. */
tr_groups *tr_groups_read(const tr_settings *settings, const tr_symbols *symbols, tr_error *err);

#endif
