#include "engine/portfolio/trace.h"

#include <stdlib.h>

/* The benchmark's tile is a panel of finished weights. */
#define TR_TILE_SETS 1
#define TR_TILE_PANELS 1
#define TR_TILE_CONSTANTS 0
#define tr_member_defined(values, constants, member) true
#define tr_member_add(values, constants, member, factor, sum) \
    ((void)(constants), (void)(member), (sum) + (values)[0] * (factor))
#include "kernels/portfolio/tile.h"

bool tr_trace_open(tr_trace *trace, const tr_timetable *timetable, tr_error *err)
{
    trace->timetable = timetable;
    trace->levels = calloc(timetable->stride, sizeof(double));
    trace->traded = calloc(timetable->stride, sizeof(double));
    trace->growth = calloc(timetable->stride, sizeof(double));
    trace->weights = calloc(timetable->cells + 1, sizeof(double));
    return (trace->levels && trace->traded && trace->growth && trace->weights) ||
           tr_fail_memory(err);
}

void tr_trace_free(tr_trace *trace)
{
    free(trace->levels);
    free(trace->traded);
    free(trace->growth);
    free(trace->weights);
}

static void settle(tr_trace *trace, double cost_rate)
{
    size_t bar_count = trace->timetable->bar_count;
    memcpy(trace->growth, trace->levels, bar_count * sizeof(double));
    trace->outcome = tr_settle(trace->growth, trace->traded, trace->timetable->rebalances,
                               (uint32_t)bar_count, cost_rate);
    double equity = 1;
    for (trace->ruin_bar = 0; trace->ruin_bar < bar_count; trace->ruin_bar++) {
        equity *= trace->growth[trace->ruin_bar];
        if (equity == 0) break;
    }
}

bool tr_trace_set(tr_trace *trace, tr_sweep *sweep, size_t set, bool with_weights, double cost_rate,
                  tr_error *err)
{
    if (!tr_sweep_trace(sweep, set, trace->levels, trace->traded,
                        with_weights ? trace->weights : NULL, err))
        return false;
    settle(trace, cost_rate);
    return true;
}

bool tr_trace_benchmark(tr_trace *trace, tr_sweep *sweep, tr_error *err)
{
    size_t stride = trace->timetable->stride;
    double *const end = trace->weights + trace->timetable->cells;
    if (!tr_sweep_shares(sweep, 0, trace->weights, err)) return false;
    double *shares = memset(trace->growth, 0, stride * sizeof(double));
    for (const double *line = trace->weights; line < end; line += stride)
        for (size_t bar = 0; bar < stride; bar++)
            shares[bar] += line[bar] != 0;
    for (size_t bar = 0; bar < stride; bar++)
        shares[bar] = 1 / shares[bar];
    for (double *line = trace->weights; line < end; line += stride)
        for (size_t bar = 0; bar < stride; bar++)
            line[bar] = line[bar] != 0 ? shares[bar] : 0;
    for (size_t bar = 0; bar < trace->timetable->bar_count; bar += TR_STRIP)
        tr_trade_strip(&(tr_portfolio_tile){.panels = trace->weights}, trace->timetable->change,
                       stride, trace->timetable->cells, bar, trace->levels, trace->traded);
    settle(trace, 0);
    return true;
}

double tr_trace_gross(const tr_trace *trace, size_t bar)
{
    if (bar >= trace->ruin_bar) return trace->growth[bar];
    bool drifted = bar > 0 && !trace->timetable->rebalances[bar - 1];
    return trace->levels[bar] / (drifted ? trace->levels[bar - 1] : 1);
}

double tr_trace_turnover(const tr_trace *trace, size_t bar)
{
    bool trades = bar < trace->ruin_bar && trace->timetable->rebalances[bar];
    return trades ? trace->traded[bar] / trace->levels[bar] : 0;
}

double tr_trace_before(const tr_trace *trace, size_t lane, size_t bar)
{
    if (bar >= trace->ruin_bar) return 0;
    size_t cell = lane * trace->timetable->stride + bar;
    return trace->weights[cell] * (1 + trace->timetable->change[cell]) / trace->levels[bar];
}

double tr_trace_after(const tr_trace *trace, size_t lane, size_t bar)
{
    if (bar >= trace->ruin_bar || !trace->timetable->rebalances[bar])
        return tr_trace_before(trace, lane, bar);
    return trace->weights[lane * trace->timetable->stride + bar + 1];
}
