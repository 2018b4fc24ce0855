/* The tick rule: what the numbers of a row mean together. It is applied a column at a time. */
#ifndef TR_RULE_H
#define TR_RULE_H

#include "feeds/tick/format.h"

/* A column for each role, or NULL. There is always a close, and an ask beside any bid. The column
 * of TR_PRICE is raw_close: the close before any adjusting. */
typedef struct {
    size_t count;
    tr_value *of[TR_ADJUSTED + 1];
    uint64_t no_trade; /* a bit for each row whose action is not T, for a trade */
} tr_tick_values;

typedef struct {
    tr_value bid, ask;
} tr_quote;

/* Gives each row its close, or leaves that undefined. `before` is the last earlier row's quote. */
void tr_choose_prices(const tr_tick_values *values, const tr_format *format, tr_quote before);

/* Then keeps the close as traded, and scales prices by the adjusted close if `adjusts`. */
void tr_adjust_prices(const tr_tick_values *values, bool adjusts);

#endif
