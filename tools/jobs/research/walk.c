#include "tools/jobs/research/walk.h"

#include "engine/base/memory.h"

#include <stdlib.h>

/* The bar whose close starts a fold's test. Its pick is a signal, and so waits for the lag. */
static size_t test_start(const tr_backtest_plan *plan, size_t fold)
{
    return fold * plan->test_bars + plan->train_bars + plan->lag;
}

static size_t test_end(const tr_backtest_plan *plan, const tr_timetable *timetable, size_t fold)
{
    return tr_min_size(test_start(plan, fold + 1), timetable->bar_count - 1);
}

bool tr_walk_windows(const tr_backtest_plan *plan, const tr_timetable *timetable,
                     tr_windows *windows, tr_error *err)
{
    *windows = (tr_windows){plan->train_bars, plan->test_bars, 0};
    if (!plan->train_bars) return true;
    size_t returns = timetable->bar_count - 1;
    if (test_start(plan, 0) >= returns)
        return tr_fail(err,
                       "--walk-forward needs more than %zu bars after the first trades, and the"
                       " input has %zu",
                       test_start(plan, 0), returns);
    windows->count = tr_divide_up(returns - test_start(plan, 0), plan->test_bars);
    return windows->count <= TR_MAX_FOLDS ||
           tr_fail(err, "--walk-forward makes %zu folds, and the limit is %d; use longer tests",
                   windows->count, TR_MAX_FOLDS);
}

bool tr_walk_create(const tr_study *study, const tr_timetable *timetable, tr_windows windows,
                    tr_error *err)
{
    const tr_backtest_plan *plan = study->strategy->plan;
    sqlite3_stmt *insert = tr_tables_insert(study->run, "folds", 9, err);
    bool ok = insert != NULL;
    for (size_t fold = 0; ok && fold < windows.count; fold++) {
        size_t bars[] = {fold * windows.step, fold * windows.step + windows.length,
                         test_start(plan, fold), test_end(plan, timetable, fold)};
        tr_sql_value cells[1 + TR_COUNT(bars)] = {TR_INTEGER(fold + 1)};
        for (size_t i = 0; i < TR_COUNT(bars); i++)
            cells[1 + i] =
                TR_INTEGER(tr_market_time(study->market, timetable->first_time + bars[i]));
        ok = tr_tables_put(insert, cells, TR_COUNT(cells), err);
    }
    sqlite3_finalize(insert);
    return ok;
}

sqlite3_stmt *tr_walk_prepare_offer(tr_run *run, tr_error *err)
{
    return tr_sql_prepare(tr_run_db(run), err,
                          "UPDATE %sfolds SET set_id = ?2, train_sharpe = ?3 WHERE fold = ?1 AND"
                          " (set_id IS NULL OR (ifnull(?3, -9e999), -?2) >"
                          " (ifnull(train_sharpe, -9e999), -set_id))",
                          tr_run_prefix(run));
}

bool tr_walk_offer(tr_run *run, tr_windows windows, double periods_per_year,
                   const tr_sweep_results *results, tr_error *err)
{
    if (windows.count == 0) return true;
    sqlite3_stmt *offer = tr_walk_prepare_offer(run, err);
    bool ok = offer != NULL;
    for (size_t fold = 0; ok && fold < windows.count; fold++) {
        size_t best = TR_NO_SET;
        double best_sharpe = -INFINITY;
        for (size_t line = 0; line < results->line_count; line++) {
            size_t set = results->sets[line];
            double sharpe =
                tr_sharpe(results->ratios[line * windows.count + fold], periods_per_year);
            if (isnan(sharpe)) sharpe = -INFINITY;
            if (set == TR_NO_SET || sharpe < best_sharpe || (sharpe == best_sharpe && set > best))
                continue;
            best = set;
            best_sharpe = sharpe;
        }
        ok = TR_PUT(offer, err, TR_INTEGER(fold + 1), TR_INTEGER(best + 1), TR_REAL(best_sharpe));
    }
    sqlite3_finalize(offer);
    return ok;
}

typedef struct {
    const tr_study *study;
    tr_sweep *sweep;
    tr_trace *trace;
    size_t traced_set;
    sqlite3_stmt *insert;
    double *path;
} tracer;

static bool trace_fold(void *context, sqlite3_stmt *row, tr_error *err)
{
    tracer *t = context;
    const tr_backtest_plan *plan = t->study->strategy->plan;
    size_t fold = (size_t)sqlite3_column_int64(row, 0) - 1;
    size_t set = (size_t)sqlite3_column_int64(row, 1) - 1;
    size_t start = test_start(plan, fold);
    size_t end = test_end(plan, t->trace->timetable, fold);
    if (set >= plan->grid.set_count || fold >= TR_MAX_FOLDS || start >= end)
        return tr_fail(err, "the stored folds are damaged; use --replace");
    if (set != t->traced_set &&
        !(tr_study_progress(t->study, 0, -1, err) &&
          tr_trace_set(t->trace, t->sweep, set, true, plan->cost_rate, err)))
        return false;
    t->traced_set = set;
    size_t lane_count = t->study->market->lane_count;
    double *at = t->path;
    for (size_t lane = 0; lane < lane_count; lane++) {
        *at++ = tr_trace_after(t->trace, lane, start);
        *at++ = tr_trace_before(t->trace, lane, end);
    }
    for (size_t bar = start + 1; bar <= end; bar++) {
        *at++ = tr_trace_gross(t->trace, bar);
        *at++ = tr_trace_turnover(t->trace, bar);
    }
    return TR_PUT(t->insert, err, TR_INTEGER(fold + 1), TR_INTEGER(set + 1), TR_INTEGER(lane_count),
                  TR_BLOB(t->path, (size_t)(at - t->path) * sizeof *at));
}

bool tr_walk_trace(const tr_study *study, tr_sweep *sweep, tr_trace *trace, tr_error *err)
{
    tracer t = {
        study,
        sweep,
        trace,
        TR_NO_SET,
        tr_tables_insert(study->run, "fold_paths", 4, err),
        calloc(study->market->lane_count + trace->timetable->bar_count, 2 * sizeof(double))};
    bool ok = t.insert && (t.path || tr_fail_memory(err)) &&
              tr_sql_each(tr_run_db(study->run), trace_fold, &t, err,
                          "SELECT fold, set_id FROM %sfolds WHERE set_id NOT NULL ORDER BY set_id",
                          tr_run_prefix(study->run));
    sqlite3_finalize(t.insert);
    free(t.path);
    return ok;
}
