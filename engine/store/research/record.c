#include "engine/store/research/record.h"

#include "engine/base/memory.h"
#include "engine/base/number_text.h"
#include "kernels/operators/powers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum { STATISTIC_COUNT = 9 };

/* The statistics, then the other columns that stand beside the parameters in a view. */
static const char *const columns[] = {
    "final_equity", "annual_return", "volatility",   "sharpe",       "sortino",     "max_drawdown",
    "turnover",     "costs",         "total_return", "set_id",       "fold",        "train_start",
    "train_end",    "test_start",    "test_end",     "train_sharpe", "test_sharpe", "test_return"};

double tr_sharpe(double ratio, double periods_per_year)
{
    return tr_finite(ratio * sqrt(periods_per_year));
}

static void fill_statistics(const tr_scored_range *span, const tr_outcome *outcome,
                            tr_sql_value cells[STATISTIC_COUNT])
{
    const tr_performance *p = &outcome->performance;
    double per_year = span->periods_per_year;
    double per_span = span->returns ? per_year / (double)span->returns : TR_NAN;
    double values[STATISTIC_COUNT] = {p->equity,
                                      span->returns ? tr_op_power(p->equity, per_span) - 1 : TR_NAN,
                                      p->deviation * sqrt(per_year),
                                      tr_sharpe(p->mean / p->deviation, per_year),
                                      tr_sharpe(p->mean / p->downside, per_year),
                                      p->drawdown,
                                      outcome->turnover * per_span,
                                      outcome->costs,
                                      p->equity - 1};
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        cells[i] = TR_REAL(values[i]);
}

bool tr_record_check_names(const tr_parameter_grid *grid, tr_error *err)
{
    for (size_t p = 0; p < grid->parameter_count; p++)
        for (size_t i = 0; i < TR_COUNT(columns); i++)
            if (strcasecmp(grid->parameters[p].name, columns[i]) == 0)
                return tr_fail_usage(err, "--param %s: the results have a column of that name",
                                     grid->parameters[p].name);
    return true;
}

static bool is_whole(const tr_parameter *parameter)
{
    for (size_t i = 0; i < parameter->count; i++)
        if (parameter->values[i] != floor(parameter->values[i]) ||
            fabs(parameter->values[i]) > 0x1p53)
            return false;
    return true;
}

/* Takes the text, and leaves it empty. */
static bool define(tr_properties *variables, const char *name, tr_bytes *text, tr_error *err)
{
    bool ok = tr_bytes_ok(text, err) &&
              tr_properties_add(variables, name, text->length ? text->data : "", err);
    tr_bytes_free(text);
    return ok;
}

bool tr_record_create(tr_run *run, const tr_backtest_plan *plan, tr_error *err)
{
    const tr_parameter *parameters = plan->grid.parameters;
    tr_properties variables = {0};
    tr_bytes text = {0};
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        tr_bytes_printf(&text, "%s%s REAL", i ? ", " : "", columns[i]);
    bool ok = define(&variables, "statistics", &text, err);
    for (size_t i = 0; ok && i < plan->grid.parameter_count; i++)
        tr_bytes_printf(&text, ", \"%s\" %s", parameters[i].name,
                        is_whole(&parameters[i]) ? "INTEGER" : "REAL");
    ok = ok && define(&variables, "parameter_columns", &text, err);
    for (size_t i = 0; ok && i < plan->grid.parameter_count; i++)
        tr_bytes_printf(&text, ", s.\"%s\"", parameters[i].name);
    char rate[TR_NUMBER_TEXT_BYTES + 1] = "";
    rate[tr_number_text(plan->cost_rate, rate)] = '\0';
    ok = ok && define(&variables, "parameter_names", &text, err) &&
         tr_properties_add(&variables, "cost_rate", rate, err) &&
         tr_tables_create(run, "schema/backtest.sql", &variables, err);
    tr_properties_free(&variables);
    return ok;
}

bool tr_record_sets(tr_run *run, const tr_parameter_grid *grid, const tr_scored_range *span,
                    const tr_sweep_results *results, tr_error *err)
{
    size_t count = 1 + grid->parameter_count + STATISTIC_COUNT;
    sqlite3_stmt *insert = tr_tables_insert(run, "sets", count, err);
    bool ok = insert != NULL;
    for (size_t line = 0; ok && line < results->line_count; line++) {
        size_t set = results->sets[line];
        if (set == TR_NO_SET) continue;
        double values[TR_GRID_MAX_PARAMETERS];
        tr_grid_values(grid, set, values);
        tr_sql_value cells[1 + TR_GRID_MAX_PARAMETERS + STATISTIC_COUNT] = {TR_INTEGER(set + 1)};
        for (size_t i = 0; i < grid->parameter_count; i++)
            cells[1 + i] = TR_REAL(values[i]);
        fill_statistics(span, &results->outcomes[line], cells + 1 + grid->parameter_count);
        ok = tr_tables_put(insert, cells, count, err);
    }
    sqlite3_finalize(insert);
    return ok;
}

bool tr_record_summary(tr_run *run, const char *portfolio, tr_sql_value set_id,
                       tr_sql_value forced_exits, const tr_scored_range *span,
                       const tr_outcome *outcome, tr_error *err)
{
    enum { LEADING = 7 };
    tr_sql_value cells[LEADING + STATISTIC_COUNT] = {TR_TEXT(portfolio),
                                                     set_id,
                                                     TR_INTEGER(span->start_ns),
                                                     TR_INTEGER(span->end_ns),
                                                     TR_INTEGER(span->returns),
                                                     TR_REAL(span->periods_per_year),
                                                     forced_exits};
    fill_statistics(span, outcome, cells + LEADING);
    sqlite3_stmt *insert = tr_tables_insert(run, "summary", TR_COUNT(cells), err);
    bool ok = insert && tr_tables_put(insert, cells, TR_COUNT(cells), err);
    sqlite3_finalize(insert);
    return ok;
}

bool tr_record_note_exits(tr_run *run, tr_notes *notes, tr_error *err)
{
    int64_t count = 0;
    return tr_sql_integer(tr_run_db(run), &count, err,
                          "SELECT forced_exits FROM %ssummary WHERE portfolio = 'best'",
                          tr_run_prefix(run)) &&
           tr_notes_add(notes, "forced_exits", (uint64_t)count, err,
                        "%" PRId64 " holding%s had no bar, or no price above 0, at a rebalance and"
                        " left at the last price",
                        count, count == 1 ? "" : "s");
}

/* Steps equity to the end of a time of the market. */
static double grow(const tr_trace *trace, double equity, size_t time)
{
    size_t first = trace->timetable->first_time;
    return time < first ? equity : equity * trace->growth[time - first];
}

bool tr_record_bars(tr_run *run, const tr_market *market, const tr_trace *benchmark, tr_error *err)
{
    sqlite3_stmt *insert = tr_tables_insert(run, "bars", 3, err);
    bool ok = insert != NULL;
    double equity = 1;
    for (size_t time = 0; ok && time < market->time_count; time++) {
        equity = grow(benchmark, equity, time);
        tr_excerpt text = tr_market_time_text(market, time);
        ok = TR_PUT(insert, err, TR_INTEGER(tr_market_time(market, time)), TR_TEXT(text.text),
                    TR_REAL(equity));
    }
    sqlite3_finalize(insert);
    return ok;
}

bool tr_record_equity(tr_run *run, const tr_market *market, size_t set, const tr_trace *trace,
                      tr_error *err)
{
    sqlite3_stmt *insert = tr_tables_insert(run, "equity", 3, err);
    bool ok = insert != NULL;
    double equity = 1;
    for (size_t time = 0; ok && time < market->time_count; time++) {
        equity = grow(trace, equity, time);
        ok = TR_PUT(insert, err, TR_INTEGER(set + 1), TR_INTEGER(tr_market_time(market, time)),
                    TR_REAL(equity));
    }
    sqlite3_finalize(insert);
    return ok;
}

typedef struct {
    size_t *sets;
    size_t count;
    size_t capacity;
} set_list;

static bool take_set(void *context, sqlite3_stmt *row, tr_error *err)
{
    set_list *list = context;
    if (!TR_GROW(list->sets, list->capacity, list->count + 1, err)) return false;
    list->sets[list->count++] = (size_t)sqlite3_column_int64(row, 0) - 1;
    return true;
}

bool tr_record_find_best(tr_run *run, const tr_backtest_plan *plan, size_t **sets, size_t *count,
                         tr_error *err)
{
    size_t limit = tr_max_size(tr_max_size(plan->equity_sets, plan->holding_sets), 1);
    set_list list = {0};
    bool ok = tr_sql_each(tr_run_db(run), take_set, &list, err,
                          "SELECT set_id FROM %ssets ORDER BY sharpe DESC, set_id LIMIT %lld",
                          tr_run_prefix(run), (long long)limit);
    *sets = list.sets;
    *count = list.count;
    return ok;
}
