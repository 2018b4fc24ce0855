/* All the bars of an input, in memory. */
#ifndef TR_MARKET_H
#define TR_MARKET_H

#include "engine/exec/compute.h"
#include "engine/portfolio/ohlc.h"

/* The most bars, and the most cells of a matrix. */
#define TR_MAX_CELLS 500000000

typedef struct tr_market_engine tr_market_engine;

/* Start zeroed, and set the members down to the engine. */
struct tr_market {
    tr_symbols *symbols;
    const tr_calendar *calendar;
    tr_layout layout;
    tr_batch rows;            /* as tr_bars emits them */
    tr_device *device;        /* borrowed; where its formulas are computed */
    tr_market_engine *engine; /* borrowed; a sweep computes them all with it */

    /* Set by tr_market_index. A lane is a symbol that has bars; lanes are sorted by name. */
    size_t time_count;
    int64_t *times;
    uint32_t *offsets; /* time i has the rows [offsets[i], offsets[i + 1]) */
    size_t lane_count;
    uint32_t *lane_symbols;
    uint32_t *symbol_lanes;
    size_t close_field;
};

/* The market's times [first, end). */
typedef struct {
    size_t first, end;
} tr_time_range;

/* It may be called again, when the rows have changed. */
bool tr_market_index(tr_market *market, tr_error *err);
void tr_market_clear(tr_market *market);

static inline int64_t tr_market_time(const tr_market *market, size_t time)
{
    return market->times[time];
}

static inline uint32_t tr_market_lane(const tr_market *market, size_t row)
{
    return market->symbol_lanes[market->rows.symbol[row]];
}

static inline double tr_market_close(const tr_market *market, size_t row)
{
    return tr_value_double(tr_batch_field(&market->rows, market->close_field)[row]);
}

static inline const char *tr_market_name(const tr_market *market, size_t lane)
{
    return tr_symbols_name(market->symbols, market->lane_symbols[lane]);
}

/* The rows from `first` on as a ledger takes them, but not linked. `prices` has a bit for each that
 * is read; the close stands in for the others. */
void tr_market_bars(const tr_market *market, unsigned prices, size_t first, size_t count,
                    tr_ohlc *bars);

/* The first time at or after `time_ns`, or time_count. */
size_t tr_market_find(const tr_market *market, int64_t time_ns);

/* The time after the fewest from `first` on that have so many rows, or else time_count. */
size_t tr_market_reach(const tr_market *market, size_t first, size_t rows);

/* As the views show it. */
tr_excerpt tr_market_time_text(const tr_market *market, size_t time);

/* For an engine of these nodes of a graph over the market's fields. */
tr_compute_options tr_market_options(const tr_market *market, const tr_graph *graph,
                                     const uint32_t *outputs, size_t output_count);

/* A hash of the bars and of every setting that decides a sweep's results, but not of its shard, its
 * device or the names of its files. Parts of a sweep fit together when theirs are equal.
 * `benchmark` is as for a ledger. */
bool tr_market_fingerprint(const tr_market *market, const tr_settings *settings,
                           const tr_price_history *benchmark, tr_excerpt *out, tr_error *err);

#endif
