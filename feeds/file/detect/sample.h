/* The first rows of a file as cells, with the header and the data found among them. */
#ifndef TR_SAMPLE_H
#define TR_SAMPLE_H

#include "feeds/file/io/head.h"
#include "feeds/file/parse/splitter.h"
#include "feeds/tick/cells.h"

#define TR_SAMPLE_ROWS 100

typedef struct {
    tr_cell text; /* trimmed */
    tr_cell_kind kind;
    bool is_bare; /* it had no quotes, or its type is a number */
} tr_sample_cell;

/* A cell whose type is a number has a decimal point for sure. */
tr_sample_cell tr_sample_cell_of(tr_cell text, bool is_number);

typedef struct {
    size_t first; /* of its cells */
    size_t count;
    size_t filled; /* its cells, less those at its end with no text */
    size_t values; /* cells that are numbers or times */
    size_t offset; /* in the text, or in rows of a typed table */
    size_t end;
    uint64_t line;
    uint64_t next_line;
    bool is_comment;
    const char *fault; /* why it has no cells, or NULL */
} tr_sample_row;

/* Start zeroed. Blank rows are left out. */
typedef struct {
    tr_splitter splitter;
    tr_sample_cell *cells;
    size_t cell_count;
    size_t cell_capacity;
    tr_sample_row *rows;
    size_t row_count;
    size_t row_capacity;
    bool whole; /* it holds every row of the file */

    /* Set by tr_sample_locate. */
    const tr_sample_row *header;  /* or NULL */
    const tr_sample_row *tickers; /* a header row that gives each column's symbol, or NULL */
    size_t index_column;          /* beside a row of tickers: the column that has none */
    const tr_sample_row *data;
    size_t data_count;
    size_t width;  /* the usual count of cells in the data */
    size_t filled; /* the usual count of filled cells */
} tr_sample;

/* Finds the dialect and cuts the rows. Borrows the head. */
bool tr_sample_take(tr_sample *sample, const tr_head *head, tr_dialect *dialect, tr_error *err);
void tr_sample_free(tr_sample *sample);

/* A typed table's header is the names of its columns, so it needs no locating. */
bool tr_sample_typed(tr_sample *sample, tr_typed_table *table, tr_error *err);

/* tr_sample_locate for a joined table. A file of groups has its header in the first row that names
 * the column `label`. */
bool tr_sample_table(tr_sample *sample, const tr_head *head, tr_dialect *dialect, const char *label,
                     tr_error *err);

/* Takes every row under the header, which may be NULL, for data, even those with no number. */
void tr_sample_start_table(tr_sample *sample, const tr_sample_row *header);

/* Cuts a row of the head, or all of them, again in another dialect. */
bool tr_sample_recut(tr_sample *sample, const tr_head *head, tr_dialect *dialect, size_t row,
                     tr_error *err);

/* Finds the header, if any, and where the data starts. */
bool tr_sample_locate(tr_sample *sample, const tr_head *head, tr_dialect *dialect, tr_error *err);

/* Finds where the data starts under a known header. */
void tr_sample_set_header(tr_sample *sample, size_t header);

/* A cell beyond the row's end is empty. */
static inline tr_sample_cell tr_sample_at(const tr_sample *sample, const tr_sample_row *row,
                                          size_t column)
{
    return column < row->count ? sample->cells[row->first + column]
                               : (tr_sample_cell){{"", 0}, .kind = TR_EMPTY};
}

static inline tr_sample_cell tr_data_at(const tr_sample *sample, size_t data_row, size_t column)
{
    return tr_sample_at(sample, &sample->data[data_row], column);
}

/* Whether it is a date, or a number that is likely to be one: 20240307, or an epoch time. */
bool tr_looks_like_time(tr_sample_cell cell);

/* What the data holds in one column. */
typedef struct {
    size_t filled;
    size_t numbers;
    size_t words;
} tr_tally;

tr_tally tr_sample_tally(const tr_sample *sample, size_t column);

/* A cell's number by either decimal mark, or NaN: near enough to judge a layout by. */
double tr_sample_number(const tr_sample *sample, size_t data_row, size_t column);

#endif
