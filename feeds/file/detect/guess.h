/* The steps that decide a file's format, and what they share. */
#ifndef TR_GUESS_H
#define TR_GUESS_H

#include "feeds/file/detect/detect.h"
#include "feeds/file/detect/sample.h"

typedef struct {
    const tr_reading *reading;
    tr_detected *detected;
    tr_format *format; /* is part of that */
    tr_sample sample;
    size_t header_count;        /* columns that the header names */
    tr_ranks *ranks;            /* of each column's name */
    bool chosen[TR_ROLE_COUNT]; /* by --columns, perhaps as no column */
    bool chosen_detail[TR_DETAIL_COUNT];
    /* The date in the file's name, and its place there. */
    bool has_name_day;
    tr_cell name_date;
} tr_guess;

/* In the order of calling. */
void tr_guess_name_day(tr_guess *guess);
bool tr_guess_headers(tr_guess *guess, tr_error *err);
bool tr_guess_chosen_columns(tr_guess *guess, tr_error *err);
bool tr_guess_time(tr_guess *guess, tr_error *err);
bool tr_guess_roles(tr_guess *guess, tr_error *err);
bool tr_guess_hints(tr_guess *guess, tr_error *err);
void tr_guess_stamp(tr_guess *guess);
bool tr_guess_file_symbol(tr_guess *guess, tr_error *err);
bool tr_guess_evidence(tr_guess *guess, tr_error *err);
bool tr_guess_scale(tr_guess *guess, tr_error *err);

/* Part of tr_guess_time. `has_offsets` says that the cells give their own zones. */
bool tr_guess_zone(tr_guess *guess, bool has_offsets, tr_error *err);

/* Knows a vendor by the header. */
void tr_guess_vendor(tr_guess *guess);

/* Names such as AAPL.Close, or a row of tickers, give each column its own symbol. */
bool tr_has_tickers_in_names(const tr_guess *guess);
bool tr_guess_tickers(tr_guess *guess, tr_error *err);

/* Finds the columns of details, once the others have their roles. */
void tr_guess_details(tr_guess *guess);

/* A column by its header, or else by its position from 1. */
bool tr_find_column(const tr_format *format, tr_cell name, int *found, tr_error *err);

/* For a joined table, this is all that follows tr_guess_headers. */
bool tr_guess_table(tr_guess *guess, tr_error *err);

/* Names the columns of a file with no header after the first layout that they fit. */
bool tr_guess_vendor_columns(tr_guess *guess, tr_error *err);

/* Whether, in most rows, columns[1] and [2] are the high and low of columns[0] and [3]. */
bool tr_looks_like_bars(const tr_sample *sample, const size_t columns[4]);

/* Names the columns that are offered as fields, once they have their roles. */
void tr_guess_fields(tr_guess *guess);
/* The same for the columns of text that are left, once the evidence is weighed. */
void tr_guess_text_fields(tr_guess *guess);
void tr_guess_name_field(tr_format *format, size_t column, const char *prefix);

bool tr_guess_is_numeric(const tr_guess *guess, size_t column);

/* What only a column's values can show. Saved states depend on the order. */
typedef enum {
    TR_SHOWS_TEXT,
    TR_SHOWS_TICKERS,
    TR_SHOWS_VOLUME,
    TR_SHOWS_SALES,
    TR_SHOWS_DETAIL, /* plus the detail */
} tr_sign;

/* Whether the sample shows it, which is then remembered, or an earlier piece of the stream did. */
bool tr_guess_has_shown(const tr_guess *guess, size_t column, tr_sign sign, bool shows_now);

/* The free column with the smallest rank of 0 or more. Sets *rival to another that is as good. */
typedef int tr_rank_fn(const tr_guess *guess, size_t column, tr_role role);
int tr_guess_best(const tr_guess *guess, tr_role role, tr_rank_fn *rank_of, int *rival);

/* Replaces a column's header. */
bool tr_guess_name(tr_guess *guess, size_t column, tr_cell name, tr_error *err);
bool tr_guess_add_series(tr_guess *guess, tr_cell symbol, size_t *series, tr_error *err);
void tr_guess_assign(tr_guess *guess, int column, tr_role role);

/* Records an assumption that the user should check. */
bool tr_guess_warn(tr_detected *detected, tr_error *err, const char *message, ...) TR_PRINTF(3);

/* The columns' names, for a message. */
tr_excerpt tr_list_columns(const tr_format *format);

#endif
