#include "engine/portfolio/replay.h"

#include "engine/base/memory.h"
#include "engine/portfolio/market_engine.h"

#include <stdlib.h>

/* A ledger's records of so many rows stay small. */
enum { MOST_BLOCK_ROWS = 1 << 18 };

void tr_replay_free(tr_replay *replay)
{
    tr_queue_free(replay->thread);
    tr_records_free(&replay->waiting);
    free(replay->values);
    tr_ledger_free(replay->ledger);
    tr_records_free(&replay->records);
    free(replay->growth);
    free(replay->results);
}

static bool open_replay(tr_replay *replay, size_t rule_count, tr_error *err)
{
    const tr_market *market = replay->timetable->market;
    const tr_batch *rows = &market->rows;
    size_t count = 0, bars = replay->timetable->bar_count;
    for (size_t i = 0; i < TR_PRICE_COUNT; i++)
        if (tr_layout_find(&market->layout, tr_price_names[i]) >= 0)
            replay->names[count++] = tr_price_names[i];
    replay->columns = tr_columns_of(replay->names, count, market->symbols, market->calendar);
    replay->columns.dates_only = market->layout.dates_only;
    replay->rules =
        (tr_results){rows->count, rule_count, rows->time_ns, rows->symbol, replay->rule_columns};
    return (replay->values = tr_allocate((rule_count * rows->count + 1) * sizeof(double), err)) &&
           (replay->growth = tr_allocate(bars * sizeof *replay->growth, err)) &&
           (replay->results = tr_allocate(bars * sizeof *replay->results, err));
}

static bool compute_rules(tr_replay *replay, tr_error *err)
{
    const tr_market *market = replay->timetable->market;
    const tr_graph *graph = replay->strategy->graph;
    uint32_t nodes[TR_RULE_COUNT];
    size_t count = tr_varying_rules(graph, nodes);
    bool ok = (replay->values || open_replay(replay, count, err)) &&
              (!count || tr_market_engine_queue(market->engine, graph, nodes, count,
                                                market->time_count, err));
    for (size_t i = 0; ok && i < count; i++) {
        double *values = replay->values + i * market->rows.count;
        replay->rule_columns[i] = values;
        ok = tr_market_engine_fetch(market->engine, i, 0, market->rows.count, values, err);
    }
    return ok;
}

static bool report_progress(const tr_replay *replay, tr_error *err)
{
    return tr_progress_report(replay->progress, replay->timetable->market->rows.count, -1, err);
}

bool tr_replay_start(tr_replay *replay, size_t set, unsigned keeps, tr_error *err)
{
    tr_strategy *strategy = replay->strategy;
    tr_ledger_free(replay->ledger);
    replay->ledger = NULL;
    replay->set = set;
    replay->times = (tr_time_range){0};
    if (!report_progress(replay, err) || !tr_strategy_bind(strategy, set, err) ||
        !compute_rules(replay, err))
        return false;
    tr_ledger_options options = {strategy->settings,
                                 strategy->graph,
                                 &replay->columns,
                                 replay->timetable->signal_ns,
                                 keeps,
                                 NULL,
                                 .set = set};
    replay->ledger = tr_ledger_new(&options, err);
    return replay->ledger;
}

static bool hand_over(tr_replay *replay, tr_error *err)
{
    tr_records *waiting = &replay->waiting;
    bool ok = !waiting->keeps || replay->on_records(replay->context, waiting, err);
    waiting->keeps = 0;
    return ok;
}

static bool trade(void *context, tr_cursor *payload, tr_error *err)
{
    (void)payload;
    tr_replay *replay = context;
    return tr_ledger_take_times(replay->ledger, replay->timetable->market, &replay->rules,
                                replay->times, &replay->records, err);
}

/* Storing a block's records takes about as long as making those of the next. */
static bool trade_beside_store(tr_replay *replay, tr_error *err)
{
    if (!replay->waiting.keeps || replay->timetable->market->device->threads < 2)
        return hand_over(replay, err) && trade(replay, NULL, err);
    if (!replay->thread) replay->thread = tr_queue_new((tr_queue_handler){.context = replay}, err);
    if (!replay->thread || !tr_queue_send(replay->thread, trade, "", 0, err)) return false;
    bool ok = hand_over(replay, err);
    return tr_queue_wait(replay->thread, ok ? err : &(tr_error){0}) && ok;
}

static void note_closes(tr_replay *replay)
{
    size_t time = replay->times.first;
    TR_EACH_RECORD (tr_close_record, close, replay->records.closes) {
        size_t bar = time++ - replay->timetable->first_time;
        if (!close->is_scored) continue;
        replay->growth[bar] = close->growth;
        replay->results[bar] = close->result;
    }
}

static void start_block(tr_replay *replay, size_t end)
{
    replay->times = (tr_time_range){replay->times.end, end};
    tr_records_clear(&replay->records);
}

static bool take_block(tr_replay *replay, size_t end, tr_error *err)
{
    start_block(replay, end);
    if (!report_progress(replay, err) || !trade_beside_store(replay, err)) return false;
    note_closes(replay);
    tr_records spare = replay->waiting;
    replay->waiting = replay->records;
    replay->records = spare;
    return true;
}

bool tr_replay_through(tr_replay *replay, size_t bar, tr_error *err)
{
    const tr_market *market = replay->timetable->market;
    size_t end = replay->timetable->first_time + bar + 1;
    while (replay->times.end < end)
        if (!take_block(
                replay,
                tr_min_size(tr_market_reach(market, replay->times.end, MOST_BLOCK_ROWS), end), err))
            return false;
    return hand_over(replay, err);
}

static bool sum_up(tr_replay *replay, tr_error *err)
{
    tr_records *records = &replay->records;
    tr_records_clear(records);
    if (!tr_ledger_sum_up(replay->ledger, records, err)) return false;
    records->totals.outcome.performance =
        tr_measure(replay->growth, 1, (uint32_t)replay->timetable->bar_count, replay->growth[0]);
    return true;
}

static bool finish(tr_replay *replay, bool shares, tr_error *err)
{
    const tr_market *market = replay->timetable->market;
    start_block(replay, market->time_count);
    if (!(shares ? tr_ledger_take_all(replay->ledger, market, &replay->rules, &replay->records, err)
                 : trade(replay, NULL, err)))
        return false;
    note_closes(replay);
    return sum_up(replay, err);
}

bool tr_replay_finish_alone(tr_replay *replay, tr_error *err)
{
    return finish(replay, false, err);
}

bool tr_replay_set(tr_replay *replay, size_t set, unsigned keeps, tr_error *err)
{
    if (!tr_replay_start(replay, set, keeps, err)) return false;
    /* With no records to store on the way, the times can be shared among the cores. */
    if (!keeps) return finish(replay, true, err);
    return tr_replay_through(replay, replay->timetable->bar_count - 1, err) &&
           sum_up(replay, err) && replay->on_records(replay->context, &replay->records, err);
}
