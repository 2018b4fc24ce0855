/* A backtest's rows in the tables of schema/backtest.sql. All of it goes inside a transaction. Sets
 * count from 1 there. */
#ifndef TR_BACKTEST_RECORD_H
#define TR_BACKTEST_RECORD_H

#include "engine/portfolio/trace.h"
#include "engine/store/research/tables.h"

/* The bars that statistics cover: from the first trades to the end. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    size_t returns; /* one less than the bars */
    double periods_per_year;
} tr_scored_range;

/* Refuses a parameter that has the name of another column. */
bool tr_record_check_names(const tr_parameter_grid *grid, tr_error *err);
bool tr_record_create(tr_run *run, const tr_backtest_plan *plan, tr_error *err);

bool tr_record_sets(tr_run *run, const tr_parameter_grid *grid, const tr_scored_range *span,
                    const tr_sweep_results *results, tr_error *err);

/* `set_id` and `forced_exits` are integers, or NULL. */
bool tr_record_summary(tr_run *run, const char *portfolio, tr_sql_value set_id,
                       tr_sql_value forced_exits, const tr_scored_range *span,
                       const tr_outcome *outcome, tr_error *err);

/* Adds a warning if the best set had to leave holdings with no price. */
bool tr_record_note_exits(tr_run *run, tr_notes *notes, tr_error *err);

bool tr_record_bars(tr_run *run, const tr_market *market, const tr_trace *benchmark, tr_error *err);
bool tr_record_equity(tr_run *run, const tr_market *market, size_t set, const tr_trace *trace,
                      tr_error *err);

/* Both need the trace's weights. An exit is forced when the symbol has no bar, or no price above 0.
 */
bool tr_record_positions(tr_run *run, const tr_market *market, size_t set, const tr_trace *trace,
                         tr_error *err);
uint64_t tr_count_forced_exits(const tr_trace *trace, const tr_market *market);

/* Of the recorded sets, those whose details the plan keeps, best first. The caller frees *sets. */
bool tr_record_find_best(tr_run *run, const tr_backtest_plan *plan, size_t **sets, size_t *count,
                         tr_error *err);

double tr_sharpe(double ratio, double periods_per_year);

#endif
