/* Where a backtest's records go. Its positions may be millions, and a sink takes them as columns
 * many times as fast as it could read them from the store. */
#include "engine/base/memory.h"
#include "tools/jobs/research/backtest.h"

enum { PIECE_ROWS = 512 };

static const char *const names[] = {"set_id", "weight", "weight_change", "value",
                                    "price",  "cost",   "forced"};

bool tr_backtest_start_sink(const tr_backtest *backtest, tr_error *err)
{
    const tr_job *job = &backtest->study.job;
    const tr_sink *sink = &job->hooks->results;
    tr_columns columns =
        tr_columns_of(names, TR_COUNT(names), job->symbols, job->settings.calendar);
    columns.dates_only = backtest->study.offered.dates_only;
    return !job->hooks->gives_positions || sink->start(sink->context, &columns, err);
}

static bool give_piece(const tr_sink *sink, size_t set, const tr_holding_record *holdings,
                       size_t count, tr_error *err)
{
    int64_t time_ns[PIECE_ROWS];
    uint32_t symbol[PIECE_ROWS];
    double values[TR_COUNT(names)][PIECE_ROWS];
    const double *columns[TR_COUNT(names)];
    for (size_t row = 0; row < count; row++) {
        const tr_fill_record *trade = &holdings[row].trade;
        const double cells[TR_COUNT(names)] = {(double)set + 1,
                                               holdings[row].weight,
                                               trade->weight_change,
                                               trade->value,
                                               trade->price,
                                               trade->cost,
                                               trade->reason == TR_REASON_STALE};
        time_ns[row] = trade->time_ns;
        symbol[row] = holdings[row].symbol;
        for (size_t i = 0; i < TR_COUNT(names); i++)
            values[i][row] = tr_finite(cells[i]);
    }
    for (size_t i = 0; i < TR_COUNT(names); i++)
        columns[i] = values[i];
    return sink->take_results(sink->context,
                              &(tr_results){count, TR_COUNT(names), time_ns, symbol, columns}, err);
}

bool tr_backtest_take_records(tr_backtest *backtest, const tr_records *records, tr_error *err)
{
    const tr_job_hooks *hooks = backtest->study.job.hooks;
    const tr_holding_record *holdings = (const void *)records->holdings.data;
    size_t count = hooks->gives_positions ? records->holdings.length / sizeof *holdings : 0;
    for (size_t done = 0; done < count; done += PIECE_ROWS)
        if (!give_piece(&hooks->results, records->set, holdings + done,
                        tr_min_size(count - done, PIECE_ROWS), err))
            return false;
    tr_records stored = *records;
    if (hooks->gives_positions) stored.keeps &= ~(unsigned)TR_KEEP_DETAILS;
    return tr_records_add(&backtest->tables, &backtest->details, &stored, err);
}
