/* How one file is read: its text, then its columns, then its values. */
#ifndef TR_FORMAT_H
#define TR_FORMAT_H

#include "engine/base/batch.h"
#include "feeds/file/parse/splitter.h"
#include "feeds/input/options.h"
#include "feeds/tick/names.h"
#include "feeds/tick/numbers.h"
#include "feeds/tick/vendors.h"

#define TR_ABSENT_COLUMN (-1)

typedef struct {
    char *header;
    tr_role role;
    size_t series;                     /* whose values it holds */
    char field[TR_MAX_NAME_BYTES + 1]; /* empty unless it is offered as a field */
} tr_column;

typedef enum {
    TR_TIME_TEXT,    /* a date, with or without a clock */
    TR_TIME_COMPACT, /* the same in digits alone */
    TR_TIME_EPOCH,
    TR_TIME_SERIAL, /* a spreadsheet's count of days */
    TR_TIME_NAME,   /* the date in the file's name */
    TR_TIME_ROW,    /* the row's number */
} tr_time_form;

typedef struct {
    tr_time_form form;
    int column;         /* or TR_ABSENT_COLUMN */
    int clock_column;   /* the time of day, where it has its own column */
    size_t clock_width; /* of a clock in digits alone, or 0 */
    int unit;           /* of epoch times, or of a clock that counts from midnight */
    tr_date_order order;
    int64_t name_day;
    bool has_offset; /* the header gives one, as "Gmt time" and "Time (UTC+8)" do */
    int64_t offset_ns;
    bool is_local;       /* the times have a clock, and the file gives no zone */
    bool trusts_rounded; /* exponents come with enough digits */
} tr_time_rule;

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
} tr_evidence;

typedef enum { TR_LONG, TR_WIDE, TR_GRID } tr_shape;

/* Start zeroed. */
typedef struct {
    tr_coding coding;
    tr_dialect dialect;
    uint64_t data_offset; /* in the text */
    uint64_t data_line;
    size_t title_lines; /* passed over before the data, the header aside */
    uint64_t estimated_bytes;
    uint64_t estimated_rows;

    tr_shape shape;
    const tr_vendor *vendor; /* or NULL */
    bool has_header;
    tr_column *columns;
    size_t column_count;
    size_t fewest_cells;
    size_t most_cells;       /* further cells must be empty */
    int role[TR_ROLE_COUNT]; /* the first column of each role, or TR_ABSENT_COLUMN */
    char **series;           /* the symbols that no column gives; a row has values for each */
    size_t series_count;

    tr_time_rule time;
    tr_evidence evidence;
    tr_mark decimal;
    int scale;
    bool ticks;
    bool dates_only;

    char *guess;    /* what was assumed and should be checked, or NULL */
    bool unrelated; /* after a failure: the file does not seem to hold prices at all */
} tr_format;

/* Decides all that the file alone can. Free the format also after a failure. */
bool tr_format_detect(tr_format *format, const tr_file *file, const tr_reading *reading,
                      tr_error *err);
void tr_format_free(tr_format *format);

/* Files with the same columns are taken to come from one program. */
bool tr_formats_alike(const tr_format *a, const tr_format *b);

/* "trades" or "quotes" where the values alone chose between those layouts, or else NULL. */
const char *tr_format_guessed_ticks(const tr_format *format);

/* What the evidence proves, or else unknown. */
tr_date_order tr_proven_order(const tr_format *format);
tr_mark tr_proven_mark(const tr_format *format);

/* Decides the rest, taking the given order and mark where the file proves none. */
bool tr_format_settle(tr_format *format, const tr_file *file, tr_date_order order, tr_mark mark,
                      tr_error *err);

/* Adds lines of "  label: text" for people. */
void tr_format_explain(const tr_format *format, tr_bytes *out);

/* Reads a row's time, and says how its clock was written. Not for TR_TIME_ROW. */
bool tr_format_time(const tr_format *format, const tr_calendar *calendar, const tr_cell *cells,
                    int64_t *time_ns, tr_date_time *when, tr_error *err);

#endif
