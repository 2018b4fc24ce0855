/* A whole backtest on every core. Where orders never wait, a rebalance leaves nothing of the past
 * but the equity, and all else is a share of that. So each span of times gets a ledger of its own,
 * which starts at an earlier rebalance, and their growth is compounded afterwards. */
#include "engine/base/memory.h"
#include "engine/portfolio/ledger_parts.h"
#include "engine/portfolio/timetable.h"

#include <stdlib.h>

enum { ROW_NS = 40 };

typedef struct {
    size_t rebalance; /* the first that its ledger makes */
    size_t first, end;
    tr_ledger *ledger;
} span;

typedef struct {
    tr_close_record close;
    double benchmark_turnover;
    size_t gap_start; /* the earliest last bar of a symbol that comes back now, or else this time */
} moment;

typedef struct {
    tr_ledger *ledger;
    const tr_market *market;
    const tr_results *results;
    size_t time_count, lag;
    size_t signal; /* the time of the first */
    moment *times;
    span *spans;
    size_t span_count;
} plan;

static bool take_times(const plan *all, tr_ledger *ledger, size_t first, size_t end,
                       tr_records *out, tr_error *err)
{
    return tr_ledger_take_times(ledger, all->market, all->results, (tr_time_range){first, end}, out,
                                err);
}

static size_t find_signal(const plan *all)
{
    int64_t start_ns = all->ledger->options.start_ns;
    if (start_ns != INT64_MIN) return tr_market_find(all->market, start_ns);
    tr_tape tape = {0};
    tr_ledger_find_rules(all->ledger, all->results, 0, &tape);
    size_t time = 0;
    for (; time < all->time_count; time++) {
        tape.begin = all->market->offsets[time];
        tape.end = all->market->offsets[time + 1];
        if (tr_model_is_defined(&all->ledger->model, &tape)) break;
    }
    return time;
}

static bool find_gaps(const plan *all, tr_error *err)
{
    const uint32_t *offsets = all->market->offsets, *symbols = all->results->symbol;
    size_t *left = tr_allocate(tr_symbols_count(all->market->symbols) * sizeof *left, err);
    for (size_t time = 1; left && time < all->time_count; time++) {
        size_t before = offsets[time - 1], now = offsets[time], count = offsets[time + 1] - now;
        size_t *start = &all->times[time].gap_start;
        *start = time;
        if (count == now - before &&
            !memcmp(symbols + before, symbols + now, count * sizeof *symbols))
            continue;
        for (size_t row = before; row < now; row++)
            left[symbols[row]] = time;
        for (size_t row = now; row < now + count; row++)
            if (left[symbols[row]] && left[symbols[row]] < time)
                *start = tr_min_size(*start, left[symbols[row]] - 1);
    }
    bool ok = left;
    free(left);
    return ok;
}

/* The warnings count what a gap has cost when it ends, so a ledger must see it begin. */
static bool cut_spans(plan *all, tr_error *err)
{
    size_t start = all->signal + all->lag, bars = all->time_count - start;
    unsigned char *rebalances = tr_allocate(bars, err);
    if (!rebalances) return false;
    tr_mark_rebalances(all->market, all->ledger->options.settings->study.every, start, bars,
                       rebalances);
    for (size_t i = 0; i < all->span_count; i++) {
        span *own = &all->spans[i];
        *own = (span){.first = all->time_count * i / all->span_count,
                      .end = all->time_count * (i + 1) / all->span_count};
        size_t reach = tr_max_size(own->first, 1) - 1;
        for (size_t time = reach - tr_min_size(reach, all->lag); time < own->end; time++)
            if (all->times[time].gap_start < time)
                reach = tr_min_size(reach, all->times[time].gap_start);
        for (own->rebalance = tr_max_size(reach, start); !rebalances[own->rebalance - start];)
            own->rebalance--;
    }
    free(rebalances);
    return true;
}

static void forget_counts(tr_rebalancer *rebalancer)
{
    memset(rebalancer->state.counts, 0, sizeof rebalancer->state.counts);
    for (size_t symbol = 0; symbol < rebalancer->symbol_count; symbol++)
        rebalancer->holdings[symbol].was_hidden = false;
}

static bool trade_span(void *context, size_t index, size_t worker, tr_error *err)
{
    (void)worker;
    const plan *all = context;
    span *own = &all->spans[index];
    size_t signal = own->rebalance - all->lag;
    tr_ledger_options options = all->ledger->options;
    options.has_thread = false;
    options.start_ns = tr_market_time(all->market, signal);
    bool ok = (own->ledger = tr_ledger_new(&options, err));
    tr_records records = {0};
    for (size_t time = signal > all->signal ? signal : 0; ok && time < own->end; time++) {
        if (time == own->first) forget_counts(&own->ledger->rebalancer);
        tr_records_clear(&records);
        ok = take_times(all, own->ledger, time, time + 1, &records, err);
        if (!ok || time < own->first) continue;
        memcpy(&all->times[time].close, records.closes.data, sizeof(tr_close_record));
        all->times[time].benchmark_turnover = own->ledger->benchmark.turnover;
    }
    tr_records_free(&records);
    return ok;
}

static bool is_solvent(double equity, double benchmark)
{
    return equity > 0 && benchmark > 0 && isfinite(equity + benchmark);
}

/* False at a ruin, after which a ledger does nothing. */
static bool compound(const plan *all)
{
    tr_outcome outcome = {0}, of_benchmark = {0};
    double equity = 1, benchmark = 1;
    for (const span *own = all->spans; own < all->spans + all->span_count; own++)
        if (!is_solvent(own->ledger->state.equity, own->ledger->state.benchmark)) return false;
    for (moment *now = all->times; now < all->times + all->time_count; now++) {
        outcome.turnover += now->close.result.turnover;
        outcome.costs += equity * now->close.result.gross * now->close.result.paid;
        of_benchmark.turnover += now->benchmark_turnover;
        now->close.equity = equity *= now->close.growth;
        now->close.benchmark = benchmark *= now->close.benchmark_growth;
        if (!is_solvent(equity, benchmark)) return false;
    }
    all->ledger->rebalancer.state.outcome = outcome;
    all->ledger->benchmark.equal.state.outcome = of_benchmark;
    return true;
}

static void join_symbol(const plan *all, size_t symbol)
{
    struct tr_lifetime *life = &all->ledger->benchmark.lifetimes[symbol];
    bool was_hidden = false;
    for (const span *own = all->spans; own < all->spans + all->span_count; own++) {
        const struct tr_lifetime *parts = own->ledger->benchmark.lifetimes;
        size_t earlier_bars = own->rebalance - all->signal - all->lag;
        was_hidden |= own->ledger->rebalancer.holdings[symbol].was_hidden;
        if (!parts || !parts[symbol].first) continue;
        life->first =
            tr_min_size(life->first ? life->first : SIZE_MAX, earlier_bars + parts[symbol].first);
        life->last = tr_max_size(life->last, earlier_bars + parts[symbol].last);
    }
    all->ledger->rebalancer.state.counts[TR_COUNT_HIDDEN_BY_GAP] += was_hidden;
}

static bool join(const plan *all, tr_records *out, tr_error *err)
{
    tr_ledger *ledger = all->ledger;
    tr_benchmark *benchmark = &ledger->benchmark;
    uint64_t *counts = ledger->rebalancer.state.counts;
    size_t symbols = tr_symbols_count(all->market->symbols);
    if (!TR_GROW(benchmark->lifetimes, benchmark->lifetime_capacity, symbols, err)) return false;
    for (const span *own = all->spans; own < all->spans + all->span_count; own++)
        for (tr_count_kind kind = 0; kind < TR_COUNT_KINDS; kind++)
            counts[kind] += own->ledger->rebalancer.state.counts[kind];
    counts[TR_COUNT_HIDDEN_BY_GAP] = 0; /* a symbol counts once */
    for (size_t symbol = 0; symbol < symbols; symbol++)
        join_symbol(all, symbol);
    benchmark->state.bars = all->time_count - all->signal - all->lag;
    ledger->state.times = all->time_count;
    ledger->state.first_signal = all->signal + 1;
    ledger->state.signal_ns = tr_market_time(all->market, all->signal);
    ledger->state.last_ns = tr_market_time(all->market, all->time_count - 1);
    tr_ledger_label(ledger, out);
    for (size_t time = 0; time < all->time_count; time++)
        tr_bytes_add(&out->closes, &all->times[time].close, sizeof(tr_close_record));
    return tr_records_ok(out, err);
}

static bool can_split(const plan *all)
{
    const tr_ledger *ledger = all->ledger;
    unsigned keeps = ledger->options.keeps;
    return ledger->model.fits_matrices && !(keeps & (TR_KEEP_DETAILS | TR_KEEP_ORDERS)) &&
           !(keeps & TR_KEEP_BENCHMARK && ledger->benchmark.name) && all->span_count > 1 &&
           all->signal + all->lag < all->time_count;
}

typedef struct {
    const plan *all;
    tr_ledger *ledgers[2];
    tr_records *records[2];
} pair;

static bool take_for_one(void *context, size_t index, size_t worker, tr_error *err)
{
    (void)worker;
    const pair *both = context;
    return take_times(both->all, both->ledgers[index], 0, both->all->time_count,
                      both->records[index], err);
}

/* Where times cannot be shared out, a second ledger can still follow the benchmark. */
static bool take_beside_benchmark(const plan *all, tr_records *out, tr_error *err)
{
    tr_ledger *ledger = all->ledger;
    tr_ledger_options options = ledger->options;
    unsigned keeps = options.keeps;
    options.keeps = TR_KEEP_BENCHMARK;
    options.has_thread = false;
    tr_ledger *follower = tr_ledger_new(&options, err);
    if (!follower) return false;
    follower->only_follows = true;
    ledger->options.keeps &= ~options.keeps;
    tr_records followed = {0};
    bool ok = tr_device_share(all->market->device, 2, take_for_one,
                              &(pair){all, {ledger, follower}, {out, &followed}}, err);
    out->keeps = ledger->options.keeps = keeps;
    tr_close_record *own = (void *)out->closes.data;
    const tr_close_record *theirs = (const void *)followed.closes.data;
    for (size_t time = 0; ok && time < all->time_count; time++) {
        own[time].benchmark = theirs[time].benchmark;
        own[time].benchmark_growth = theirs[time].benchmark_growth;
    }
    tr_benchmark unused = ledger->benchmark;
    ledger->benchmark = follower->benchmark;
    follower->benchmark = unused;
    tr_ledger_free(follower);
    tr_records_free(&followed);
    return ok;
}

static bool take_whole(const plan *all, tr_records *out, tr_error *err)
{
    return all->span_count > 1 && all->ledger->options.keeps & TR_KEEP_BENCHMARK
               ? take_beside_benchmark(all, out, err)
               : take_times(all, all->ledger, 0, all->time_count, out, err);
}

bool tr_ledger_take_all(tr_ledger *ledger, const tr_market *market, const tr_results *results,
                        tr_records *out, tr_error *err)
{
    tr_device *device = market->device;
    plan all = {ledger, market, results,
                .time_count = tr_market_find(market, results->time_ns[results->count - 1]) + 1,
                .lag = ledger->options.settings->study.lag};
    all.signal = find_signal(&all);
    all.span_count = tr_min_size(tr_device_task_count(device, results->count * ROW_NS),
                                 tr_min_size(device->threads, all.time_count));
    bool ok = true, is_split = can_split(&all);
    if (is_split) {
        all.times = tr_allocate(all.time_count * sizeof *all.times, err);
        all.spans = tr_allocate(all.span_count * sizeof *all.spans, err);
        ok = all.times && all.spans && find_gaps(&all, err) && cut_spans(&all, err) &&
             tr_device_share(device, all.span_count, trade_span, &all, err);
        is_split = ok && compound(&all);
        ok = ok && (!is_split || join(&all, out, err));
    }
    ok = ok && (is_split || take_whole(&all, out, err));
    for (size_t i = 0; all.spans && i < all.span_count; i++)
        tr_ledger_free(all.spans[i].ledger);
    free(all.spans);
    free(all.times);
    return ok;
}
