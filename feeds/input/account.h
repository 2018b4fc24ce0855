/* Accounts for every row that gives no tick: it is passed over and counted, or it is an error. */
#ifndef TR_ACCOUNT_H
#define TR_ACCOUNT_H

#include "feeds/file/detect/detect.h"
#include "feeds/input/counted.h"
#include "feeds/input/input.h"

/* Whether cells that gave no tick are the header again, or else could be a footer. */
bool tr_row_is_header(const tr_detected *detected, const tr_cell *cells, size_t count);
bool tr_row_is_prose(const tr_detected *detected, const tr_cell *cells, size_t count);

/* Start zeroed, with the first two set, and free `held`. */
typedef struct {
    const tr_reading *reading;
    const tr_input_reader *reader;
    const char *name;          /* of the table in hand */
    struct tr_held_line *held; /* prose, until it proves to be a footer or not */
    size_t held_count;
    size_t held_capacity;

    uint64_t bytes; /* of the files, so far */
    uint64_t comments;
    tr_counted no_price, bad_rows, footers;
    tr_counted repeated_hour; /* rows at a local time that occurs twice */
} tr_account;

/* A malformed row. Prose is a footer unless data follows, so it waits for one of the next two. */
bool tr_account_add(tr_account *account, uint64_t line, const char *cause, tr_cell text,
                    bool is_prose, tr_error *err);
bool tr_account_data_follows(tr_account *account, tr_error *err);
bool tr_account_end_table(tr_account *account, bool had_data, tr_error *err);

void tr_account_ticks(tr_account *account, const tr_tick_counts *counts);

#endif
