/* Inserts rows through a virtual table, which measures quicker than binding them to a statement
 * of many rows. */
#ifndef TR_ROW_SOURCE_H
#define TR_ROW_SOURCE_H

#include "engine/base/columns.h"
#include "engine/store/store.h"

typedef struct {
    int64_t id;
    uint32_t row;       /* of the results */
    uint32_t symbol_id; /* in the file */
} tr_keyed_row;

/* Start zeroed, and leave it in place once it is open. A connection has one at a time. */
typedef struct {
    sqlite3_vtab_cursor cursor; /* first, so that the source is the table's one cursor */
    const tr_columns *columns;
    int key_count;
    sqlite3_stmt *insert;
    int64_t largest_id; /* that it has inserted */
    tr_results results;
    const tr_keyed_row *rows, *at, *end;
} tr_row_source;

/* The table PREFIXrows must hold no id above the first that will be inserted. */
bool tr_row_source_open(tr_row_source *source, tr_run *run, const tr_columns *columns,
                        tr_error *err);

/* `rows` has one for each of the results, in the order to insert them. Rising ids are quickest. */
bool tr_row_source_insert(tr_row_source *source, const tr_results *results,
                          const tr_keyed_row *rows, tr_error *err);

void tr_row_source_close(tr_row_source *source);

#endif
