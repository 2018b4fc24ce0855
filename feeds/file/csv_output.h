/* Results as CSV with round-trip digits, formatted and written on a thread of its own. */
#ifndef TR_CSV_OUTPUT_H
#define TR_CSV_OUTPUT_H

#include "engine/base/columns.h"

#include <stdio.h>

/* Use from one thread at a time. After a failure, only free it. */
typedef struct tr_csv_output tr_csv_output;

/* Borrows `file`. The header is written with the first rows, or by the first wait. */
tr_csv_output *tr_csv_output_new(FILE *file, const tr_columns *columns, tr_error *err);

/* Drops what is queued: wait first to keep it. Accepts NULL. */
void tr_csv_output_free(tr_csv_output *output);

/* Copies the rows into a bounded queue, and waits while that is full. */
bool tr_csv_output_add(tr_csv_output *output, const tr_results *results, tr_error *err);

/* Returns when all rows are written and flushed. */
bool tr_csv_output_wait(tr_csv_output *output, tr_error *err);

/* Its thread's time at work. */
int64_t tr_csv_output_busy_ns(tr_csv_output *output);

#endif
