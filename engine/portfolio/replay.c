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
    tr_lines_free(&replay->lines);
    tr_ledger_free(replay->ledger);
    tr_records_free(&replay->records);
    free(replay->growth);
    free(replay->results);
}

static bool open_replay(tr_replay *replay, tr_error *err)
{
    const tr_market *market = replay->timetable->market;
    size_t count = 0, bars = replay->timetable->bar_count;
    for (size_t i = 0; i < TR_PRICE_COUNT; i++)
        if (tr_layout_find(&market->layout, tr_price_names[i]) >= 0)
            replay->names[count++] = tr_price_names[i];
    replay->columns = tr_columns_of(replay->names, count, market->symbols, market->calendar);
    replay->columns.dates_only = market->layout.dates_only;
    return (replay->growth = tr_allocate(bars * sizeof *replay->growth, err)) &&
           (replay->results = tr_allocate(bars * sizeof *replay->results, err));
}

static bool compute_rules(tr_replay *replay, tr_error *err)
{
    const tr_market *market = replay->timetable->market;
    const tr_graph *graph = replay->strategy->graph;
    uint32_t nodes[TR_RULE_COUNT];
    size_t count = 0;
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++)
        if (tr_graph_rule_varies(graph, rule)) nodes[count++] = graph->rules[rule];
    return tr_market_engine_queue(market->engine, graph, nodes, count, market->time_count, err) &&
           tr_compute_fetch(market->engine->compute, &replay->rules, err);
}

bool tr_replay_start(tr_replay *replay, size_t set, unsigned keeps, tr_error *err)
{
    tr_strategy *strategy = replay->strategy;
    tr_ledger_free(replay->ledger);
    replay->ledger = NULL;
    replay->set = set;
    replay->times = (tr_time_range){0};
    if (!(replay->growth || open_replay(replay, err)) || !tr_strategy_bind(strategy, set, err) ||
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

static bool start_block(tr_replay *replay, size_t end, tr_error *err)
{
    replay->times = (tr_time_range){replay->times.end, end};
    tr_records_clear(&replay->records);
    return tr_progress_report(replay->progress, replay->timetable->market->rows.count, -1, err);
}

static bool take_block(tr_replay *replay, size_t end, tr_error *err)
{
    if (!start_block(replay, end, err) || !trade_beside_store(replay, err)) return false;
    note_closes(replay);
    tr_records spare = replay->waiting;
    replay->waiting = replay->records;
    replay->records = spare;
    return true;
}

/* With no records to store on the way, the times can be shared among the cores. */
static bool take_all(tr_replay *replay, tr_error *err)
{
    const tr_market *market = replay->timetable->market;
    if (!start_block(replay, market->time_count, err) ||
        !tr_ledger_take_all(replay->ledger, market, &replay->rules, &replay->records, err))
        return false;
    note_closes(replay);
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

bool tr_replay_set(tr_replay *replay, size_t set, unsigned keeps, tr_error *err)
{
    size_t bars = replay->timetable->bar_count;
    tr_records *records = &replay->records;
    if (!tr_replay_start(replay, set, keeps, err) ||
        !(keeps ? tr_replay_through(replay, bars - 1, err) : take_all(replay, err)))
        return false;
    tr_records_clear(records);
    if (!tr_ledger_sum_up(replay->ledger, records, err)) return false;
    records->totals.outcome.performance =
        tr_measure(replay->growth, 1, (uint32_t)bars, replay->growth[0]);
    return !keeps || replay->on_records(replay->context, records, err);
}

static bool add_line(tr_replay *replay, size_t set, tr_error *err)
{
    tr_lines *lines = &replay->lines;
    size_t line = lines->count++;
    lines->sets[line] = set;
    return tr_replay_set(replay, set, 0, err) &&
           tr_buffer_write(&lines->stream, &lines->device.growth,
                           line * lines->timetable->stride * sizeof(double), replay->growth,
                           lines->timetable->bar_count * sizeof(double), err) &&
           tr_buffer_write(&lines->stream, &lines->device.outcomes, line * sizeof(tr_outcome),
                           &replay->records.totals.outcome, sizeof(tr_outcome), err) &&
           tr_stream_wait(&lines->stream, err);
}

bool tr_replay_next(tr_replay *replay, const unsigned char *wanted, tr_error *err)
{
    tr_lines *lines = &replay->lines;
    const tr_timetable *timetable = replay->timetable;
    size_t capacity = 1 + (1 << 22) / (timetable->market->rows.count + 8 * timetable->stride);
    if (!lines->capacity && !tr_lines_open(lines, timetable, capacity, err)) return false;
    lines->count = 0;
    for (; replay->next_set < replay->strategy->grid.set_count && lines->count < capacity;
         replay->next_set++)
        if (wanted[replay->next_set] && !add_line(replay, replay->next_set, err)) return false;
    if (lines->count > 0) return tr_lines_collect(lines, err);
    replay->next_set = 0;
    return true;
}
