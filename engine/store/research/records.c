#include "engine/store/research/records.h"

#include "engine/base/memory.h"

#include <stdlib.h>

static bool store_close(tr_tables *tables, const tr_records *records, const tr_close_record *close,
                        tr_error *err)
{
    tr_sql_value set = TR_INTEGER(records->set + 1);
    tr_sql_value time = TR_INTEGER(close->time_ns);
    const tr_legs *legs = &close->legs;
    unsigned keeps = records->keeps;
    char text[TR_TIME_TEXT_BYTES];
    if (keeps & TR_KEEP_BENCHMARK) {
        tr_time_text(records->calendar, records->dates_only, close->time_ns, text);
        if (!TR_INSERT(tables, "bars", err, time, TR_TEXT(text), TR_REAL(close->benchmark)))
            return false;
    }
    if (keeps & TR_KEEP_EQUITY &&
        !TR_INSERT(tables, "equity", err, set, time, TR_REAL(close->equity)))
        return false;
    if (!close->is_scored) return true;
    return (!(keeps & TR_KEEP_GROWTH) ||
            TR_INSERT(tables, "growth", err, time, TR_REAL(close->growth),
                      TR_REAL(close->benchmark_growth))) &&
           (!(keeps & TR_KEEP_DETAILS) ||
            TR_INSERT(tables, "legs", err, set, time, TR_REAL(legs->cash), TR_REAL(legs->values[0]),
                      TR_REAL(legs->values[1]), TR_REAL(legs->pnl[0]), TR_REAL(legs->pnl[1]),
                      TR_INTEGER(legs->positions)));
}

static bool store_candles(tr_tables *tables, const tr_records *records, tr_error *err)
{
    tr_sql_value set = TR_INTEGER(records->set + 1);
    bool ok = true;
    TR_EACH_RECORD (tr_candle_record, candle, records->candles)
        ok = ok && TR_INSERT(tables, "candles", err, set, TR_TEXT(candle->symbol),
                             TR_INTEGER(candle->time_ns), TR_REAL(candle->open),
                             TR_REAL(candle->high), TR_REAL(candle->low), TR_REAL(candle->close));
    return ok;
}

bool tr_records_add(tr_tables *tables, tr_details *details, const tr_records *records,
                    tr_error *err)
{
    TR_EACH_RECORD (tr_close_record, close, records->closes)
        if (!store_close(tables, records, close, err)) return false;
    return !(records->keeps & TR_KEEP_DETAILS) ||
           (tr_details_add(details, tables->run, records, err) &&
            store_candles(tables, records, err));
}

bool tr_records_store(tr_tables *tables, const tr_records *records, tr_error *err)
{
    tr_details details = {0};
    return tr_details_end(&details, tr_records_add(tables, &details, records, err), err);
}

bool tr_records_create(tr_tables *tables, const tr_settings *settings, tr_error *err)
{
    tr_strategy strategy = {0};
    bool ok =
        tr_strategy_open(&strategy, settings, err) && tr_backtest_create(tables, &strategy, err);
    tr_strategy_free(&strategy);
    return ok;
}

static bool count_periods(tr_tables *tables, const tr_settings *settings, tr_scored_range *range,
                          tr_error *err)
{
    sqlite3_stmt *row =
        tr_tables_statement(tables, "SELECT time_ns FROM $run_bars ORDER BY 1", err);
    int64_t *times = NULL;
    size_t count = 0, capacity = 0;
    bool ok = true;
    while (tr_sql_next(row, &ok, err))
        if ((ok = TR_GROW(times, capacity, count + 1, err)))
            times[count++] = sqlite3_column_int64(row, 0);
    if (ok && count) range->periods_per_year = tr_periods_per_year(settings, times, count);
    free(times);
    return ok;
}

/* Of the portfolio's growth in column 1, or the benchmark's in column 2. */
static bool measure(tr_tables *tables, int column, tr_scored_range *range, tr_outcome *outcome,
                    tr_error *err)
{
    sqlite3_stmt *row = tr_tables_statement(tables, "SELECT * FROM $run_growth ORDER BY 1", err);
    double *growth = NULL;
    size_t count = 0, capacity = 0;
    bool ok = true;
    while (tr_sql_next(row, &ok, err) && (ok = TR_GROW(growth, capacity, count + 1, err))) {
        range->end_ns = sqlite3_column_int64(row, 0);
        if (count == 0) range->start_ns = range->end_ns;
        bool is_null = sqlite3_column_type(row, column) == SQLITE_NULL;
        growth[count++] = is_null ? TR_NAN : sqlite3_column_double(row, column);
    }
    if (ok && count) {
        range->returns = count - 1;
        outcome->performance = tr_measure(growth, 1, (uint32_t)count, growth[0]);
    }
    free(growth);
    return ok;
}

static bool empty(tr_tables *tables, const char *table, tr_error *err)
{
    return tr_sql_run(tr_run_db(tables->run), err, "DELETE FROM %s%s", tr_run_prefix(tables->run),
                      table);
}

bool tr_records_conclude(tr_tables *tables, const tr_settings *settings, const tr_records *records,
                         tr_notes *notes, tr_error *err)
{
    tr_totals totals = records->totals;
    if (!totals.has_started) return true;
    tr_strategy strategy = {0};
    tr_scored_range range = {0};
    bool ok = tr_strategy_open(&strategy, settings, err) && empty(tables, "sets", err) &&
              empty(tables, "summary", err) && empty(tables, "warnings", err) &&
              (strategy.model.kind != TR_BY_ENTRY || empty(tables, "positions", err)) &&
              tr_records_store(tables, records, err) &&
              count_periods(tables, settings, &range, err) &&
              measure(tables, 1, &range, &totals.outcome, err) &&
              measure(tables, 2, &range, &totals.benchmark, err) &&
              tr_backtest_add_set(tables, &strategy, 0, &range, &totals.outcome, err) &&
              tr_backtest_add_best(tables, 0, &range, &totals, err) &&
              tr_backtest_add_benchmark(tables, &range, &totals, err) &&
              tr_backtest_conclude(tables, &strategy.model, notes, err);
    tr_strategy_free(&strategy);
    return ok;
}

bool tr_records_forget(tr_tables *tables, int64_t after_ns, tr_error *err)
{
    static const char *const by_time[] = {"bars",      "growth", "equity", "legs",
                                          "positions", "fills",  "candles"};
    sqlite3 *db = tr_run_db(tables->run);
    const char *prefix = tr_run_prefix(tables->run);
    for (size_t i = 0; i < TR_COUNT(by_time); i++)
        if (!tr_sql_run(db, err, "DELETE FROM %s%s WHERE time_ns > %lld", prefix, by_time[i],
                        (long long)after_ns))
            return false;
    return tr_sql_run(db, err, "DELETE FROM %sround_trips WHERE exit_ns IS NULL OR exit_ns > %lld",
                      prefix, (long long)after_ns);
}
