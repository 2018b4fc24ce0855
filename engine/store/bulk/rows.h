/* Rows on their way into a large table, as an array for each column. */
#ifndef TR_BULK_ROWS_H
#define TR_BULK_ROWS_H

#include "engine/base/calendar.h"

/* All kinds of integer are stored as INTEGER. A time is stored as its text. NaN is NULL, and so is
 * an optional integer of INT64_MIN. Texts are an array of pointers. */
typedef enum {
    TR_BULK_REAL,
    TR_BULK_INT64,
    TR_BULK_OPTIONAL_INT64,
    TR_BULK_UINT32,
    TR_BULK_TIME,
    TR_BULK_TEXT
} tr_bulk_type;

/* A table's first column is its INTEGER PRIMARY KEY, or else it is WITHOUT ROWID, its key is its
 * first columns, and it has no other index. A row there replaces one with its key. */
typedef enum { TR_BY_ID, TR_BY_COLUMNS } tr_bulk_key;

typedef struct {
    tr_bulk_type type;
    const void *values;
} tr_bulk_column;

typedef struct {
    int64_t id;
    uint32_t row; /* of the columns */
} tr_keyed_row;

/* The columns are all but the id. */
typedef struct {
    size_t count;
    const tr_keyed_row *keys; /* by rising id; NULL in a table with no ids */
    size_t column_count;
    const tr_bulk_column *columns;
    const tr_calendar *calendar; /* for times */
    bool dates_only;
} tr_bulk_rows;

static inline int64_t tr_bulk_integer(tr_bulk_column column, uint32_t row)
{
    return column.type == TR_BULK_UINT32 ? ((const uint32_t *)column.values)[row]
                                         : ((const int64_t *)column.values)[row];
}

static inline bool tr_bulk_lacks(tr_bulk_column column, uint32_t row)
{
    return column.type == TR_BULK_OPTIONAL_INT64 && tr_bulk_integer(column, row) == INT64_MIN;
}

static inline const char *tr_bulk_text(tr_bulk_column column, uint32_t row)
{
    return ((const char *const *)column.values)[row];
}

#endif
