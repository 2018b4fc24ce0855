/* The batches of an Arrow stream, and their cells as numbers, times and text. */
#ifndef TR_ARROW_TABLE_H
#define TR_ARROW_TABLE_H

#include "engine/base/value.h"
#include "feeds/arrow/abi.h"
#include "feeds/file/io/spool.h"
#include "feeds/tick/words.h"

typedef enum {
    TR_ARROW_NULL,
    TR_ARROW_BOOL,
    TR_ARROW_SIGNED,
    TR_ARROW_UNSIGNED,
    TR_ARROW_FLOAT,
    TR_ARROW_DOUBLE,
    TR_ARROW_DECIMAL, /* the last kind of number */
    TR_ARROW_TIME,
    TR_ARROW_CLOCK,
    TR_ARROW_TEXT,
    TR_ARROW_TEXT_VIEW,
    TR_ARROW_OTHER,
} tr_arrow_kind;

typedef struct {
    tr_arrow_kind kind;
    int bytes;       /* of a value, or of a text's offset */
    int64_t unit_ns; /* of a time or a clock */
} tr_arrow_type;

typedef struct {
    const char *name;
    tr_arrow_type type;
    tr_arrow_type index; /* into a dictionary, or TR_ARROW_NULL */
    int scale;           /* of a decimal; for doubles, the one to try first */
    bool has_zone;
    bool dates_only; /* times that are dates, or have no zone and all fall at midnight */
} tr_arrow_column;

/* Start zeroed. */
typedef struct {
    tr_arrow_schema schema;
    tr_arrow_column *columns;
    size_t column_count;
    tr_arrow_array *batches;
    size_t batch_count;
    size_t batch_capacity;
    uint64_t row_count;
} tr_arrow_table;

/* Reads the borrowed stream to its end, copying no data. Free the table also after a failure. */
bool tr_arrow_table_read(tr_arrow_table *table, tr_arrow_stream *stream, tr_error *err);
void tr_arrow_table_free(tr_arrow_table *table);

/* Where a value lies. `array` is NULL for a null. */
typedef struct {
    const tr_arrow_array *array;
    int64_t at;
} tr_arrow_cell;

/* The low 64 bits, of a cell that is not null. */
static inline int64_t tr_arrow_integer(tr_arrow_type type, tr_arrow_cell cell)
{
    const char *at = (const char *)cell.array->buffers[1] + cell.at * type.bytes;
    uint64_t bits = 0;
    if (type.bytes >= 8) {
        memcpy(&bits, at, 8);
        return (int64_t)bits;
    }
    for (int i = 0; i < type.bytes; i++)
        bits |= (uint64_t)(unsigned char)at[i] << 8 * i;
    int spare = type.kind == TR_ARROW_UNSIGNED || !type.bytes ? 0 : 64 - 8 * type.bytes;
    return (int64_t)(bits << spare) >> spare;
}

static inline bool tr_arrow_bit(const void *bits, int64_t at)
{
    return ((const unsigned char *)bits)[at >> 3] >> (at & 7) & 1;
}

static inline tr_arrow_cell tr_arrow_cell_of(const tr_arrow_array *array, int64_t row)
{
    int64_t at = array->offset + row;
    bool is_null = array->null_count && array->buffers[0] && !tr_arrow_bit(array->buffers[0], at);
    return (tr_arrow_cell){is_null ? NULL : array, at};
}

static inline tr_arrow_cell tr_arrow_find(const tr_arrow_table *table, const tr_arrow_array *batch,
                                          size_t column, int64_t row)
{
    const tr_arrow_column *about = &table->columns[column];
    const tr_arrow_array *array = batch->children[column];
    if (about->type.kind == TR_ARROW_NULL) return (tr_arrow_cell){0};
    if (about->type.kind == TR_ARROW_OTHER) return (tr_arrow_cell){array, 0};
    tr_arrow_cell cell = tr_arrow_cell_of(array, batch->offset + row);
    if (!cell.array || about->index.kind == TR_ARROW_NULL) return cell;
    return tr_arrow_cell_of(array->dictionary, tr_arrow_integer(about->index, cell));
}

/* Of a kind of number. A float counts as the shortest decimal that gives it. */
tr_value tr_arrow_number(tr_arrow_column *column, tr_arrow_cell cell);

/* Nanoseconds of a time or a clock. False for a null, and beyond the years that int64 holds. */
bool tr_arrow_time(const tr_arrow_column *column, tr_arrow_cell cell, int64_t *time_ns);

#define TR_ARROW_TEXT_BYTES 64

/* Any cell as a CSV file would have it, borrowed from the table or from `room`. */
tr_cell tr_arrow_text(tr_arrow_column *column, tr_arrow_cell cell, char room[TR_ARROW_TEXT_BYTES]);

/* Writes the header and at most so many rows as CSV, and gives the header's length. */
bool tr_arrow_write_csv(tr_arrow_table *table, uint64_t most_rows, tr_scratch *out,
                        size_t *header_bytes, tr_error *err);

#endif
