/* A SQLite table or query as a typed table. */
#ifndef TR_SQLITE_TABLE_H
#define TR_SQLITE_TABLE_H

#include "engine/options/settings.h"
#include "feeds/tick/cells.h"

/* Takes the rows that the setting `table` or `query` chooses, or else those of the only table. The
 * caller owns the result. Messages number the first row 2, as in a file with a header. */
tr_typed_table *tr_sqlite_table_open(const char *path, const tr_settings *settings, tr_error *err);

#endif
