#ifndef TR_BACKTEST_START_H
#define TR_BACKTEST_START_H

#include "engine/portfolio/market.h"
#include "engine/portfolio/strategy.h"

/* The first time at which every set of the grid has a defined position for some symbol. */
bool tr_start_find(const tr_market *market, tr_strategy *strategy, tr_progress progress,
                   size_t *time, tr_error *err);

#endif
