/* The batches of an Arrow stream as a typed table. */
#ifndef TR_ARROW_TABLE_H
#define TR_ARROW_TABLE_H

#include "feeds/arrow/abi.h"
#include "feeds/tick/cells.h"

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
    tr_arrow_type type;
    tr_arrow_type index; /* into a dictionary, or TR_ARROW_NULL */
    int scale;           /* of a decimal; for doubles, the one to try first */
    bool has_zone;
    bool dates_only; /* times that are dates, or have no zone and all fall at midnight */
} tr_arrow_column;

typedef struct {
    tr_typed_table table;
    tr_arrow_schema schema;
    tr_arrow_column *columns;
    tr_arrow_array *batches;
    size_t batch_count;
    size_t batch_capacity;

    /* The current row. */
    size_t batch;
    uint64_t batch_row; /* the table's number for that batch's first */
    int64_t row;        /* within it */

    /* A number for each entry of the last dictionary that was asked for. */
    const tr_arrow_array *dictionary;
    uint32_t *entries; /* and then one for null */
} tr_arrow_table;

extern const tr_typed_kind tr_arrow_table_kind;

/* Whether a column of times has no time of day. */
bool tr_arrow_is_all_midnight(const tr_arrow_table *table, size_t column);

#endif
