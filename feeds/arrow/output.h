/* Results and SQL rows, gathered into columns and given away as an Arrow stream. */
#ifndef TR_ARROW_OUTPUT_H
#define TR_ARROW_OUTPUT_H

#include "engine/base/columns.h"
#include "feeds/arrow/abi.h"

#include <sqlite3.h>

typedef struct tr_arrow_output tr_arrow_output;

/* Has `time`, `symbol`, and doubles for the stored columns. Times are dates or UTC timestamps. It
 * borrows the symbols and the calendar while results are added. */
tr_arrow_output *tr_arrow_output_new(const tr_columns *columns, tr_error *err);

/* Accepts NULL. */
void tr_arrow_output_free(tr_arrow_output *output);

/* NaN becomes null. */
bool tr_arrow_output_add(tr_arrow_output *output, const tr_results *results, tr_error *err);

/* Every row of a statement. Columns declared INTEGER or TEXT are so, and the others are doubles. */
tr_arrow_output *tr_arrow_output_of_query(sqlite3_stmt *select, tr_error *err);

/* The stream owns the output from here on, and gives one batch without copying it. */
void tr_arrow_output_give(tr_arrow_output *output, tr_arrow_stream *stream);

#endif
