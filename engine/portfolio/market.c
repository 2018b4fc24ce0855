#include "engine/portfolio/market.h"

#include "engine/base/memory.h"

#include <stdlib.h>

static void forget_index(tr_market *market)
{
    free(market->offsets);
    free(market->times);
    free(market->lane_symbols);
    free(market->symbol_lanes);
    market->offsets = market->lane_symbols = market->symbol_lanes = NULL;
    market->times = NULL;
    market->time_count = market->lane_count = 0;
}

void tr_market_clear(tr_market *market)
{
    forget_index(market);
    tr_batch_free(&market->rows);
    tr_symbols_free(market->symbols);
}

static bool index_times(tr_market *market, tr_error *err)
{
    const tr_batch *rows = &market->rows;
    size_t capacity = 0, time_capacity = 0;
    for (size_t row = 0; row < rows->count; row = tr_time_end(rows->time_ns, rows->count, row)) {
        if (!TR_GROW(market->offsets, capacity, market->time_count + 2, err) ||
            !TR_GROW(market->times, time_capacity, market->time_count + 1, err))
            return false;
        market->times[market->time_count] = rows->time_ns[row];
        market->offsets[market->time_count++] = (uint32_t)row;
    }
    market->offsets[market->time_count] = (uint32_t)rows->count;
    return true;
}

static bool index_lanes(tr_market *market, tr_error *err)
{
    size_t symbol_count = tr_symbols_count(market->symbols);
    market->lane_symbols = calloc(symbol_count, sizeof *market->lane_symbols);
    market->symbol_lanes = calloc(symbol_count, sizeof *market->symbol_lanes);
    if (!market->lane_symbols || !market->symbol_lanes) return tr_fail_memory(err);
    for (size_t row = 0; row < market->rows.count; row++)
        market->symbol_lanes[market->rows.symbol[row]] = 1;
    for (uint32_t symbol = 0; symbol < symbol_count; symbol++)
        if (market->symbol_lanes[symbol]) market->lane_symbols[market->lane_count++] = symbol;
    qsort_r(market->lane_symbols, market->lane_count, sizeof *market->lane_symbols,
            tr_symbols_compare, market->symbols);
    for (uint32_t lane = 0; lane < market->lane_count; lane++)
        market->symbol_lanes[market->lane_symbols[lane]] = lane;
    return true;
}

bool tr_market_index(tr_market *market, tr_error *err)
{
    if (market->rows.count == 0) return tr_fail(err, "the input has no bars");
    forget_index(market);
    market->close_field = (size_t)tr_layout_find(&market->layout, "close");
    return index_times(market, err) && index_lanes(market, err);
}

static const tr_value *prices_if(const tr_market *market, unsigned prices, size_t price)
{
    int field = tr_layout_find(&market->layout, tr_price_names[price]);
    return prices >> price & 1 ? tr_field_if(&market->rows, field) : NULL;
}

static double price_at(const tr_value *prices, size_t row)
{
    return prices ? tr_value_double(prices[row]) : TR_NAN;
}

void tr_market_bars(const tr_market *market, unsigned prices, size_t first, size_t count,
                    tr_ohlc *bars)
{
    const tr_value *open = prices_if(market, prices, TR_PRICE_OPEN);
    const tr_value *high = prices_if(market, prices, TR_PRICE_HIGH);
    const tr_value *low = prices_if(market, prices, TR_PRICE_LOW);
    const tr_value *close = tr_batch_field(&market->rows, market->close_field);
    const uint32_t *symbol = market->rows.symbol;
    for (size_t row = first; row < first + count; row++)
        *bars++ = tr_ohlc_of(symbol[row], price_at(open, row), price_at(high, row),
                             price_at(low, row), tr_value_double(close[row]));
}

size_t tr_market_find(const tr_market *market, int64_t time_ns)
{
    return tr_count_before(market->times, market->time_count, time_ns);
}

size_t tr_market_reach(const tr_market *market, size_t first, size_t rows)
{
    size_t end = first + 1;
    while (end < market->time_count && market->offsets[end] - market->offsets[first] < rows)
        end++;
    return end;
}

tr_excerpt tr_market_time_text(const tr_market *market, size_t time)
{
    return tr_show_time(market->calendar, market->layout.dates_only, tr_market_time(market, time));
}

tr_compute_options tr_market_options(const tr_market *market, const tr_graph *graph,
                                     const uint32_t *outputs, size_t output_count)
{
    return (tr_compute_options){.device = market->device,
                                .graph = graph,
                                .layout = &market->layout,
                                .symbols = market->symbols,
                                .calendar = market->calendar,
                                .outputs = outputs,
                                .output_count = output_count,
                                .keep = TR_NO_NODE};
}
