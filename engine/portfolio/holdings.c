/* A rebalancer's money: what its holdings earn, and what trading them costs. */
#include "engine/portfolio/rebalancer.h"

/* Books money to a holding's trip and side. */
static void earn(tr_rebalancer_bar bar, tr_holding *holding, double pnl)
{
    holding->trip.pnl += pnl;
    bar.close->legs.pnl[holding->weight < 0] += pnl;
}

void tr_holdings_charge_borrowing(tr_rebalancer_bar bar, double years)
{
    tr_rebalancer_state *state = &bar.self->state;
    double rate = bar.self->model.terms.borrow_rate * years;
    for (size_t i = 0; rate > 0 && i < bar.self->active_count; i++) {
        tr_holding *holding = tr_active_holding(bar.self, i);
        if (holding->weight >= 0) continue;
        double fee = fabs(tr_holding_value(holding)) * rate;
        state->fees += fee;
        state->outcome.costs += fee * state->base;
        bar.close->result.early_costs += fee / state->level;
        earn(bar, holding, -fee * state->base);
    }
}

void tr_holdings_mark(tr_rebalancer_bar bar)
{
    tr_rebalancer_state *state = &bar.self->state;
    double gains = 0;
    for (size_t i = 0; i < bar.self->active_count; i++) {
        tr_holding *holding = tr_active_holding(bar.self, i);
        if (holding->weight == 0) continue;
        double gain =
            holding->weight * tr_price_change(holding->mark, holding->price, holding->bought);
        gains += gain;
        if (!(bar.out->keeps & TR_KEEP_DETAILS)) continue;
        earn(bar, holding, (gain - holding->trip.gain) * state->base);
        holding->trip.gain = gain;
    }
    double level = gains + 1 - state->fees;
    bar.close->growth = level > 0 ? bar.close->growth * (level / state->level) : 0;
    bar.close->result.gross = bar.close->growth;
    state->level = level;
}

void tr_holdings_add_trip(const tr_rebalancer *self, uint32_t symbol, tr_reason reason,
                          tr_records *out)
{
    const tr_holding *holding = &self->holdings[symbol];
    TR_RECORD(out->trips, tr_trip_record, tr_symbols_name(self->symbols, symbol),
              holding->weight < 0 ? -1 : 1, reason, holding->trip.entry_ns, self->state.time_ns,
              holding->trip.entry_price, holding->price, holding->trip.bars, holding->trip.amount,
              holding->trip.pnl);
}

/* A trip is an unbroken holding on one side. `equity` is that before the trade's costs. */
static void book_trade(tr_rebalancer_bar bar, uint32_t symbol, double equity, double cost_rate)
{
    tr_holding *holding = &bar.self->holdings[symbol];
    double target = holding->target;
    if (holding->weight != 0 && target != 0 && (holding->weight < 0) == (target < 0)) {
        earn(bar, holding, -fabs(target - holding->before) * equity * cost_rate);
        return;
    }
    if (holding->weight != 0) {
        earn(bar, holding, -fabs(holding->before) * equity * cost_rate);
        tr_holdings_add_trip(bar.self, symbol,
                             holding->is_forced ? TR_REASON_STALE : TR_REASON_EXIT, bar.out);
    }
    holding->weight = target;
    holding->trip = (__typeof__(holding->trip)){.entry_ns = bar.self->state.time_ns,
                                                .entry_price = holding->price,
                                                .amount = fabs(target) * bar.self->state.base};
    earn(bar, holding, -fabs(target) * equity * cost_rate);
}

static void record(tr_rebalancer_bar bar, uint32_t symbol, double equity)
{
    const tr_holding *holding = &bar.self->holdings[symbol];
    tr_records *out = bar.out;
    double weight = holding->is_due ? holding->target : tr_holding_value(holding);
    double change = holding->is_due ? weight - holding->before : 0;
    double cost_rate = bar.self->model.terms.cost_rate + holding->extra_cost;
    tr_fill_record trade = {tr_symbols_name(bar.self->symbols, symbol),
                            bar.self->state.time_ns,
                            holding->is_forced ? TR_REASON_STALE : TR_REASON_REBALANCE,
                            change,
                            change * equity,
                            holding->price,
                            fabs(change * equity) * cost_rate};
    if (change != 0 && (out->stores_fills || out->keeps & TR_KEEP_ORDERS))
        tr_bytes_add(&out->fills, &trade, sizeof trade);
    if (!(out->keeps & TR_KEEP_DETAILS)) return;
    TR_RECORD(out->holdings, tr_holding_record, trade, weight, symbol);
    if (holding->is_due) book_trade(bar, symbol, equity, cost_rate);
}

/* The share of equity that the due orders cost. It is taken first, and targets are of the rest. */
static double pay(tr_rebalancer_bar bar, double equity)
{
    tr_rebalancer_state *state = &bar.self->state;
    double traded = 0;
    double extra = 0;
    for (size_t i = 0; i < bar.self->active_count; i++) {
        const tr_holding *holding = tr_active_holding(bar.self, i);
        if (!holding->is_due) continue;
        double trade = fabs(holding->target * state->level - tr_holding_value(holding));
        traded += trade;
        extra += holding->extra_cost > 0 ? holding->extra_cost * trade : 0;
        state->counts[TR_COUNT_NO_COST] += holding->lacks_cost && trade > 0;
    }
    double turnover = traded / state->level;
    double paid = bar.self->model.terms.cost_rate * turnover + extra / state->level;
    paid = paid < 1 ? paid : 1;
    state->outcome.turnover += turnover;
    state->outcome.costs += equity * paid;
    tr_bar_result *result = &bar.close->result;
    if (bar.self->model.at_open) {
        result->early_turnover = turnover;
        result->early_costs += bar.close->growth * paid;
    } else {
        result->turnover = turnover;
        result->paid = paid;
    }
    return paid;
}

void tr_holdings_trade(tr_rebalancer_bar bar)
{
    tr_rebalancer_state *state = &bar.self->state;
    double equity = state->equity * bar.close->growth;
    double left = 1 - pay(bar, equity);
    bar.close->growth *= left;
    state->base = state->equity * bar.close->growth;
    if (state->base == 0) return;
    for (size_t i = 0; i < bar.self->active_count; i++) {
        tr_holding *holding = tr_active_holding(bar.self, i);
        if (!holding->is_due && holding->weight == 0) continue;
        if (holding->is_due) {
            holding->before = tr_holding_value(holding) / state->level;
            holding->trade_time = state->time;
        } else {
            holding->weight /= state->level * left;
        }
        if (bar.out->keeps & (TR_KEEP_DETAILS | TR_KEEP_ORDERS))
            record(bar, bar.self->active[i], equity);
        holding->mark = holding->price;
        holding->trip.gain = 0;
        if (!holding->is_due) continue;
        state->counts[TR_COUNT_FORCED] += holding->is_forced;
        holding->was_sold = holding->is_forced && holding->bar_time != state->time;
        holding->weight = holding->target;
        holding->bought = holding->price;
        holding->has_order = holding->is_due = holding->is_forced = false;
    }
    state->level = 1;
    state->fees = 0;
}
