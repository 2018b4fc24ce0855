#include "engine/portfolio/market_benchmark.h"

#include "engine/base/memory.h"
#include "engine/portfolio/market_engine.h"
#include "engine/portfolio/statistics.h"

#include <stdlib.h>

static bool find_universe(tr_market_benchmark *self, tr_strategy *strategy, tr_error *err)
{
    const tr_market *market = self->timetable->market;
    const tr_graph *graph = strategy->graph;
    bool varies = tr_graph_rule_varies(graph, TR_RULE_WHERE);
    size_t bytes = (varies ? market->rows.count : 1) * sizeof *self->universe;
    self->universe = tr_allocate(bytes, err);
    if (!self->universe || !tr_strategy_bind(strategy, 0, err)) return false;
    self->universe_mask = varies ? TR_NO_ROW : 0;
    *self->universe = tr_rule_constant(graph, TR_RULE_WHERE);
    return !varies ||
           (tr_market_engine_queue(market->engine, graph, &graph->rules[TR_RULE_WHERE], 1,
                                   market->time_count, err) &&
            tr_market_engine_fetch(market->engine, 0, 0, market->rows.count, self->universe, err));
}

static bool follow(void *context, tr_cursor *payload, tr_error *err)
{
    (void)payload;
    tr_market_benchmark *self = context;
    const tr_timetable *timetable = self->timetable;
    const tr_market *market = timetable->market;
    size_t first_signal = tr_market_find(market, timetable->signal_ns) + 1;
    double *growth = self->equity;
    for (size_t time = 0; time < market->time_count && !self->is_cancelled; time++) {
        uint32_t first = market->offsets[time];
        tr_tape tape = {self->bars, .end = market->offsets[time + 1] - first,
                        .time_ns = market->times[time]};
        tape.rules[TR_RULE_TARGET] = tape.rules[TR_RULE_WHERE] =
            (tr_series){self->universe + (first & self->universe_mask), self->universe_mask};
        tr_market_bars(market, 1U << TR_PRICE_OPEN, first, tape.end, self->bars);
        tr_close_record close = {.is_scored = time >= timetable->first_time};
        if (!tr_benchmark_step(&self->benchmark, &tape, first_signal, &close, err)) return false;
        growth[time] = close.benchmark_growth;
    }
    if (!tr_benchmark_sum_up(&self->benchmark, &self->totals, err)) return false;
    const double *scored = growth + timetable->first_time;
    self->totals.benchmark.performance =
        tr_measure(scored, 1, (uint32_t)timetable->bar_count, scored[0]);
    tr_compound(growth, market->time_count, self->equity);
    return true;
}

bool tr_market_benchmark_start(tr_market_benchmark *self, tr_strategy *strategy,
                               const tr_timetable *timetable, const tr_price_history *file,
                               tr_error *err)
{
    const tr_market *market = timetable->market;
    self->timetable = timetable;
    tr_benchmark_open(&self->benchmark, &strategy->model, strategy->settings, market->symbols,
                      file);
    self->equity = calloc(market->time_count, sizeof *self->equity);
    self->bars = calloc(market->lane_count, sizeof *self->bars);
    if (!self->equity || !self->bars) return tr_fail_memory(err);
    if (find_universe(self, strategy, err))
        self->thread = tr_queue_new((tr_queue_handler){.context = self}, err);
    return self->thread && tr_queue_send(self->thread, follow, "", 0, err);
}

bool tr_market_benchmark_wait(tr_market_benchmark *self, tr_error *err)
{
    return tr_queue_wait(self->thread, err);
}

void tr_market_benchmark_free(tr_market_benchmark *self)
{
    self->is_cancelled = true;
    tr_queue_free(self->thread);
    tr_benchmark_free(&self->benchmark);
    free(self->equity);
    free(self->universe);
    free(self->bars);
}
