/* Results and SQL rows, gathered into columns and given away as an Arrow stream. */
#ifndef TR_ARROW_OUTPUT_H
#define TR_ARROW_OUTPUT_H

#include "engine/base/batch.h"
#include "engine/base/calendar.h"
#include "engine/base/symbols.h"
#include "feeds/arrow/abi.h"

#include <sqlite3.h>

typedef struct tr_arrow_output tr_arrow_output;

/* Has the columns `time` and `symbol`, and doubles of these names. Times are the trading days of
 * `days`, which is borrowed, or UTC timestamps if that is NULL. */
tr_arrow_output *tr_arrow_output_new(const char *const *names, size_t count,
                                     const tr_calendar *days, tr_error *err);

/* Accepts NULL. */
void tr_arrow_output_free(tr_arrow_output *output);

/* NaN becomes null. */
bool tr_arrow_output_add(tr_arrow_output *output, const tr_results *results,
                         const tr_symbols *symbols, tr_error *err);

/* Every row of a statement. Columns declared INTEGER or TEXT are so, and the others are doubles. */
tr_arrow_output *tr_arrow_output_of_query(sqlite3_stmt *select, tr_error *err);

/* The stream owns the output from here on, and gives one batch without copying it. */
void tr_arrow_output_give(tr_arrow_output *output, tr_arrow_stream *stream);

#endif
