/* Numbers as people write them: 1.204,50 €, $1,204.50, (3.5), 1.3M, 1'000, 12%. */
#ifndef TR_NUMBERS_H
#define TR_NUMBERS_H

#include "engine/base/value.h"
#include "feeds/tick/words.h"

typedef enum { TR_MARK_UNKNOWN, TR_MARK_POINT, TR_MARK_COMMA } tr_mark;

/* Words for "no value", such as an empty cell, null, NaN and inf, are undefined. */
bool tr_parse_number(tr_cell cell, bool decimal_comma, tr_value *out);

/* JSON's true and false, as 1 and 0. */
bool tr_parse_boolean(tr_cell cell, tr_value *out);

/* A split's ratio of new shares to old: 4, 0.1, 3:2, 1/10 or 4-for-1. It must be above 0. */
bool tr_parse_ratio(tr_cell cell, bool decimal_comma, tr_value *out);

/* What a cell is, and for a number, what it tells of the decimal mark. */
typedef enum {
    TR_EMPTY,
    TR_WORDS,
    TR_DATE_TIME,    /* a date or a clock that is no number */
    TR_WHOLE,        /* 1204 */
    TR_POINT,        /* 1204.5 or 1,204,500 */
    TR_COMMA,        /* 1204,5 or 1.204.500 */
    TR_POINT_UNSURE, /* 1.204 */
    TR_COMMA_UNSURE, /* 1,204 */
    TR_CELL_KINDS
} tr_cell_kind;

/* The cell must be trimmed. */
tr_cell_kind tr_kind_of(tr_cell cell);

static inline bool tr_is_number(tr_cell_kind kind)
{
    return kind >= TR_WHOLE;
}

static inline bool tr_is_value(tr_cell_kind kind)
{
    return kind >= TR_DATE_TIME;
}

#endif
