#include "engine/base/memory.h"
#include "engine/portfolio/ledger_parts.h"
#include "engine/portfolio/ohlc.h"

#include <stdlib.h>

enum { STATE_VERSION = 1, ROWS_WORTH_A_THREAD = 1 << 13, ROWS_IN_CACHE = 1 << 12 };

#define NO_SYMBOL UINT32_MAX

tr_ledger *tr_ledger_new(const tr_ledger_options *options, tr_error *err)
{
    tr_model model;
    const tr_columns *columns = options->columns;
    bool ok = tr_model_read(&model, options->settings, err) &&
              tr_model_check(options->settings, options->graph, err) &&
              (!columns->ticks ||
               tr_fail_usage(err, "a strategy trades on bars; give --bar, such as --bar 1m"));
    tr_ledger *ledger = ok ? tr_allocate(sizeof *ledger, err) : NULL;
    if (!ledger) return NULL;
    *ledger =
        (tr_ledger){*options, model, .state = {.equity = 1, .benchmark = 1}, .chart = NO_SYMBOL};
    for (size_t i = 0; i < TR_PRICE_COUNT; i++)
        ledger->prices[i] = tr_columns_find(columns, tr_price_names[i], strlen(tr_price_names[i]));
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++)
        ledger->constants[rule] = tr_rule_constant(options->graph, rule);
    tr_trader_open(&ledger->trader, model.terms, columns->symbols);
    tr_rebalancer_open(&ledger->rebalancer, &model, options->settings, columns->symbols);
    tr_benchmark_open(&ledger->benchmark, &model, options->settings, columns->symbols,
                      options->benchmark);
    return ledger;
}

void tr_ledger_free(tr_ledger *ledger)
{
    if (!ledger) return;
    tr_queue_free(ledger->thread);
    tr_trader_free(&ledger->trader);
    tr_rebalancer_free(&ledger->rebalancer);
    tr_benchmark_free(&ledger->benchmark);
    free(ledger->bars);
    free(ledger->times);
    free(ledger);
}

static bool enters(const tr_ledger *ledger)
{
    return ledger->model.kind == TR_BY_ENTRY && !ledger->only_follows;
}

static bool has_started(const tr_ledger *ledger)
{
    return ledger->state.first_signal &&
           ledger->state.times >= ledger->state.first_signal + ledger->model.bars_to_start;
}

void tr_ledger_label(const tr_ledger *ledger, tr_records *out)
{
    out->set = ledger->options.set;
    out->keeps = ledger->options.keeps;
    out->stores_fills = !ledger->model.fits_matrices;
    out->dates_only = ledger->options.columns->dates_only;
    out->calendar = ledger->options.columns->calendar;
}

void tr_ledger_find_rules(const tr_ledger *ledger, const tr_results *results, size_t first_row,
                          tr_tape *tape)
{
    size_t column = results->column_count;
    for (size_t rule = TR_RULE_COUNT; rule-- > 0;)
        tape->rules[rule] = tr_graph_rule_varies(ledger->options.graph, rule)
                                ? (tr_series){results->columns[--column] + first_row, TR_NO_ROW}
                                : (tr_series){&ledger->constants[rule], 0};
}

/* Target weights need no range, unless it is to be drawn, and seldom an open. */
static unsigned prices_read(const tr_ledger *ledger)
{
    if (enters(ledger) || ledger->options.keeps & TR_KEEP_DETAILS) return TR_ALL_PRICES;
    return (unsigned)ledger->model.at_open << TR_PRICE_OPEN;
}

static const double *prices_or_closes(const tr_ledger *ledger, const tr_results *results,
                                      size_t price)
{
    bool is_read = prices_read(ledger) >> price & 1 && ledger->prices[price] >= 0;
    return results->columns[ledger->prices[is_read ? price : TR_PRICE_CLOSE]];
}

static uint32_t first_ordered(const tr_ledger *ledger)
{
    const tr_rebalancer *rebalancer = &ledger->rebalancer;
    if (ledger->trader.book.account.order_count) return ledger->trader.book.orders[0].symbol;
    for (size_t i = 0; i < rebalancer->listed_count; i++)
        if (rebalancer->holdings[rebalancer->listed[i]].weight != 0) return rebalancer->listed[i];
    return NO_SYMBOL;
}

static void add_candle(const tr_ledger *ledger, const tr_tape *tape, uint32_t symbol,
                       tr_records *out)
{
    const tr_ohlc *bar = tr_tape_find(tape, symbol);
    if (!bar) return;
    const int *has = ledger->prices;
    TR_RECORD(out->candles, tr_candle_record, tr_symbols_name(ledger->trader.symbols, symbol),
              tape->time_ns, has[TR_PRICE_OPEN] < 0 ? TR_NAN : bar->open,
              has[TR_PRICE_HIGH] < 0 ? TR_NAN : bar->high,
              has[TR_PRICE_LOW] < 0 ? TR_NAN : bar->low, bar->close);
}

static void add_candles(tr_ledger *ledger, const tr_tape *tape, tr_records *out)
{
    const tr_texts *names = &ledger->options.settings->study.charts;
    uint32_t symbol;
    for (size_t i = 0; i < names->count; i++)
        if (tr_symbols_find(ledger->trader.symbols, names->items[i].text,
                            strlen(names->items[i].text), &symbol))
            add_candle(ledger, tape, symbol, out);
    if (names->count) return;
    if (ledger->chart == NO_SYMBOL) ledger->chart = first_ordered(ledger);
    add_candle(ledger, tape, ledger->chart, out);
}

static bool trade(tr_ledger *ledger, const tr_tape *tape, tr_close_record *close, tr_records *out,
                  tr_error *err)
{
    if (ledger->only_follows) return true;
    if (!enters(ledger))
        return tr_rebalancer_step(&ledger->rebalancer, tape, ledger->state.first_signal, close, out,
                                  err);
    if (close->is_scored)
        tr_trader_step(&ledger->trader, tape, close, out);
    else
        close->legs.cash = 1;
    return true;
}

/* Cuts the rows into times, and looks for the first signal among them. */
static bool list_times(tr_ledger *ledger, const int64_t *time_ns, size_t count, tr_error *err)
{
    int64_t start_ns = ledger->options.start_ns;
    ledger->time_count = 0;
    for (tr_tape tape = ledger->tape; tape.begin < count; tape.begin = tape.end) {
        tape.time_ns = ledger->state.last_ns = time_ns[tape.begin];
        tape.end = (uint32_t)tr_time_end(time_ns, count, tape.begin);
        ledger->state.times++;
        if (!ledger->state.first_signal && tape.time_ns >= start_ns &&
            (start_ns != INT64_MIN || tr_model_is_defined(&ledger->model, &tape))) {
            ledger->state.first_signal = ledger->state.times;
            ledger->state.signal_ns = tape.time_ns;
        }
        if (!TR_GROW(ledger->times, ledger->time_capacity, ledger->time_count + 1, err))
            return false;
        ledger->times[ledger->time_count++] =
            (struct tr_ledger_time){tape.time_ns, tape.end, has_started(ledger), 1};
    }
    return true;
}

static void advance(tr_tape *tape, const struct tr_ledger_time *time)
{
    tape->begin = tape->end;
    tape->end = time->end;
    tape->time_ns = time->time_ns;
}

static bool follow_benchmark(void *context, tr_cursor *payload, tr_error *err)
{
    (void)payload;
    tr_ledger *ledger = context;
    tr_tape tape = ledger->tape;
    for (size_t i = 0; i < ledger->time_count; i++) {
        tr_close_record close = {.is_scored = ledger->times[i].is_scored};
        advance(&tape, &ledger->times[i]);
        if (!tr_benchmark_step(&ledger->benchmark, &tape, ledger->state.first_signal, &close, err))
            return false;
        ledger->times[i].benchmark_growth = close.benchmark_growth;
    }
    return true;
}

static bool trade_times(tr_ledger *ledger, tr_records *out, tr_error *err)
{
    tr_tape tape = ledger->tape;
    for (size_t i = 0; i < ledger->time_count; i++) {
        advance(&tape, &ledger->times[i]);
        tr_close_record close = {tape.time_ns, ledger->times[i].is_scored, .growth = 1};
        if (!trade(ledger, &tape, &close, out, err)) return false;
        close.equity = ledger->state.equity *= close.growth;
        tr_bytes_add(&out->closes, &close, sizeof close);
        if (out->keeps & TR_KEEP_DETAILS) add_candles(ledger, &tape, out);
    }
    return tr_records_ok(out, err);
}

/* The benchmark holds every symbol, so it is as much work as the strategy, or more. */
static bool trade_beside_benchmark(tr_ledger *ledger, tr_records *out, tr_error *err)
{
    if (!ledger->thread) ledger->thread = tr_queue_new((tr_queue_handler){.context = ledger}, err);
    if (!ledger->thread || !tr_queue_send(ledger->thread, follow_benchmark, "", 0, err))
        return false;
    bool ok = trade_times(ledger, out, err);
    return tr_queue_wait(ledger->thread, ok ? err : &(tr_error){0}) && ok;
}

/* The bars in hand are those of so many of the results' rows. */
static bool take_bars(tr_ledger *ledger, const tr_results *results, size_t first_row, size_t count,
                      tr_records *out, tr_error *err)
{
    size_t first = out->closes.length / sizeof(tr_close_record);
    tr_ledger_label(ledger, out);
    ledger->tape = (tr_tape){.bars = ledger->bars};
    tr_ledger_find_rules(ledger, results, first_row, &ledger->tape);
    if ((enters(ledger) && !tr_trader_load(&ledger->trader, ledger->bars, count, err)) ||
        !list_times(ledger, results->time_ns + first_row, count, err))
        return false;
    bool follows = out->keeps & TR_KEEP_BENCHMARK;
    bool ok =
        follows && ledger->options.has_thread && count >= ROWS_WORTH_A_THREAD
            ? trade_beside_benchmark(ledger, out, err)
            : trade_times(ledger, out, err) && (!follows || follow_benchmark(ledger, NULL, err));
    for (size_t i = 0; ok && i < ledger->time_count; i++) {
        tr_close_record *close = (tr_close_record *)(void *)out->closes.data + first + i;
        close->benchmark_growth = ledger->times[i].benchmark_growth;
        close->benchmark = ledger->state.benchmark *= close->benchmark_growth;
    }
    return ok;
}

bool tr_ledger_take(tr_ledger *ledger, const tr_results *results, tr_records *out, tr_error *err)
{
    if (!TR_GROW(ledger->bars, ledger->bar_capacity, results->count, err)) return false;
    const double *open = prices_or_closes(ledger, results, TR_PRICE_OPEN);
    const double *high = prices_or_closes(ledger, results, TR_PRICE_HIGH);
    const double *low = prices_or_closes(ledger, results, TR_PRICE_LOW);
    const double *close = prices_or_closes(ledger, results, TR_PRICE_CLOSE);
    for (size_t row = 0; row < results->count; row++)
        ledger->bars[row] =
            tr_ohlc_of(results->symbol[row], open[row], high[row], low[row], close[row]);
    return take_bars(ledger, results, 0, results->count, out, err);
}

bool tr_ledger_take_times(tr_ledger *ledger, const tr_market *market, const tr_results *results,
                          tr_time_range times, tr_records *out, tr_error *err)
{
    for (size_t end; times.first < times.end; times.first = end) {
        end = tr_min_size(tr_market_reach(market, times.first, ROWS_IN_CACHE), times.end);
        size_t row = market->offsets[times.first], count = market->offsets[end] - row;
        if (!TR_GROW(ledger->bars, ledger->bar_capacity, count, err)) return false;
        tr_market_bars(market, prices_read(ledger), row, count, ledger->bars);
        if (!take_bars(ledger, results, row, count, out, err)) return false;
    }
    return true;
}

bool tr_ledger_sum_up(const tr_ledger *ledger, tr_records *out, tr_error *err)
{
    tr_ledger_label(ledger, out);
    out->totals = (tr_totals){.times = ledger->state.times,
                              .has_signalled = ledger->state.first_signal,
                              .has_started = has_started(ledger),
                              .signal_ns = ledger->state.signal_ns,
                              .last_ns = ledger->state.last_ns};
    if (enters(ledger))
        tr_trader_sum_up(&ledger->trader, out);
    else
        tr_rebalancer_sum_up(&ledger->rebalancer, out);
    return tr_benchmark_sum_up(&ledger->benchmark, &out->totals, err) && tr_records_ok(out, err);
}

void tr_ledger_shares(const tr_ledger *ledger, tr_share *shares)
{
    for (size_t symbol = 0; symbol < tr_symbols_count(ledger->trader.symbols); symbol++)
        shares[symbol] = (tr_share){.cost_rate = ledger->model.terms.cost_rate};
    tr_trader_shares(&ledger->trader, shares);
    tr_rebalancer_shares(&ledger->rebalancer, shares);
}

void tr_ledger_save(const tr_ledger *ledger, tr_bytes *out)
{
    tr_bytes_add_u64(out, STATE_VERSION);
    tr_bytes_add(out, &ledger->state, sizeof ledger->state);
    tr_bytes_add_u64(out, ledger->chart != NO_SYMBOL);
    if (ledger->chart != NO_SYMBOL) tr_symbol_save(ledger->trader.symbols, ledger->chart, out);
    tr_trader_save(&ledger->trader, out);
    tr_rebalancer_save(&ledger->rebalancer, out);
    tr_benchmark_save(&ledger->benchmark, out);
}

bool tr_ledger_restore(tr_ledger *ledger, tr_cursor *in, tr_error *err)
{
    if (tr_cursor_u64(in) > STATE_VERSION)
        return tr_fail(err, "the saved ledger is from a newer version of tickrank");
    tr_cursor_read(in, &ledger->state, sizeof ledger->state);
    return (!tr_cursor_u64(in) ||
            tr_symbol_restore(ledger->trader.symbols, &ledger->chart, in, err)) &&
           tr_trader_restore(&ledger->trader, in, err) &&
           tr_rebalancer_restore(&ledger->rebalancer, in, err) &&
           tr_benchmark_restore(&ledger->benchmark, in, err);
}
