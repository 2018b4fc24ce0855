/* Joins the folds of a walk forward from what their tables hold. */
#include "engine/base/memory.h"
#include "tools/jobs/research/walk.h"

#include <stdlib.h>

typedef struct {
    int64_t set_id;
    size_t end; /* after its last bar */
} fold;

/* Bar 0 only buys the first pick's portfolio. Every bar counts as a rebalance. */
typedef struct {
    tr_run *run;
    tr_bytes levels;
    tr_bytes traded;
    tr_bytes held; /* the weights when the last fold ended */
    fold *folds;
    size_t fold_count;
    size_t fold_capacity;
    size_t bar_count;
    tr_scored_range span;

    sqlite3_stmt *insert;
    size_t next_bar;
    size_t next_fold;
    double equity;
} joint;

static bool fail_damaged(tr_error *err)
{
    return tr_fail(err, "the stored folds are damaged");
}

static double *doubles(const tr_bytes *bytes)
{
    return (double *)(void *)bytes->data;
}

static void add_bar(joint *j, double gross, double turnover)
{
    tr_bytes_add(&j->levels, &gross, sizeof gross);
    tr_bytes_add(&j->traded, &(double){turnover * gross}, sizeof(double));
    j->bar_count++;
}

/* The trades of a fold's last bar lead to the next pick's portfolio, not to its own. */
static bool switch_portfolio(joint *j, tr_cursor *path, size_t symbols, tr_error *err)
{
    if (j->bar_count == 0) {
        add_bar(j, 1, 0);
        for (size_t i = 0; i < symbols; i++)
            tr_bytes_add(&j->held, &(double){0}, sizeof(double));
    }
    if (!tr_bytes_ok(&j->levels, err) || !tr_bytes_ok(&j->traded, err) ||
        !tr_bytes_ok(&j->held, err))
        return false;
    if (symbols * sizeof(double) != j->held.length) return fail_damaged(err);
    double turnover = 0;
    for (size_t i = 0; i < symbols; i++) {
        double ends[2];
        tr_cursor_read(path, ends, sizeof ends);
        turnover += fabs(ends[0] - doubles(&j->held)[i]);
        doubles(&j->held)[i] = ends[1];
    }
    doubles(&j->traded)[j->bar_count - 1] = turnover * doubles(&j->levels)[j->bar_count - 1];
    return true;
}

static bool take_fold(void *context, sqlite3_stmt *row, tr_error *err)
{
    joint *j = context;
    size_t symbols = (size_t)sqlite3_column_int64(row, 1);
    tr_cursor path = {.at = sqlite3_column_blob(row, 2)};
    path.left = (size_t)sqlite3_column_bytes(row, 2);
    double bar[2];
    if (!path.at || symbols >= path.left / sizeof bar) return fail_damaged(err);
    if (!switch_portfolio(j, &path, symbols, err)) return false;
    while (path.left >= sizeof bar) {
        tr_cursor_read(&path, bar, sizeof bar);
        add_bar(j, bar[0], bar[1]);
    }
    if (j->fold_count == 0) j->span.start_ns = sqlite3_column_int64(row, 3);
    j->span.end_ns = sqlite3_column_int64(row, 4);
    j->span.periods_per_year = sqlite3_column_double(row, 5);
    if (!TR_GROW(j->folds, j->fold_capacity, j->fold_count + 1, err)) return false;
    j->folds[j->fold_count++] = (fold){sqlite3_column_int64(row, 0), j->bar_count};
    return tr_bytes_ok(&j->levels, err) && tr_bytes_ok(&j->traded, err);
}

static bool write_tests(const joint *j, tr_error *err)
{
    const double *growth = doubles(&j->levels);
    sqlite3_stmt *update =
        tr_sql_prepare(tr_run_db(j->run), err,
                       "UPDATE %sfolds SET test_sharpe = ?, test_return = ? WHERE fold = ?",
                       tr_run_prefix(j->run));
    bool ok = update != NULL;
    for (size_t i = 0; ok && i < j->fold_count; i++) {
        tr_performance test = tr_measure(growth, (uint32_t)(i ? j->folds[i - 1].end : 1),
                                         (uint32_t)j->folds[i].end, i ? 1 : growth[0]);
        ok = TR_PUT(update, err,
                    TR_REAL(tr_sharpe(test.mean / test.deviation, j->span.periods_per_year)),
                    TR_REAL(test.equity - 1), TR_INTEGER(i + 1));
    }
    sqlite3_finalize(update);
    return ok;
}

static bool write_equity(void *context, sqlite3_stmt *row, tr_error *err)
{
    joint *j = context;
    if (j->next_bar == j->bar_count) return fail_damaged(err);
    if (j->next_bar == j->folds[j->next_fold].end) j->next_fold++;
    j->equity *= doubles(&j->levels)[j->next_bar++];
    return TR_PUT(j->insert, err, TR_INTEGER(sqlite3_column_int64(row, 0)),
                  TR_INTEGER(j->folds[j->next_fold].set_id), TR_REAL(j->equity));
}

static bool write_joint(joint *j, double cost_rate, tr_error *err)
{
    unsigned char *rebalances = malloc(j->bar_count);
    if (!rebalances) return tr_fail_memory(err);
    memset(rebalances, 1, j->bar_count);
    tr_outcome outcome = tr_settle(doubles(&j->levels), doubles(&j->traded), rebalances,
                                   (uint32_t)j->bar_count, cost_rate);
    free(rebalances);
    j->span.returns = j->bar_count - 1;
    j->insert = tr_tables_insert(j->run, "forward", 3, err);
    return j->insert && write_tests(j, err) &&
           tr_sql_each(tr_run_db(j->run), write_equity, j, err,
                       "SELECT time_ns FROM %sbars WHERE time_ns >= %lld ORDER BY time_ns",
                       tr_run_prefix(j->run), (long long)j->span.start_ns) &&
           tr_record_summary(j->run, "walk_forward", TR_NULL_CELL, TR_NULL_CELL, &j->span, &outcome,
                             err);
}

bool tr_walk_join(tr_run *run, double cost_rate, tr_error *err)
{
    const char *prefix = tr_run_prefix(run);
    joint j = {.run = run, .equity = 1};
    bool ok = tr_sql_each(tr_run_db(run), take_fold, &j, err,
                          "SELECT set_id, symbols, path, test_start_ns, test_end_ns,"
                          " (SELECT periods_per_year FROM %ssummary WHERE portfolio = 'benchmark')"
                          " FROM %sfolds JOIN %sfold_paths USING (fold, set_id) ORDER BY fold",
                          prefix, prefix, prefix) &&
              (j.fold_count == 0 || write_joint(&j, cost_rate, err));
    sqlite3_finalize(j.insert);
    tr_bytes_free(&j.levels);
    tr_bytes_free(&j.traded);
    tr_bytes_free(&j.held);
    free(j.folds);
    return ok;
}
