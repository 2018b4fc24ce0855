/* The walk forward: each fold picks the set with the best Sharpe ratio over its training bars, and
 * holds that set's portfolio over the test bars that follow. Writing goes inside a transaction. */
#ifndef TR_WALK_H
#define TR_WALK_H

#include "engine/portfolio/study.h"
#include "engine/store/research/record.h"

#define TR_MAX_FOLDS 10000

/* The training windows: none unless the plan walks forward. */
bool tr_walk_windows(const tr_backtest_plan *plan, const tr_timetable *timetable,
                     tr_windows *windows, tr_error *err);

/* Adds the folds, with no set picked. */
bool tr_walk_create(const tr_study *study, const tr_timetable *timetable, tr_windows windows,
                    tr_error *err);

/* Takes a fold, a set_id and its training Sharpe ratio, and picks that set if it is better than the
 * fold's. The caller finalizes the result. */
sqlite3_stmt *tr_walk_prepare_offer(tr_run *run, tr_error *err);
bool tr_walk_offer(tr_run *run, tr_windows windows, double periods_per_year,
                   const tr_sweep_results *results, tr_error *err);

/* Stores what each fold's pick did over its test. */
bool tr_walk_trace(const tr_study *study, tr_sweep *sweep, tr_trace *trace, tr_error *err);

/* Joins those into one portfolio, which pays for each change of set. */
bool tr_walk_join(tr_run *run, double cost_rate, tr_error *err);

#endif
