#include "engine/portfolio/ledger_sweep.h"

#include "engine/base/memory.h"

#include <stdlib.h>

/* Each replay has its set's formulas for every bar. A batch ends within about a second. */
enum { MOST_VALUES = 1 << 27, BATCH_ROWS = 1 << 22 };

bool tr_ledger_sweep_open(tr_ledger_sweep *sweep, tr_strategy *strategy,
                          const tr_timetable *timetable, tr_progress progress, tr_error *err)
{
    const tr_market *market = timetable->market;
    size_t rules = tr_varying_rules(strategy->graph, (uint32_t[TR_RULE_COUNT]){0});
    size_t fitting = MOST_VALUES / (rules * market->rows.count + 1);
    size_t count = tr_min_size(market->device->threads, tr_max_size(fitting, 1));
    if (!(sweep->replays = tr_allocate(count * sizeof *sweep->replays, err))) return false;
    while (sweep->replay_count < count)
        sweep->replays[sweep->replay_count++] =
            (tr_replay){strategy, timetable, .progress = progress};
    size_t rounds = 1 + BATCH_ROWS / (market->rows.count + 8 * count * timetable->stride);
    return tr_lines_open(&sweep->lines, timetable, rounds * count, err);
}

void tr_ledger_sweep_free(tr_ledger_sweep *sweep)
{
    tr_lines_free(&sweep->lines);
    for (size_t i = 0; i < sweep->replay_count; i++)
        tr_replay_free(&sweep->replays[i]);
    free(sweep->replays);
}

static bool finish_replay(void *replays, size_t index, size_t worker, tr_error *err)
{
    (void)worker;
    return tr_replay_finish_alone((tr_replay *)replays + index, err);
}

static bool add_line(tr_lines *lines, const tr_replay *replay, tr_error *err)
{
    size_t line = lines->count++;
    lines->sets[line] = replay->set;
    return tr_buffer_write(&lines->stream, &lines->device.growth,
                           line * lines->timetable->stride * sizeof(double), replay->growth,
                           lines->timetable->bar_count * sizeof(double), err) &&
           tr_buffer_write(&lines->stream, &lines->device.outcomes, line * sizeof(tr_outcome),
                           &replay->records.totals.outcome, sizeof(tr_outcome), err) &&
           tr_stream_wait(&lines->stream, err);
}

static bool has_sets_left(const tr_ledger_sweep *sweep)
{
    return sweep->next_set < sweep->replays->strategy->grid.set_count;
}

static bool run_round(tr_ledger_sweep *sweep, const unsigned char *wanted, tr_error *err)
{
    size_t count = 0;
    for (; has_sets_left(sweep) && count < sweep->replay_count; sweep->next_set++)
        if (wanted[sweep->next_set] &&
            !tr_replay_start(&sweep->replays[count++], sweep->next_set, 0, err))
            return false;
    bool ok =
        tr_device_share(sweep->lines.stream.device, count, finish_replay, sweep->replays, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_line(&sweep->lines, &sweep->replays[i], err);
    return ok;
}

bool tr_ledger_sweep_next(tr_ledger_sweep *sweep, const unsigned char *wanted, tr_error *err)
{
    tr_lines *lines = &sweep->lines;
    lines->count = 0;
    while (has_sets_left(sweep) && lines->count < lines->capacity)
        if (!run_round(sweep, wanted, err)) return false;
    if (lines->count > 0) return tr_lines_collect(lines, err);
    sweep->next_set = 0;
    return true;
}
