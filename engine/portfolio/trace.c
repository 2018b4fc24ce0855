#include "engine/portfolio/trace.h"

#include <stdlib.h>

/* The benchmark's bundle is a matrix of finished weights. */
#define TR_BUNDLE_SETS 1
#define TR_BUNDLE_MATRICES 1
#define TR_BUNDLE_CONSTANTS 0
#define tr_member_defined(values, constants, member) true
#define tr_member_add(values, constants, member, factor, sum) \
    ((void)(constants), (void)(member), (sum) + (values)[0] * (factor))
#include "kernels/portfolio/bundle.h"

bool tr_trace_open(tr_trace *trace, const tr_timetable *timetable, tr_error *err)
{
    trace->timetable = timetable;
    size_t stride = timetable->stride;
    trace->levels = calloc(4 * stride + timetable->cells + 1, sizeof(double));
    if (!trace->levels) return tr_fail_memory(err);
    trace->traded = trace->levels + stride;
    trace->growth = trace->traded + stride;
    trace->equity = trace->growth + stride;
    trace->weights = trace->equity + stride;
    return true;
}

void tr_trace_free(tr_trace *trace)
{
    free(trace->levels); /* the other arrays follow it */
}

static void settle(tr_trace *trace, double cost_rate)
{
    size_t bar_count = trace->timetable->bar_count;
    memcpy(trace->growth, trace->levels, bar_count * sizeof(double));
    trace->outcome = tr_settle(trace->growth, trace->traded, trace->timetable->rebalances,
                               (uint32_t)bar_count, cost_rate);
    tr_compound(trace->growth, bar_count, trace->equity);
    trace->ruin_bar = 0;
    while (trace->ruin_bar < bar_count && trace->equity[trace->ruin_bar] != 0)
        trace->ruin_bar++;
}

bool tr_trace_set(tr_trace *trace, tr_sweep *sweep, size_t set, bool with_weights, tr_error *err)
{
    if (!tr_sweep_load_set(sweep, set, err) ||
        !tr_sweep_trace(sweep, trace->levels, trace->traded, with_weights ? trace->weights : NULL,
                        err))
        return false;
    settle(trace, sweep->strategy->cost_rate);
    return true;
}

bool tr_trace_benchmark(tr_trace *trace, tr_sweep *sweep, tr_error *err)
{
    size_t stride = trace->timetable->stride;
    double *const end = trace->weights + trace->timetable->cells;
    if (!tr_sweep_load_set(sweep, 0, err) || !tr_sweep_shares(sweep, trace->weights, err))
        return false;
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
        tr_trade_strip(&(tr_bundle){.matrices = trace->weights}, trace->timetable->change, stride,
                       trace->timetable->cells, bar, trace->levels, trace->traded);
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

double tr_trace_equity(const tr_trace *trace, size_t time)
{
    size_t first = trace->timetable->first_time;
    return time < first ? 1 : trace->equity[time - first];
}

/* Whether a symbol has a bar at this time, with a price above 0. */
static bool is_tradable(const tr_market *market, size_t time, size_t lane)
{
    size_t low = market->offsets[time];
    for (size_t high = market->offsets[time + 1]; low < high;) {
        size_t middle = (low + high) / 2;
        if (tr_market_lane(market, middle) == lane) return tr_market_close(market, middle) > 0;
        if (tr_market_lane(market, middle) < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static bool is_forced(const tr_trace *trace, size_t lane, size_t bar)
{
    const tr_timetable *timetable = trace->timetable;
    size_t cell = lane * timetable->stride + bar;
    return timetable->rows[cell + 1] == TR_NO_ROW && trace->weights[cell] != 0 &&
           !is_tradable(timetable->market, timetable->first_time + bar, lane);
}

uint64_t tr_trace_forced_exits(const tr_trace *trace)
{
    uint64_t count = 0;
    for (size_t lane = 0; lane < trace->timetable->market->lane_count; lane++)
        for (size_t bar = 0; bar < trace->ruin_bar; bar++)
            count += trace->timetable->rebalances[bar] && is_forced(trace, lane, bar);
    return count;
}

bool tr_trace_find_trade(const tr_trace *trace, size_t bar, size_t *lane, tr_trade *trade)
{
    const tr_timetable *timetable = trace->timetable;
    for (; timetable->rebalances[bar] && *lane < timetable->market->lane_count; ++*lane) {
        const double *weights = trace->weights + *lane * timetable->stride + bar;
        if (weights[0] == 0 && weights[1] == 0) continue;
        double change = weights[1] - tr_trace_before(trace, *lane, bar);
        double before_costs = (bar ? trace->equity[bar - 1] : 1) * tr_trace_gross(trace, bar);
        *trade =
            (tr_trade){weights[1], change, change * before_costs, is_forced(trace, *lane, bar)};
        return true;
    }
    return false;
}
