/* Works out how a file or a typed table is read: its text, then its columns, then its values. */
#ifndef TR_DETECT_H
#define TR_DETECT_H

#include "feeds/file/detect/daily.h"
#include "feeds/file/parse/splitter.h"
#include "feeds/input/options.h"

/* What a file's rows have shown. Settling it may take the other files' evidence too. */
typedef struct {
    /* Cells by kind: of prices, of volumes, and of other columns. */
    size_t kinds[3][TR_CELL_KINDS];
    size_t dates;                /* that do not show their order */
    size_t fits[TR_ORDER_COUNT]; /* how many of them exist in each order */
    size_t part_changes[3];      /* how often each part differs from the row before */
    bool orders_differ;          /* some date is two days, depending on the order */
    tr_date_time last;
    char unsure_number[32];
    char unsure_date[32];
    uint64_t number_line;
    uint64_t date_line;
    tr_midnights midnights;
} tr_evidence;

/* A table and how to read it. Start zeroed, with `file` set, and `typed` if it is no text. */
typedef struct {
    const tr_file *file;
    tr_format format;
    tr_typed_table *typed; /* owned; NULL for text */
    tr_coding coding;
    tr_dialect dialect;
    uint64_t data_offset; /* in the text, or in rows of a typed table */
    uint64_t data_line;
    size_t title_lines; /* passed over before the data, the header aside */
    uint64_t estimated_bytes;
    uint64_t estimated_rows;
    size_t fewest_cells;
    size_t most_cells;  /* further cells must be empty */
    bool may_be_daily;  /* it has bars with times of day, and nothing says what those mean */
    bool may_show_more; /* a column that is named as a detail is empty so far */
    tr_evidence evidence;
    tr_bytes warning; /* what was assumed and should be checked */
    bool unrelated;   /* after a failure: the file does not seem to hold prices at all */
} tr_detected;

/* Decides all that the file alone can. Free the result also after a failure. */
bool tr_detect(tr_detected *detected, const tr_reading *reading, tr_error *err);
void tr_detected_free(tr_detected *detected);

/* Files with the same columns are taken to come from one program. */
bool tr_detected_alike(const tr_detected *a, const tr_detected *b);

/* "trades" or "quotes" where the values alone chose between those layouts, or else NULL. */
const char *tr_guessed_ticks(const tr_detected *detected);

/* What the evidence proves, or else unknown. */
tr_date_order tr_proven_order(const tr_detected *detected);
tr_mark tr_proven_mark(const tr_detected *detected);

/* Decides the rest, taking the given order and mark where the file proves none. */
bool tr_detected_settle(tr_detected *detected, tr_date_order order, tr_mark mark, tr_error *err);

/* Adds lines of "  label: text" for people. */
void tr_detected_explain(const tr_detected *detected, tr_bytes *out);

/* How many of a row's cells count: the empty ones past the most that it may have do not. */
static inline size_t tr_cells_in_use(const tr_detected *detected, const tr_cell *cells,
                                     size_t count)
{
    while (count > detected->most_cells && tr_trim(cells[count - 1]).length == 0)
        count--;
    return count;
}

#endif
