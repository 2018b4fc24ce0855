#include "engine/portfolio/timetable.h"

#include "engine/bars/schedule.h"
#include "engine/base/memory.h"
#include "kernels/portfolio/portfolio.h"

#include <stdlib.h>

/* Rows lie by time and matrices by symbol. This many symbols are transposed together, to use whole
 * cache lines. */
enum { LANES_AT_ONCE = 16, CELL_NS = 25 };

enum { MAX_FOLDS = 10000 };

typedef struct {
    uint32_t row;
    double close;
} quote;

static void fill_line(tr_timetable *timetable, size_t lane, const quote *quotes, bool any_price)
{
    uint32_t *rows = timetable->rows + lane * timetable->stride;
    double *change = timetable->change + lane * timetable->stride;
    uint32_t held = TR_NO_ROW;
    double price = 0;
    double bought = 1;
    memset(rows, 0xff, timetable->stride * sizeof *rows);
    for (size_t bar = 0; bar < timetable->bar_count; bar++) {
        const quote *now = &quotes[timetable->first_time + bar];
        if (now->row != TR_NO_ROW) price = now->close;
        if (held != TR_NO_ROW) change[bar] = tr_price_change(bought, price, bought);
        if (timetable->rebalances[bar]) {
            bool is_tradable = now->row != TR_NO_ROW && (price > 0 || any_price);
            held = is_tradable ? (now - timetable->lag)->row : TR_NO_ROW;
            bought = price;
        }
        rows[bar + 1] = held;
    }
}

/* The first row of this time whose lane is no lower. */
static uint32_t find_lane(const tr_market *market, size_t time, size_t lane)
{
    uint32_t low = market->offsets[time];
    for (uint32_t high = market->offsets[time + 1]; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (tr_market_lane(market, middle) < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct {
    tr_timetable *timetable;
    bool any_price;
    size_t task_lanes;
} filling;

static bool fill_task(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker;
    const filling *all = context;
    tr_timetable *timetable = all->timetable;
    const tr_market *market = timetable->market;
    size_t first = task * all->task_lanes;
    size_t task_end = tr_min_size(first + all->task_lanes, market->lane_count);
    size_t time_count = timetable->first_time + timetable->bar_count;
    size_t stride = time_count | 1;
    size_t quote_bytes = tr_min_size(LANES_AT_ONCE, market->lane_count) * stride * sizeof(quote);
    quote *quotes = malloc(quote_bytes);
    uint32_t *next_rows = malloc(time_count * sizeof *next_rows);
    bool ok = (quotes && next_rows) || tr_fail_memory(err);
    for (size_t time = 0; ok && time < time_count; time++)
        next_rows[time] = find_lane(market, time, first);
    for (; ok && first < task_end; first += LANES_AT_ONCE) {
        size_t end = tr_min_size(first + LANES_AT_ONCE, task_end);
        memset(quotes, 0xff, quote_bytes);
        for (size_t time = 0; time < time_count; time++) {
            uint32_t row = next_rows[time];
            for (; row < market->offsets[time + 1] && tr_market_lane(market, row) < end; row++)
                quotes[(tr_market_lane(market, row) - first) * stride + time] =
                    (quote){row, tr_market_close(market, row)};
            next_rows[time] = row;
        }
        for (size_t lane = first; lane < end; lane++)
            fill_line(timetable, lane, quotes + (lane - first) * stride, all->any_price);
    }
    free(quotes);
    free(next_rows);
    return ok;
}

static bool fill_lines(tr_timetable *timetable, bool any_price, tr_error *err)
{
    const tr_market *market = timetable->market;
    size_t tasks = tr_device_task_count(market->device, timetable->cells * CELL_NS);
    filling all = {timetable, any_price,
                   tr_round_up(tr_divide_up(market->lane_count, tasks), LANES_AT_ONCE)};
    return tr_device_share(market->device, tr_divide_up(market->lane_count, all.task_lanes),
                           fill_task, &all, err);
}

static void set_size(tr_timetable *timetable, const tr_market *market, size_t bar_count)
{
    timetable->market = market;
    timetable->bar_count = bar_count;
    timetable->stride = tr_round_up(bar_count + 1, TR_STRIP);
    timetable->cells = timetable->stride * market->lane_count;
}

static bool allocate(tr_timetable *timetable, tr_error *err)
{
    return (timetable->rebalances = tr_allocate(timetable->bar_count, err)) &&
           (timetable->rows = tr_allocate(timetable->cells * sizeof *timetable->rows, err)) &&
           (timetable->change = tr_allocate(timetable->cells * sizeof *timetable->change, err));
}

void tr_mark_rebalances(const tr_market *market, tr_every every, size_t first_time, size_t count,
                        unsigned char *marks)
{
    tr_schedule periods = tr_schedule_of(every.period, (tr_hours){0}, market->calendar);
    int64_t end_ns = INT64_MIN;
    for (size_t bar = 0; bar < count; bar += tr_max_size(every.bars, 1)) {
        int64_t time_ns = tr_market_time(market, first_time + bar);
        if (time_ns < end_ns) continue;
        marks[bar] = 1;
        if (!every.bars) end_ns = tr_schedule_bar(&periods, time_ns).end_ns;
    }
}

/* A fold's pick is a signal, so its test waits for the lag. */
tr_fold_bars tr_timetable_fold(const tr_timetable *timetable, size_t fold)
{
    size_t start = fold * timetable->walk.test_bars;
    size_t end = start + timetable->walk.train_bars;
    size_t test = end + timetable->lag;
    return (tr_fold_bars){start, end, test,
                          tr_min_size(test + timetable->walk.test_bars, timetable->range.returns)};
}

static bool count_folds(tr_timetable *timetable, tr_error *err)
{
    if (!timetable->walk.train_bars) return true;
    size_t returns = timetable->range.returns;
    size_t first_test = tr_timetable_fold(timetable, 0).test_start;
    if (first_test >= returns)
        return tr_fail(err,
                       "--walk-forward needs more than %zu bars after the first trades, and the"
                       " input has %zu",
                       first_test, returns);
    /* A test that starts at the last bar has no returns yet, but that bar pays to switch to it. */
    timetable->fold_count = (returns - first_test) / timetable->walk.test_bars + 1;
    size_t tests = tr_divide_up(returns - first_test, timetable->walk.test_bars);
    return tests <= MAX_FOLDS ||
           tr_fail(err, "--walk-forward makes %zu folds, and the limit is %d; use longer tests",
                   tests, MAX_FOLDS);
}

bool tr_timetable_make(tr_timetable *timetable, const tr_market *market,
                       const tr_strategy *strategy, size_t first_signal, tr_error *err)
{
    const tr_study_settings *settings = &strategy->settings->study;
    timetable->lag = settings->lag;
    timetable->walk = settings->walk;
    timetable->every = settings->every;
    timetable->signal_ns = tr_market_time(market, first_signal);
    timetable->first_time = first_signal + strategy->model.bars_to_start;
    if (timetable->first_time >= market->time_count)
        return tr_fail_no_trade(tr_market_time_text(market, first_signal), timetable->lag, err);
    set_size(timetable, market, market->time_count - timetable->first_time);
    size_t last = timetable->bar_count - 1;
    timetable->range = (tr_scored_range){
        tr_timetable_time(timetable, 0), tr_timetable_time(timetable, last), last,
        tr_periods_per_year(strategy->settings, market->times, market->time_count)};
    return count_folds(timetable, err);
}

bool tr_matrices_suit(const tr_market *market)
{
    enum { MOST_CELLS_FOR_A_BAR = 16, FEW_CELLS = 1 << 20 };
    size_t cells = tr_round_up(market->time_count + 1, TR_STRIP) * market->lane_count;
    return cells <= TR_MAX_CELLS && cells <= FEW_CELLS + MOST_CELLS_FOR_A_BAR * market->rows.count;
}

bool tr_timetable_add_matrices(tr_timetable *timetable, tr_error *err)
{
    if (!allocate(timetable, err)) return false;
    tr_mark_rebalances(timetable->market, timetable->every, timetable->first_time,
                       timetable->bar_count, timetable->rebalances);
    return fill_lines(timetable, false, err);
}

bool tr_timetable_make_plain(tr_timetable *timetable, const tr_market *market, size_t time_count,
                             tr_error *err)
{
    set_size(timetable, market, time_count);
    if (!allocate(timetable, err)) return false;
    memset(timetable->rebalances, 1, time_count);
    return fill_lines(timetable, true, err);
}

void tr_timetable_free(tr_timetable *timetable)
{
    free(timetable->rebalances);
    free(timetable->rows);
    free(timetable->change);
    *timetable = (tr_timetable){0};
}
