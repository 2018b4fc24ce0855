/* The holdings and trades of one parameter set. */
#include "engine/store/research/record.h"

#include <stdlib.h>

/* Whether a symbol has a bar at this time, with a price above 0. */
static bool is_tradable(const tr_market *market, size_t time, size_t lane)
{
    size_t low = market->offsets[time];
    for (size_t high = market->offsets[time + 1]; low < high;) {
        size_t middle = (low + high) / 2;
        if (tr_market_lane(market, middle) == lane) return tr_market_close(market, middle) > 0;
        if (tr_market_lane(market, middle) < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static bool is_forced(const tr_trace *trace, const tr_market *market, size_t lane, size_t bar)
{
    const tr_timetable *timetable = trace->timetable;
    size_t cell = lane * timetable->stride + bar;
    return timetable->rows[cell + 1] == TR_NO_ROW && trace->weights[cell] != 0 &&
           !is_tradable(market, timetable->first_time + bar, lane);
}

uint64_t tr_count_forced_exits(const tr_trace *trace, const tr_market *market)
{
    uint64_t count = 0;
    for (size_t lane = 0; lane < market->lane_count; lane++)
        for (size_t bar = 0; bar < trace->ruin_bar; bar++)
            count += trace->timetable->rebalances[bar] && is_forced(trace, market, lane, bar);
    return count;
}

typedef struct {
    sqlite3_stmt *insert;
    const tr_market *market;
    const tr_trace *trace;
    size_t set;
    double *prices; /* the last of each lane */
} position_writer;

/* `equity` is that before the bar's costs. */
static bool write_rebalance(const position_writer *writer, size_t bar, double equity, tr_error *err)
{
    const tr_market *market = writer->market;
    const tr_trace *trace = writer->trace;
    int64_t time_ns = tr_market_time(market, trace->timetable->first_time + bar);
    for (size_t lane = 0; lane < market->lane_count; lane++) {
        double weight = tr_trace_after(trace, lane, bar);
        if (weight == 0 && trace->weights[lane * trace->timetable->stride + bar] == 0) continue;
        double change = weight - tr_trace_before(trace, lane, bar);
        if (!TR_PUT(writer->insert, err, TR_INTEGER(writer->set + 1), TR_INTEGER(time_ns),
                    TR_TEXT(tr_symbols_name(market->symbols, market->lane_symbols[lane])),
                    TR_REAL(weight), TR_REAL(change), TR_REAL(change * equity),
                    TR_REAL(writer->prices[lane]), TR_INTEGER(is_forced(trace, market, lane, bar))))
            return false;
    }
    return true;
}

bool tr_record_positions(tr_run *run, const tr_market *market, size_t set, const tr_trace *trace,
                         tr_error *err)
{
    position_writer writer = {tr_tables_insert(run, "positions", 8, err), market, trace, set,
                              calloc(market->lane_count, sizeof(double))};
    bool ok = writer.insert && (writer.prices || tr_fail_memory(err));
    double equity = 1;
    for (size_t bar = 0; ok && bar < trace->ruin_bar; bar++) {
        size_t time = trace->timetable->first_time + bar;
        for (size_t row = market->offsets[time]; row < market->offsets[time + 1]; row++)
            writer.prices[tr_market_lane(market, row)] = tr_market_close(market, row);
        if (trace->timetable->rebalances[bar])
            ok = write_rebalance(&writer, bar, equity * tr_trace_gross(trace, bar), err);
        equity *= trace->growth[bar];
    }
    sqlite3_finalize(writer.insert);
    free(writer.prices);
    return ok;
}
