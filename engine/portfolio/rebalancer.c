/* A rebalancer's orders: when they are made, for which weights, and when they are due. */
#include "engine/portfolio/rebalancer.h"

#include "engine/bars/schedule.h"
#include "engine/base/memory.h"

#include <stdlib.h>

void tr_rebalancer_open(tr_rebalancer *self, const tr_model *model, const tr_settings *settings,
                        tr_symbols *symbols)
{
    *self =
        (tr_rebalancer){*model, settings, symbols,
                        .state = {.period_end_ns = INT64_MIN, .equity = 1, .base = 1, .level = 1}};
}

void tr_rebalancer_free(tr_rebalancer *self)
{
    free(self->signals.items);
    free(self->holdings);
    free(self->listed);
    free(self->active);
    free(self->values);
}

static bool make_room(tr_rebalancer *self, tr_error *err)
{
    size_t count = self->symbol_count = tr_symbols_count(self->symbols);
    return TR_GROW(self->holdings, self->holding_capacity, count, err) &&
           TR_GROW(self->listed, self->listed_capacity, count, err) &&
           TR_GROW(self->active, self->active_capacity, count, err) &&
           TR_GROW(self->values, self->value_capacity, 2 * count, err);
}

static void list(tr_rebalancer *self, uint32_t symbol)
{
    size_t low = 0;
    for (size_t high = self->listed_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (tr_symbols_compare(&self->listed[middle], &symbol, self->symbols) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    memmove(self->listed + low + 1, self->listed + low,
            (self->listed_count++ - low) * sizeof *self->listed);
    self->listed[low] = symbol;
    self->holdings[symbol].is_listed = true;
}

/* Counts a symbol that would have been traded, had the last rebalance not come after `time`, in a
 * gap that has now ended. */
static void note_gap(tr_rebalancer *self, tr_holding *holding, uint64_t time)
{
    if (self->state.rebalance_time <= time || self->model.holds || holding->was_hidden) return;
    const tr_signal *signal = &holding->signal;
    holding->was_hidden = signal->is_inside && !isnan(signal->value) &&
                          (signal->value != 0 || self->model.kind == TR_BY_SCORE);
    self->state.counts[TR_COUNT_HIDDEN_BY_GAP] += holding->was_hidden;
}

static void end_gap(tr_rebalancer *self, tr_holding *holding)
{
    note_gap(self, holding, holding->bar_time);
    self->state.counts[TR_COUNT_SOLD_IN_GAP] += holding->was_sold && !self->model.holds;
    holding->was_sold = false;
}

/* Loops over all symbols work on copies, which no store to a holding can change. */
static void take_bars(tr_rebalancer *self, const tr_tape *tape)
{
    tr_holding *holdings = self->holdings;
    uint64_t time = self->state.time;
    int64_t time_ns = tape->time_ns;
    bool at_open = self->model.at_open;
    for (const tr_ohlc *bar = tape->bars + tape->begin, *end = tape->bars + tape->end; bar < end;
         bar++) {
        tr_holding *holding = &holdings[bar->symbol];
        if (holding->bar_time + 1 != time) end_gap(self, holding);
        holding->bar_time = time;
        holding->bar_ns = time_ns;
        holding->price = at_open ? bar->open : bar->close;
    }
}

static void take_costs(tr_rebalancer *self, const tr_tape *tape)
{
    for (uint32_t row = tape->begin; row < tape->end; row++) {
        tr_holding *holding = &self->holdings[tape->bars[row].symbol];
        double cost = tr_rule_at(tape, TR_RULE_COST, row);
        holding->lacks_cost = !tr_is_cost(cost);
        holding->extra_cost = holding->lacks_cost ? 0 : cost;
    }
}

static void lengthen_trips(tr_rebalancer *self)
{
    for (size_t i = 0; i < self->active_count; i++) {
        tr_holding *holding = tr_active_holding(self, i);
        holding->trip.bars += holding->bar_time == self->state.time && holding->weight != 0;
    }
}

static void take_signals(tr_rebalancer *self)
{
    tr_holding *holdings = self->holdings;
    size_t lag = self->settings->study.lag, count;
    const tr_signal *signals = tr_signals_take(&self->signals, self->state.time, lag, &count);
    for (const tr_signal *signal = signals; count && signal < signals + count; signal++) {
        tr_holding *holding = &holdings[signal->symbol];
        if (holding->signal.time + 1 != signal->time)
            note_gap(self, holding, holding->signal.time + lag);
        holding->signal = *signal;
        if (signal->is_inside && !holding->is_listed) list(self, signal->symbol);
    }
    if (count == 0) return;
    self->state.signal_time = signals[count - 1].time;
    self->state.signal_ns = signals[count - 1].time_ns;
}

static inline bool is_tradable(const tr_rebalancer *self, const tr_holding *holding)
{
    return holding->bar_time == self->state.time && holding->price > 0;
}

static inline bool has_value(const tr_rebalancer *self, const tr_holding *holding)
{
    const tr_signal *signal = &holding->signal;
    return signal->is_inside &&
           (signal->time == self->state.signal_time ||
            (self->model.holds && !tr_has_elapsed(signal->time_ns, self->state.signal_ns,
                                                  self->model.terms.max_gap_ns)));
}

/* The benchmark leaves no money aside for symbols that it cannot buy. */
static bool is_weighed(const tr_rebalancer *self, const tr_holding *holding)
{
    return has_value(self, holding) && (self->model.kind != TR_BY_EQUAL_WEIGHTS ||
                                        self->model.holds || is_tradable(self, holding));
}

static bool rebalances_now(tr_rebalancer *self, uint64_t first_signal)
{
    const tr_study_settings *study = &self->settings->study;
    tr_rebalancer_state *state = &self->state;
    if (!first_signal || state->time < first_signal + study->lag) return false;
    if (study->every.bars)
        return (state->time - first_signal - study->lag) % study->every.bars == 0;
    if (state->time_ns < state->period_end_ns) return false;
    tr_schedule periods =
        tr_schedule_of(study->every.period, (tr_hours){0}, self->settings->calendar);
    state->period_end_ns = tr_schedule_bar(&periods, state->time_ns).end_ns;
    return true;
}

/* New orders replace any that wait. */
static void place_orders(tr_rebalancer *self, tr_records *out)
{
    tr_rebalancer_state *state = &self->state;
    state->rebalance_time = state->time;
    size_t count = 0;
    for (size_t i = 0; i < self->listed_count; i++) {
        tr_holding *holding = &self->holdings[self->listed[i]];
        holding->has_order = is_weighed(self, holding);
        if (holding->has_order) self->values[count++] = holding->signal.value;
    }
    tr_weigh(self->model.kind, &self->settings->study, self->values, count, self->values + count);
    const double *weight = self->values;
    for (size_t i = 0; i < self->listed_count; i++) {
        tr_holding *holding = &self->holdings[self->listed[i]];
        holding->target = holding->has_order ? *weight++ : 0;
        holding->has_order = (holding->target != 0) | (holding->weight != 0);
        if (out->keeps & TR_KEEP_ORDERS && holding->has_order)
            TR_RECORD(out->orders, tr_order_record, tr_symbols_name(self->symbols, self->listed[i]),
                      state->time_ns, TR_REASON_REBALANCE,
                      (holding->target * state->level - tr_holding_value(holding)) * state->base);
    }
}

/* What cannot be bought is not held either. False if nothing is to be traded. */
static bool decide(const tr_rebalancer *self, tr_holding *holding)
{
    if (is_tradable(self, holding)) return holding->has_order;
    bool has_bar = holding->bar_time == self->state.time;
    bool is_stale =
        self->model.holds && !has_bar &&
        tr_has_elapsed(holding->bar_ns, self->state.time_ns, self->model.terms.max_gap_ns);
    if (!is_stale && !(holding->has_order && (has_bar || !self->model.holds))) return false;
    holding->target = 0;
    holding->has_order = holding->is_forced = holding->weight != 0;
    return holding->is_forced;
}

/* Also drops from the lists the symbols that no longer matter. Which are held is as good as random,
 * so that decides no branch. */
static bool find_due_orders(tr_rebalancer *self)
{
    bool any = false;
    size_t listed = 0, active = 0;
    for (size_t i = 0; i < self->listed_count; i++) {
        uint32_t symbol = self->listed[listed] = self->active[active] = self->listed[i];
        tr_holding *holding = &self->holdings[symbol];
        bool is_due = decide(self, holding), is_held = holding->weight != 0;
        holding->is_due = is_due;
        any |= is_due;
        active += is_due | is_held;
        listed += holding->is_listed = has_value(self, holding) || is_held || holding->has_order;
    }
    self->listed_count = listed;
    self->active_count = active;
    return any;
}

static void measure_legs(const tr_rebalancer *self, tr_legs *legs)
{
    for (size_t i = 0; i < self->active_count; i++) {
        const tr_holding *holding = tr_active_holding(self, i);
        legs->values[holding->weight < 0] += tr_holding_value(holding) * self->state.base;
        legs->positions += holding->weight != 0;
    }
    legs->cash = self->state.base * self->state.level - legs->values[0] - legs->values[1];
}

bool tr_rebalancer_step(tr_rebalancer *self, const tr_tape *tape, uint64_t first_signal,
                        tr_close_record *close, tr_records *out, tr_error *err)
{
    tr_rebalancer_state *state = &self->state;
    tr_rebalancer_bar bar = {self, close, out};
    close->result.gross = close->growth = 1;
    if (state->equity == 0) return true;
    if (!make_room(self, err)) return false;
    state->time++;
    tr_holdings_charge_borrowing(bar, tr_years_between(state->time_ns, tape->time_ns));
    state->time_ns = tape->time_ns;
    take_bars(self, tape);
    if (self->model.terms.given >> TR_RULE_COST & 1) take_costs(self, tape);
    if (out->keeps & TR_KEEP_DETAILS) lengthen_trips(self);
    /* With a lag of 1 the queue is empty in between, and so stays in the cache. */
    take_signals(self);
    if (!tr_signals_add(&self->signals, tape, state->time, err)) return false;
    take_signals(self);
    tr_holdings_mark(bar);
    if (close->growth > 0) {
        bool rebalances = rebalances_now(self, first_signal);
        if (rebalances) place_orders(self, out);
        bool may_trade = rebalances || self->model.holds;
        if ((may_trade && find_due_orders(self)) || rebalances) tr_holdings_trade(bar);
    }
    if (self->model.at_open && close->growth > 0) {
        for (uint32_t row = tape->begin; row < tape->end; row++)
            self->holdings[tape->bars[row].symbol].price = tape->bars[row].close;
        tr_holdings_mark(bar);
    }
    state->equity *= close->growth;
    if (out->keeps & TR_KEEP_DETAILS) measure_legs(self, &close->legs);
    return true;
}

void tr_rebalancer_sum_up(const tr_rebalancer *self, tr_records *out)
{
    out->totals.outcome = self->state.outcome;
    memcpy(out->totals.counts, self->state.counts, sizeof self->state.counts);
    for (size_t i = 0; out->keeps & TR_KEEP_DETAILS && i < self->listed_count; i++)
        if (self->holdings[self->listed[i]].weight != 0)
            tr_holdings_add_trip(self, self->listed[i], TR_REASON_OPEN, out);
}

void tr_rebalancer_shares(const tr_rebalancer *self, tr_share *shares)
{
    for (size_t symbol = 0; self->state.equity > 0 && symbol < self->symbol_count; symbol++) {
        const tr_holding *holding = &self->holdings[symbol];
        double after = tr_holding_value(holding) / self->state.level;
        bool was_traded = holding->trade_time == self->state.time && !self->model.at_open;
        shares[symbol] = (tr_share){after, was_traded ? holding->before : after,
                                    self->model.terms.cost_rate + holding->extra_cost};
    }
}

void tr_rebalancer_save(const tr_rebalancer *self, tr_bytes *out)
{
    tr_bytes_add(out, &self->state, sizeof self->state);
    tr_signals_save(&self->signals, self->symbols, out);
    for (uint32_t symbol = 0; symbol < self->symbol_count; symbol++) {
        tr_holding holding = self->holdings[symbol];
        if (!holding.bar_time) continue;
        holding.signal.symbol = 0;
        tr_bytes_add_u64(out, true);
        tr_symbol_save(self->symbols, symbol, out);
        tr_bytes_add(out, &holding, sizeof holding);
    }
    tr_bytes_add_u64(out, false);
}

bool tr_rebalancer_restore(tr_rebalancer *self, tr_cursor *in, tr_error *err)
{
    tr_cursor_read(in, &self->state, sizeof self->state);
    if (!tr_signals_restore(&self->signals, self->symbols, in, err)) return false;
    while (tr_cursor_u64(in)) {
        uint32_t symbol;
        if (!tr_symbol_restore(self->symbols, &symbol, in, err) || !make_room(self, err))
            return false;
        tr_holding *holding = &self->holdings[symbol];
        in->failed |= holding->is_listed;
        tr_cursor_read(in, holding, sizeof *holding);
        if (!in->failed && holding->is_listed) list(self, symbol);
    }
    for (size_t i = 0; i < self->listed_count; i++)
        self->active[self->active_count++] = self->listed[i];
    return tr_cursor_ok(in, err);
}
