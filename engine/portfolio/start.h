#ifndef TR_BACKTEST_START_H
#define TR_BACKTEST_START_H

#include "engine/portfolio/study.h"

/* The first time at which every set of the grid has a defined position for some symbol. */
bool tr_start_find(const tr_study *study, size_t *time, tr_error *err);

#endif
