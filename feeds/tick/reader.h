/* Named cells to ticks or bars. Files, frames, database tables and sockets are all read by this. */
#ifndef TR_TICK_READER_H
#define TR_TICK_READER_H

#include "feeds/tick/rule.h"
#include "feeds/tick/symbol_reader.h"
#include "feeds/tick/time_reader.h"

/* Everything is borrowed. */
typedef struct {
    tr_symbols *symbols;
    const tr_calendar *calendar;
    bool is_utc; /* local times need no converting */
    bool adjusted;
    bool of_splits;     /* the close is a split's ratio */
    tr_symbols *labels; /* if set, the close is text, given as its number here or -1 for none */
    /* Set for a live feed, where a row with no price is malformed and a symbol is any bytes. */
    size_t max_feed_symbols;
} tr_tick_options;

/* Start zeroed. */
typedef struct {
    size_t no_price;      /* rows left out for having none */
    size_t repeated_hour; /* rows at a local time that occurs twice */
    int64_t first_repeated_ns;
} tr_tick_counts;

static inline void tr_tick_counts_add(tr_tick_counts *counts, const tr_tick_counts *later)
{
    if (!counts->repeated_hour) counts->first_repeated_ns = later->first_repeated_ns;
    counts->repeated_hour += later->repeated_hour;
    counts->no_price += later->no_price;
}

/* Use from one thread at a time. */
typedef struct tr_tick_reader tr_tick_reader;

/* Rows get the fields of `wanted`, which is borrowed. */
tr_tick_reader *tr_tick_reader_new(const tr_tick_options *options, const tr_layout *wanted,
                                   tr_error *err);
void tr_tick_reader_free(tr_tick_reader *reader);

/* Starts on a table. Borrows its format. */
bool tr_tick_reader_start(tr_tick_reader *reader, const tr_format *format, tr_error *err);

/* Borrowed, for a source that has symbols but no cells. */
tr_symbol_reader *tr_tick_reader_symbols(tr_tick_reader *reader);

/* Adds a tick for each row and series that has a price. It fails at the first malformed row, and
 * lowers cells->count to the rows before that one, which were added. */
bool tr_read_ticks(tr_tick_reader *reader, tr_cells *cells, tr_batch *out, tr_tick_counts *counts,
                   tr_fault *fault);

#endif
