/* Results as CSV with round-trip digits, formatted on many cores and written on a thread of its
 * own. */
#ifndef TR_CSV_OUTPUT_H
#define TR_CSV_OUTPUT_H

#include "engine/base/columns.h"
#include "engine/base/queue.h"
#include "engine/base/workers.h"
#include "feeds/file/io/spool.h"

#include <stdio.h>

/* Set the first three or the file alone, zero the rest and leave it in place. After a failure, only
 * close it. */
typedef struct {
    FILE *file;
    size_t threads;
    bool holds_back; /* nothing is written before a wait, so that a new start can forget it all */
    int64_t busy_ns; /* its thread's time at work, until the last wait */
    tr_columns columns;
    bool is_terminal;
    tr_queue *queue;

    /* The thread's, while it has rows. */
    tr_scratch held; /* comes before `text` */
    tr_bytes text;
    tr_bytes symbol_text;
    struct tr_symbol_cell *symbol_cells;
    size_t symbol_capacity;
    tr_workers *workers;
    const tr_results *results;
    tr_bytes *spans; /* the text of each worker's share of those */
    size_t span_count, span_capacity;
} tr_csv_output;

/* These take one as their context, and so make a sink. The header is written with the first rows,
 * or by the first wait. A second start forgets what is not written. */
bool tr_csv_output_start(void *context, const tr_columns *columns, tr_error *err);
/* Copies the rows into a bounded queue, and waits while that is full. */
tr_results_fn tr_csv_output_add;
/* Returns when all rows are written and flushed. */
bool tr_csv_output_wait(void *context, tr_error *err);
/* Drops what is queued: wait first to keep it. It may then start again. */
void tr_csv_output_close(void *context);

/* A spreadsheet would run a cell that starts like a formula, so that gets an apostrophe. */
void tr_csv_add_cell(tr_bytes *out, const char *text, bool is_terminal);

#endif
