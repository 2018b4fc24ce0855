/* The part of a ledger that trades towards target weights, for --score, --signal, --weight and the
 * benchmark. Its work follows the symbols that are held or have a recent value.
 *
 * As in a sweep's matrices (kernels/portfolio/portfolio.h), all is a share of the equity at the
 * last trades, and sums take the symbols in the order of their bytes. So where both apply, the two
 * give the same bits. */
#ifndef TR_REBALANCER_H
#define TR_REBALANCER_H

#include "engine/portfolio/records.h"
#include "engine/portfolio/targets.h"
#include "kernels/portfolio/portfolio.h"

/* Of one symbol. Times are numbered from 1. What every bar changes comes first. */
typedef struct {
    tr_signal signal;
    uint64_t bar_time;
    int64_t bar_ns;
    uint8_t is_listed, has_order, is_due, is_forced, lacks_cost, was_sold, was_hidden, unused;
    double price;
    double weight; /* at the price that it was bought at */
    double bought;
    double mark;       /* its price at the last trades */
    double target;     /* of its order */
    double extra_cost; /* the latest of --cost */
    double before;     /* its share before it was last traded */
    uint64_t trade_time;
    struct {
        int64_t entry_ns;
        double entry_price, amount, pnl;
        double gain; /* since the last trades, as far as pnl has it */
        uint64_t bars;
    } trip;
} tr_holding;

typedef struct {
    uint64_t time, rebalance_time, signal_time;
    int64_t time_ns, signal_ns, period_end_ns;
    double equity;
    double base;  /* the equity at the last trades */
    double level; /* equity over that */
    double fees;  /* since then, in the same unit */
    tr_outcome outcome;
    uint64_t counts[TR_COUNT_KINDS];
} tr_rebalancer_state;

typedef struct {
    tr_model model;
    const tr_settings *settings;
    tr_symbols *symbols;
    tr_rebalancer_state state;
    tr_signal_queue signals;
    tr_holding *holdings; /* of each symbol */
    uint32_t *listed;     /* those that matter now, by their bytes */
    uint32_t *active;     /* those of them that were held or due when orders were last looked at */
    double *values;
    size_t symbol_count, listed_count, active_count;
    size_t holding_capacity, listed_capacity, active_capacity, value_capacity;
} tr_rebalancer;

void tr_rebalancer_open(tr_rebalancer *self, const tr_model *model, const tr_settings *settings,
                        tr_symbols *symbols);
void tr_rebalancer_free(tr_rebalancer *self);

/* Takes every time, and fills in the close's growth, result and legs. `first_signal` is the number
 * of that time; it may be 0 until that has come. */
bool tr_rebalancer_step(tr_rebalancer *self, const tr_tape *tape, uint64_t first_signal,
                        tr_close_record *close, tr_records *out, tr_error *err);

/* As for a tr_trader. */
void tr_rebalancer_sum_up(const tr_rebalancer *self, tr_records *out);
void tr_rebalancer_shares(const tr_rebalancer *self, tr_share *shares);
void tr_rebalancer_save(const tr_rebalancer *self, tr_bytes *out);
bool tr_rebalancer_restore(tr_rebalancer *self, tr_cursor *in, tr_error *err);

/* The rest is between its two files. One bar of the portfolio, while it is being made. */
typedef struct {
    tr_rebalancer *self;
    tr_close_record *close;
    tr_records *out;
} tr_rebalancer_bar;

static inline tr_holding *tr_active_holding(const tr_rebalancer *self, size_t i)
{
    return &self->holdings[self->active[i]];
}

/* A holding's share of the equity at the last trades. */
static inline double tr_holding_value(const tr_holding *holding)
{
    if (holding->weight == 0) return 0;
    return holding->weight *
           (1 + tr_price_change(holding->bought, holding->price, holding->bought));
}

void tr_holdings_charge_borrowing(tr_rebalancer_bar bar, double years);

/* Takes the holdings' new prices into equity. */
void tr_holdings_mark(tr_rebalancer_bar bar);

/* Fills the orders that are due, at those prices. */
void tr_holdings_trade(tr_rebalancer_bar bar);

void tr_holdings_add_trip(const tr_rebalancer *self, uint32_t symbol, tr_reason reason,
                          tr_records *out);

#endif
