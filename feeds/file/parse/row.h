/* A parser's state, and the general way from one record's cells to its rows. */
#ifndef TR_ROW_H
#define TR_ROW_H

#include "feeds/file/parse/parser.h"
#include "feeds/tick/symbol_cache.h"

/* About as many cells as are cut at once; they stay in the nearest cache. */
#define TR_BATCH_CELLS 768

/* Read after the wanted fields, wanted or not, where they help to make the close. */
enum { TR_SLOT_CLOSE, TR_SLOT_BID, TR_SLOT_ASK, TR_SLOT_ADJUSTED, TR_HELPER_SLOTS };

/* The text around the last clock, which the next row most likely repeats. */
typedef struct {
    bool is_known;
    bool has_no_clock;
    bool is_local;
    size_t date_length; /* with the separator, where the clock is in the same cell */
    size_t zone_length;
    tr_key date;
    tr_key zone;
    int64_t midnight_ns;
} tr_day_memo;

struct tr_parser {
    const tr_reading *reading;
    const tr_layout *wanted;
    tr_role roles[TR_MAX_FIELDS]; /* of the wanted fields; raw_close has TR_PRICE */
    int close_field;
    tr_splitter splitter;
    tr_symbol_cache symbols;

    /* For the format in hand. */
    const tr_format *format;
    tr_dialect dialect; /* borrows its keys */
    int *columns;       /* for each series, that of each field and then of each helper slot */
    size_t column_capacity;
    uint32_t *series_symbols;
    size_t series_capacity;
    bool is_plain; /* one row a record, and each field just its cell's number */
    tr_day_memo day;
    tr_value last_quote[2];
};

/* The outcome of a record that failed. */
typedef struct {
    tr_error why;
    bool is_fatal; /* it is not the record's fault */
} tr_fault;

bool tr_parser_bind(tr_parser *parser, const tr_format *format, tr_error *err);

bool tr_row_check_cells(const tr_format *format, const tr_cell *cells, size_t count,
                        tr_fault *fault);
bool tr_row_time(tr_parser *parser, const tr_cell *cells, int64_t *time_ns, tr_fault *fault);
bool tr_row_symbol(tr_parser *parser, const tr_cell *cells, uint32_t *symbol, tr_fault *fault);
bool tr_row_number(const tr_parser *parser, const tr_cell *cells, int column, tr_value *out,
                   tr_fault *fault);

/* Adds a row for each series that has a price. The rows must have room. */
bool tr_row_add(tr_parser *parser, const tr_cell *cells, int64_t time_ns, tr_parsed *out,
                tr_fault *fault);

/* Takes ordinary lines from out->length on, and stops before any other. Fails only fatally. */
bool tr_take_batches(tr_parser *parser, tr_cell text, bool has_quotes, tr_parsed *out,
                     tr_fault *fault);

/* Whether cells that failed are a header again, or else could be a footer. */
bool tr_row_is_header(const tr_format *format, const tr_cell *cells, size_t count);
bool tr_row_is_prose(const tr_format *format, const tr_cell *cells, size_t count);

#endif
