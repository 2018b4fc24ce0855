/* What flows through the engine: batches of ticks or bars going in, and results coming out. Both
 * have an array for each field. */
#ifndef TR_BATCH_H
#define TR_BATCH_H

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
bool tr_layout_has_same_fields(const tr_layout *a, const tr_layout *b);
void tr_layout_save(const tr_layout *layout, tr_bytes *out);
bool tr_layout_restore(tr_layout *layout, tr_cursor *in, tr_error *err);

/* Start zeroed, with field_count set; free it before changing that. Every row's close is defined.
 * A view borrows another's arrays until that one grows, and is never reserved or freed. */
typedef struct {
    size_t count;
    size_t capacity;
    size_t field_count;
    int64_t *time_ns;
    uint32_t *symbol;
    tr_value **arrays; /* read them through tr_batch_field */
    size_t first;      /* where a slice begins in `arrays` */
} tr_batch;

/* Of one row, over all of a batch's arrays. */
static inline size_t tr_tick_bytes(size_t field_count)
{
    return sizeof(int64_t) + sizeof(uint32_t) + field_count * sizeof(tr_value);
}

/* A field's value in each row. */
static inline tr_value *tr_batch_field(const tr_batch *batch, size_t field)
{
    return batch->arrays ? batch->arrays[field] + batch->first : NULL;
}

/* The same for a result of tr_layout_find: NULL for -1. */
static inline tr_value *tr_field_if(const tr_batch *batch, int field)
{
    return field < 0 ? NULL : tr_batch_field(batch, (size_t)field);
}

/* A view of the rows [begin, end). */
static inline tr_batch tr_batch_slice(const tr_batch *batch, size_t begin, size_t end)
{
    return (tr_batch){.count = end - begin,
                      .field_count = batch->field_count,
                      .time_ns = batch->time_ns + begin,
                      .symbol = batch->symbol + begin,
                      .arrays = batch->arrays,
                      .first = batch->first + begin};
}

/* Makes room for `count` rows in all, keeping those it holds. */
bool tr_batch_reserve(tr_batch *batch, size_t count, tr_error *err);
void tr_batch_free(tr_batch *batch);

static inline void tr_gather_words(uint64_t *to, const uint64_t *from, const uint32_t *rows,
                                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[rows[i]];
}

/* Both give `to` the field count of `from`. A gather adds the rows with these numbers. */
bool tr_batch_append(tr_batch *to, const tr_batch *from, tr_error *err);
bool tr_batch_gather(tr_batch *to, const tr_batch *from, const uint32_t *rows, size_t count,
                     tr_error *err);

/* Copies rows into room that is there already, and changes no count. The ranges may overlap. */
void tr_batch_move(const tr_batch *to, size_t to_row, const tr_batch *from, size_t from_row,
                   size_t count);

/* The same for one row, at less cost. */
static inline void tr_batch_copy_row(const tr_batch *to, size_t to_row, const tr_batch *from,
                                     size_t from_row)
{
    to->time_ns[to_row] = from->time_ns[from_row];
    to->symbol[to_row] = from->symbol[from_row];
    for (size_t field = 0; field < from->field_count; field++)
        to->arrays[field][to->first + to_row] = from->arrays[field][from->first + from_row];
}

/* Removes the rows in which a field is undefined. */
void tr_batch_drop_undefined(tr_batch *batch, size_t field);

/* Stored forms have the values row after row: count * field_count of them, at any alignment. */
void tr_batch_write_rows(const tr_batch *batch, void *out);
void tr_batch_read_rows(const tr_batch *batch, const void *in);

/* Both fail the cursor at bits that are no value, and a row also where its `close` is undefined. */
tr_value tr_value_restore(tr_cursor *in);
void tr_batch_restore_row(const tr_batch *batch, size_t row, int close, tr_cursor *in);
void tr_batch_save_row(const tr_batch *batch, size_t row, tr_bytes *out);

/* Shows batches in the fields of another layout, without copying them. Start zeroed. */
typedef struct {
    tr_batch view;
    tr_value *arrays[TR_MAX_FIELDS];
    tr_value *undefined;
    size_t undefined_count;
} tr_projection;

/* Matches fields by name; missing ones are undefined. The view is for reading only, and is valid
 * until the next call. NULL on failure. */
const tr_batch *tr_project(tr_projection *projection, const tr_layout *to_layout,
                           const tr_batch *from, const tr_layout *from_layout, tr_error *err);
void tr_projection_free(tr_projection *projection);

/* Borrowed rows in time order. Bars of one time arrive together, in the order of their symbols'
 * bytes; raw ticks keep their input order. Each value is finite, or NaN where undefined. */
typedef struct {
    size_t count;
    size_t column_count;
    const int64_t *time_ns;
    const uint32_t *symbol;
    const double *const *columns;
} tr_results;

static inline bool tr_is_kept(double keep)
{
    return fabs(keep) > 0;
}

/* The rows from `first` on where column `keep`, unless it is -1, is defined and not 0. */
static inline size_t tr_count_kept(const tr_results *results, int keep, size_t first)
{
    size_t kept = results->count - first;
    for (size_t row = first; keep >= 0 && row < results->count; row++)
        kept -= !tr_is_kept(results->columns[keep][row]);
    return kept;
}

/* Take rows or results, which are valid during the call only. */
typedef bool tr_batch_fn(void *context, const tr_batch *rows, tr_error *err);
typedef bool tr_results_fn(void *context, const tr_results *results, tr_error *err);

#endif
