/* Skipped rows wait in a temporary table, which takes no lock on the file and little memory. So
 * they can be gathered before their run has started. */
#ifndef TR_BAD_ROWS_H
#define TR_BAD_ROWS_H

#include "engine/store/store.h"

/* Start zeroed. */
typedef struct {
    sqlite3_stmt *insert; /* NULL while none waits */
} tr_bad_rows;

bool tr_bad_rows_add(tr_bad_rows *rows, sqlite3 *db, const tr_bad_row *row, tr_error *err);

/* Inside a transaction. Gives the run the view NAME_bad_rows, and moves the rows there. */
bool tr_bad_rows_store(tr_bad_rows *rows, tr_run *run, int64_t pass, tr_error *err);

void tr_bad_rows_clear(tr_bad_rows *rows);

#endif
