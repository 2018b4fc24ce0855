/* Marks: fields in which the tick rule tells the bars what a row is. They travel like any other
 * field, through sorts, journals and replays, but no formula sees them. */
#ifndef TR_MARKS_H
#define TR_MARKS_H

#include "engine/base/value.h"

/* Undefined for a trade. Input that cannot mix trades with quotes lacks it. */
#define TR_QUOTE_MARK ":quote"
/* Its close, a mid, is a price until the symbol trades. */
#define TR_QUOTE_MID (TR_DECIMAL_TAG | 1)
/* Its close is never a price. */
#define TR_QUOTE_ONLY (TR_DECIMAL_TAG | 2)
#define TR_QUOTE_BID (TR_DECIMAL_TAG | 3) /* its close is a new bid, and the ask is unchanged */
#define TR_QUOTE_ASK (TR_DECIMAL_TAG | 4)

/* A trade's id, or a hash of it. */
#define TR_TRADE_ID_MARK ":trade_id"

/* The symbol's volume so far in the day. */
#define TR_DAY_VOLUME_MARK ":day_volume"

static inline bool tr_is_mark(const char *field)
{
    return !strcmp(field, TR_QUOTE_MARK) || !strcmp(field, TR_TRADE_ID_MARK) ||
           !strcmp(field, TR_DAY_VOLUME_MARK);
}

#endif
