/* When a backtest trades, on which signals and at which prices: what all its parameter sets share.
 * kernels/portfolio/portfolio.h describes the panels. */
#ifndef TR_TIMETABLE_H
#define TR_TIMETABLE_H

#include "engine/portfolio/market.h"
#include "engine/portfolio/plan.h"

/* Start zeroed. Bar 0 has the first trades. */
typedef struct {
    size_t first_time; /* of bar 0, in the market */
    size_t bar_count;
    size_t stride; /* cells in a symbol's line */
    size_t cells;
    unsigned char *rebalances; /* of each bar */
    uint32_t *rows;            /* a panel: the row whose signal sets the position, or TR_NO_ROW */
    double *change;            /* a panel: the price's relative change since the last rebalance */
} tr_timetable;

/* Signals count from the time `first_signal`. Free the timetable after a failure too. */
bool tr_timetable_make(tr_timetable *timetable, const tr_market *market,
                       const tr_backtest_plan *plan, size_t first_signal, tr_error *err);

/* Takes each signal of the first `time_count` times as it comes, whatever the price. */
bool tr_timetable_make_plain(tr_timetable *timetable, const tr_market *market, size_t time_count,
                             tr_error *err);

void tr_timetable_free(tr_timetable *timetable);

#endif
