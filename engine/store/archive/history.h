/* The blocks of an imported run, and new rows merged into them. */
#ifndef TR_HISTORY_H
#define TR_HISTORY_H

#include "engine/store/archive/block.h"
#include "engine/store/store.h"

/* An import's saved state is its layout. */
bool tr_history_layout(sqlite3 *db, int64_t run, tr_layout *layout, tr_error *err);

/* Checks and unpacks a query's row that begins with a block's checksum and data. */
bool tr_history_unpack(sqlite3_stmt *row, const tr_layout *layout, tr_symbols *symbols,
                       tr_batch *rows, tr_error *err);

/* Fill in the first three and zero the rest. Use it inside a transaction. */
typedef struct {
    tr_run *run;
    const tr_layout *layout; /* of the new rows; it must have all the stored fields */
    tr_symbols *symbols;

    uint64_t rows_given;
    uint64_t rows_replaced; /* stored ones with the time and symbol of a new one */

    tr_batch old;     /* a stored block, taken out of the file */
    size_t old_next;  /* its first row not yet merged */
    int64_t until_ns; /* the last time before the next stored block */
    bool placed;
    tr_batch merged; /* not yet written */
    uint64_t *seen;  /* by symbol: rows_given after the last time at which it had a new row */
    size_t seen_capacity;
    tr_bytes block;
} tr_history_merge;

/* Takes whole times in order, and the bars of a time in the order of their symbols' bytes. */
bool tr_history_put(tr_history_merge *merge, const tr_batch *rows, tr_error *err);
bool tr_history_finish(tr_history_merge *merge, tr_error *err);
void tr_history_free(tr_history_merge *merge);

#endif
