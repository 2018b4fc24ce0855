#include "engine/portfolio/trader.h"

#include "engine/base/memory.h"
#include "engine/portfolio/ohlc.h"
#include "kernels/portfolio/trades.h"

#include <stdlib.h>

void tr_trader_open(tr_trader *trader, tr_terms terms, tr_symbols *symbols)
{
    *trader = (tr_trader){symbols, .book = {terms, .account = {.cash = 1, .equity = 1}}};
}

void tr_trader_free(tr_trader *trader)
{
    free(trader->book.positions);
    free(trader->book.orders);
    free(trader->book.taken);
    free(trader->events);
    free(trader->candidates);
    free(trader->first_rows);
}

static bool make_room(tr_trader *trader, tr_error *err)
{
    size_t count = trader->symbol_count = tr_symbols_count(trader->symbols);
    return TR_GROW(trader->book.positions, trader->position_capacity, count, err) &&
           TR_GROW(trader->book.orders, trader->order_capacity, count, err) &&
           TR_GROW(trader->book.taken, trader->taken_capacity, count, err) &&
           TR_GROW(trader->first_rows, trader->first_row_capacity, count, err) &&
           TR_GROW(trader->events, trader->event_capacity, TR_EVENTS_PER_SYMBOL * count, err);
}

/* The positions, then the orders. */
static size_t count_items(const tr_book *book)
{
    return (size_t)book->account.position_count + book->account.order_count;
}

static tr_position *item_at(const tr_book *book, size_t i)
{
    size_t positions = book->account.position_count;
    return i < positions ? &book->positions[i] : &book->orders[i - positions];
}

bool tr_trader_load(tr_trader *trader, tr_ohlc *bars, size_t count, tr_error *err)
{
    tr_book *book = &trader->book;
    if (!make_room(trader, err) ||
        !TR_GROW(trader->candidates, trader->candidate_capacity, count, err))
        return false;
    book->candidates = trader->candidates;
    memset(trader->first_rows, 0xff, trader->symbol_count * sizeof *trader->first_rows);
    tr_ohlc_link(bars, 0, count, trader->first_rows);
    for (size_t i = 0; i < count_items(book); i++)
        item_at(book, i)->row = trader->first_rows[item_at(book, i)->symbol];
    return true;
}

static void record_trip(const tr_trader *trader, const tr_position *position, tr_reason reason,
                        tr_records *out)
{
    TR_RECORD(out->trips, tr_trip_record, tr_symbols_name(trader->symbols, position->symbol),
              (int)position->side, reason, position->entry_ns, trader->book.account.time_ns,
              position->entry_price, position->price, position->bars, position->amount,
              tr_position_pnl(position));
}

/* `equity` is that of the close before. */
static void record_event(tr_trader *trader, const tr_event *event, double equity, tr_records *out)
{
    const tr_position *position = &event->position;
    const char *symbol = tr_symbols_name(trader->symbols, position->symbol);
    int64_t time_ns = trader->book.account.time_ns;
    bool enters = position->reason == TR_REASON_ENTRY || position->reason == TR_REASON_CANCEL;
    double value = enters ? position->side * position->amount : -position->shares * position->price;
    if (isnan(event->cost)) {
        if (out->keeps & TR_KEEP_ORDERS)
            TR_RECORD(out->orders, tr_order_record, symbol, time_ns, position->reason, value);
        return;
    }
    if (out->keeps & (TR_KEEP_ORDERS | TR_KEEP_DETAILS))
        TR_RECORD(out->fills, tr_fill_record, symbol, time_ns, position->reason, value / equity,
                  value, position->price, event->cost);
    if (enters) return;
    trader->closed_pnl[position->side < 0] += tr_position_pnl(position);
    if (out->keeps & TR_KEEP_DETAILS) record_trip(trader, position, position->reason, out);
}

static tr_legs measure_legs(tr_trader *trader)
{
    const tr_book *book = &trader->book;
    tr_legs legs = {.cash = book->account.cash, .positions = book->account.position_count};
    double pnl[] = {trader->closed_pnl[0], trader->closed_pnl[1]};
    for (size_t i = 0; i < legs.positions; i++) {
        const tr_position *position = &book->positions[i];
        legs.values[position->side < 0] += position->shares * position->price;
        pnl[position->side < 0] += tr_position_pnl(position);
    }
    for (size_t side = 0; side < 2; side++) {
        legs.pnl[side] = pnl[side] - trader->pnl[side];
        trader->pnl[side] = pnl[side];
    }
    return legs;
}

void tr_trader_step(tr_trader *trader, const tr_tape *tape, tr_close_record *close, tr_records *out)
{
    tr_book *book = &trader->book;
    double equity = book->account.equity;
    book->events = trader->events;
    tr_list_candidates(tape, trader->candidates);
    close->result.gross = close->growth = tr_trade_step(book, tape);
    if (equity == 0) return;
    close->result.early_turnover = book->account.traded / equity;
    close->result.early_costs = book->account.paid / equity;
    for (const tr_event *event = trader->events; event < book->events; event++)
        record_event(trader, event, equity, out);
    close->legs = measure_legs(trader);
}

void tr_trader_sum_up(const tr_trader *trader, tr_records *out)
{
    const tr_account *account = &trader->book.account;
    out->totals.outcome = account->outcome;
    memcpy(out->totals.counts, account->counts, sizeof account->counts);
    for (size_t i = 0; out->keeps & TR_KEEP_DETAILS && i < account->position_count; i++) {
        const tr_position *position = &trader->book.positions[i];
        record_trip(trader, position, TR_REASON_OPEN, out);
        TR_RECORD(out->holdings, tr_holding_record,
                  .trade = {tr_symbols_name(trader->symbols, position->symbol), account->time_ns,
                            .price = position->price},
                  .weight = position->shares * position->price / account->equity,
                  .symbol = position->symbol);
    }
}

void tr_trader_shares(const tr_trader *trader, tr_share *shares)
{
    const tr_account *account = &trader->book.account;
    for (size_t i = 0; account->equity > 0 && i < account->position_count; i++) {
        const tr_position *position = &trader->book.positions[i];
        double weight = position->shares * position->price / account->equity;
        shares[position->symbol] = (tr_share){weight, weight, position->cost_rate};
    }
}

void tr_trader_save(const tr_trader *trader, tr_bytes *out)
{
    const tr_book *book = &trader->book;
    tr_bytes_add(out, &book->account, sizeof book->account);
    tr_bytes_add(out, trader->closed_pnl, sizeof trader->closed_pnl);
    tr_bytes_add(out, trader->pnl, sizeof trader->pnl);
    for (size_t i = 0; i < count_items(book); i++) {
        tr_position item = *item_at(book, i);
        tr_symbol_save(trader->symbols, item.symbol, out);
        item.row = item.symbol = 0;
        tr_bytes_add(out, &item, sizeof item);
    }
}

bool tr_trader_restore(tr_trader *trader, tr_cursor *in, tr_error *err)
{
    tr_book *book = &trader->book;
    tr_cursor_read(in, &book->account, sizeof book->account);
    tr_cursor_read(in, trader->closed_pnl, sizeof trader->closed_pnl);
    tr_cursor_read(in, trader->pnl, sizeof trader->pnl);
    for (size_t i = 0; i < count_items(book); i++) {
        uint32_t symbol;
        tr_position item;
        if (!tr_symbol_restore(trader->symbols, &symbol, in, err) || !make_room(trader, err))
            return false;
        tr_cursor_read(in, &item, sizeof item);
        in->failed |= book->taken[symbol] || item.reason >= TR_REASON_COUNT;
        if (in->failed) break;
        item.symbol = symbol;
        book->taken[symbol] = 1;
        *item_at(book, i) = item;
    }
    return tr_cursor_ok(in, err);
}
