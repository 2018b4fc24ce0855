/* Reads the cells of times by a format's rule. */
#ifndef TR_TIME_READER_H
#define TR_TIME_READER_H

#include "feeds/tick/cells.h"
#include "feeds/tick/fast_path.h"
#include "feeds/tick/format.h"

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

/* Start zeroed, with the first three set. */
typedef struct {
    const tr_format *format;
    const tr_calendar *calendar;
    bool is_utc; /* local times need no converting */
    tr_day_memo day;
} tr_time_reader;

/* Reads `count` rows, and gives how many came before the first that failed. */
size_t tr_read_times(tr_time_reader *reader, tr_cell_column dates, tr_cell_column clocks,
                     size_t count, int64_t *out, tr_error *why);

/* Turns a table's typed timestamps into instants. */
void tr_place_timestamps(const tr_time_reader *reader, bool has_zone, size_t count, int64_t *times);

/* The general path, for one row. It also says how the time was written. */
bool tr_read_time(const tr_format *format, const tr_calendar *calendar, tr_cell date, tr_cell clock,
                  int64_t *time_ns, tr_date_time *when, tr_error *err);

#endif
