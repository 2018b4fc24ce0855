/* Inserts rows through a virtual table, which measures quicker than binding them to a statement
 * of many rows. */
#ifndef TR_ROW_SOURCE_H
#define TR_ROW_SOURCE_H

#include "engine/base/queue.h"
#include "engine/store/writer.h"

typedef struct {
    int64_t id;
    const tr_queued_row *row;
} tr_keyed_row;

/* Start zeroed, and leave it in place once it is open. A connection has one at a time. */
typedef struct {
    const tr_writer_options *options;
    sqlite3_stmt *insert;
    int64_t largest_id; /* that it has inserted */
    const tr_keyed_row *rows;
    const tr_keyed_row *end;
} tr_row_source;

/* The table PREFIXrows must hold no id above the first that will be inserted. */
bool tr_row_source_open(tr_row_source *source, tr_run *run, const tr_writer_options *options,
                        tr_error *err);

/* Rising ids are quickest. Each row's `symbol` is its id in the file. */
bool tr_row_source_insert(tr_row_source *source, const tr_keyed_row *rows, size_t count,
                          tr_error *err);

void tr_row_source_close(tr_row_source *source);

#endif
