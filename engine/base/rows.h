/* What flows through the engine: ticks and bars as rows going in, results as columns coming out. */
#ifndef TR_ROWS_H
#define TR_ROWS_H

#include "engine/base/bytes.h"
#include "engine/base/value.h"

#define TR_MAX_FIELDS 256
#define TR_MAX_NAME_BYTES 63

/* The numeric fields of some rows. Known fields have their canonical names (open, high, low,
 * close, volume, vwap, bid, ask) and the others their header's. There is always a `close`. */
typedef struct {
    size_t field_count;
    char names[TR_MAX_FIELDS][TR_MAX_NAME_BYTES + 1];
    bool ticks;      /* raw ticks, not bars */
    bool dates_only; /* times are dates: date-only input, or bars of a day or more */
} tr_layout;

/* For messages. */
static inline const char *tr_layout_kind(const tr_layout *layout)
{
    return layout->ticks ? "ticks" : layout->dates_only ? "bars by date" : "bars with times of day";
}

/* The field's index, or -1. */
int tr_layout_find(const tr_layout *layout, const char *name);
/* Adds the field unless it is there. */
bool tr_layout_add(tr_layout *layout, const char *name, tr_error *err);
void tr_layout_save(const tr_layout *layout, tr_bytes *out);
bool tr_layout_restore(tr_layout *layout, tr_cursor *in, tr_error *err);

/* Start zeroed, with field_count set. Every row's close is defined. */
typedef struct {
    size_t count;
    size_t capacity;
    size_t field_count;
    int64_t *time_ns;
    uint32_t *symbol;
    tr_value *values; /* row after row, field_count each */
} tr_rows;

/* Makes room for `count` rows in all, keeping those it holds. */
bool tr_rows_reserve(tr_rows *rows, size_t count, tr_error *err);
bool tr_rows_append(tr_rows *rows, const tr_rows *more, tr_error *err);
/* Replaces `to` with the rows of `from`, matching fields by name; missing ones are undefined. */
bool tr_rows_project(tr_rows *to, const tr_layout *to_layout, const tr_rows *from,
                     const tr_layout *from_layout, tr_error *err);
void tr_rows_free(tr_rows *rows);

/* A borrowed view of [begin, end). */
static inline tr_rows tr_rows_slice(const tr_rows *rows, size_t begin, size_t end)
{
    return (tr_rows){.count = end - begin,
                     .field_count = rows->field_count,
                     .time_ns = rows->time_ns + begin,
                     .symbol = rows->symbol + begin,
                     .values = rows->values + begin * rows->field_count};
}

/* Borrowed rows in time order. Bars of one time arrive together, in the order of their symbols'
 * bytes; raw ticks keep their input order. Each value is finite, or NaN where undefined. */
typedef struct {
    size_t count;
    size_t column_count;
    const int64_t *time_ns;
    const uint32_t *symbol;
    const double *const *columns;
} tr_results;

/* Take rows or results, which are valid during the call only. */
typedef bool tr_rows_fn(void *context, const tr_rows *rows, tr_error *err);
typedef bool tr_results_fn(void *context, const tr_results *results, tr_error *err);

#endif
