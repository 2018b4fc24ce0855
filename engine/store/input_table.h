/* The rows of any SQLite file that serve as an input. */
#ifndef TR_INPUT_TABLE_H
#define TR_INPUT_TABLE_H

#include "engine/store/sql.h"

/* Prepares `query` if it only reads, or else selects all of `table`. With neither, the file must
 * have one table. The caller finalizes the result. */
sqlite3_stmt *tr_select_input(sqlite3 *db, const char *table, const char *query, tr_error *err);

#endif
