/* One portfolio bar by bar, on the host. */
#ifndef TR_TRACE_H
#define TR_TRACE_H

#include "engine/portfolio/sweep.h"

/* Start zeroed. */
typedef struct {
    const tr_timetable *timetable;
    double *levels; /* as tr_trade_strip gives them */
    double *traded;
    double *growth; /* of equity over each bar, after costs */
    double *equity;
    double *weights; /* a matrix, when asked for */
    size_t ruin_bar; /* the first that leaves no equity, or the count of bars */
    tr_outcome outcome;
} tr_trace;

/* Free the trace after a failure too. */
bool tr_trace_open(tr_trace *trace, const tr_timetable *timetable, tr_error *err);
void tr_trace_free(tr_trace *trace);

bool tr_trace_set(tr_trace *trace, tr_sweep *sweep, size_t set, bool with_weights, tr_error *err);

/* Equal weights in the first set's universe, with no costs. */
bool tr_trace_benchmark(tr_trace *trace, tr_sweep *sweep, tr_error *err);

/* Before a bar's costs: the growth of equity, and the traded value over equity. */
double tr_trace_gross(const tr_trace *trace, size_t bar);
double tr_trace_turnover(const tr_trace *trace, size_t bar);

/* A symbol's share of equity before a bar's trades, and after them. */
double tr_trace_before(const tr_trace *trace, size_t lane, size_t bar);
double tr_trace_after(const tr_trace *trace, size_t lane, size_t bar);

/* At any time of the market: it is 1 before the first trades. */
double tr_trace_equity(const tr_trace *trace, size_t time);

/* What a rebalance does with one symbol. */
typedef struct {
    double weight; /* after the trade */
    double weight_change;
    double value;   /* in units of the starting equity */
    bool is_forced; /* it leaves because it has no bar, or no price above 0 */
} tr_trade;

/* Both need the weights. The first takes a bar before the ruin, and moves *lane on to the next
 * symbol that is held into a rebalance there or out of it. */
bool tr_trace_find_trade(const tr_trace *trace, size_t bar, size_t *lane, tr_trade *trade);
uint64_t tr_trace_forced_exits(const tr_trace *trace);

#endif
