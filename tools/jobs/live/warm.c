#include "tools/jobs/live/state.h"

/* The feed has not spoken yet, so the run takes the history's fields and those of text messages.
 * With --bar, bars of the history count as ticks that have an open, a high and a low. */
static bool settle_layout(tr_live *live, const tr_layout *history, tr_error *err)
{
    live->settled = true;
    if (!history->ticks && !live->settings.bars.length.unit) {
        live->layout = *history;
        return true;
    }
    live->layout.ticks = true;
    live->layout.dates_only = false;
    for (size_t field = 0; field < history->field_count; field++)
        if (!tr_layout_add(&live->layout, history->names[field], err)) return false;
    return true;
}

/* An empty name keeps a rebuild from taking the stored one. */
bool tr_warm_up_is_asked(const tr_settings *settings)
{
    const tr_texts *inputs = &settings->reading.inputs;
    return inputs->count && *inputs->items[inputs->count - 1].text;
}

bool tr_warm_up_open(tr_warm_up *warm_up, tr_live *live, tr_error *err)
{
    *warm_up = (tr_warm_up){0};
    if (!tr_warm_up_is_asked(&live->settings)) return true;
    warm_up->input = tr_input_open(&live->settings, live->symbols, err);
    return warm_up->input && settle_layout(live, tr_input_layout(warm_up->input), err);
}

void tr_warm_up_close(tr_warm_up *warm_up)
{
    tr_input_close(warm_up->input);
}

typedef struct {
    tr_live *live;
    const tr_layout *layout;
    bool as_ticks;   /* bars that count as ticks */
    tr_bars *unique; /* for those: keeps the last of duplicates, which ticks would not */
    uint64_t count;
    int64_t latest_ns;
    uint64_t least_gap_ns; /* between two times */
    tr_batch edge;         /* the rows at latest_ns */
    tr_projection projection;
} reading;

static bool track_end(reading *history, const tr_batch *rows, tr_error *err)
{
    size_t edge_start = 0;
    for (size_t row = 0; row < rows->count; row++) {
        if (rows->time_ns[row] == history->latest_ns) continue;
        uint64_t gap_ns = (uint64_t)rows->time_ns[row] - (uint64_t)history->latest_ns;
        if (history->count + row > 0 && gap_ns < history->least_gap_ns)
            history->least_gap_ns = gap_ns;
        history->latest_ns = rows->time_ns[row];
        history->edge.count = 0;
        edge_start = row;
    }
    history->count += rows->count;
    if (history->as_ticks) return true;
    tr_batch last = tr_batch_slice(rows, edge_start, rows->count);
    rows = tr_project(&history->projection, &tr_edge_layout, &last, history->layout, err);
    return rows && tr_batch_append(&history->edge, rows, err);
}

static bool prime(void *context, const tr_batch *rows, tr_error *err)
{
    reading *history = context;
    return tr_flow_prime(&history->live->flow, rows, history->layout, err);
}

static bool on_rows(void *context, const tr_batch *rows, tr_error *err)
{
    reading *history = context;
    return track_end(history, rows, err) &&
           (history->as_ticks ? tr_bars_push(history->unique, rows, err)
                              : prime(history, rows, err)) &&
           tr_live_breathe(history->live, err);
}

static bool on_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    tr_writer *writer = ((reading *)context)->live->output.writer;
    return !writer || tr_writer_add_bad_row(writer, row->file, row->line, row->cause, row->text,
                                            row->text_length, err);
}

/* A bar of the history lasts as long as the shortest step between two, and ends with ours. */
static int64_t end_of_history(const reading *history)
{
    if (!history->as_ticks) return history->latest_ns;
    int64_t start_ns;
    int64_t end_ns;
    tr_bars_bounds(tr_pipeline_bars(history->live->pipeline), history->latest_ns, &start_ns,
                   &end_ns);
    if (history->layout->dates_only ||
        history->least_gap_ns >= (uint64_t)end_ns - (uint64_t)history->latest_ns)
        return end_ns;
    return history->latest_ns + (int64_t)history->least_gap_ns;
}

static bool hand_over(reading *history, tr_error *err)
{
    tr_live *live = history->live;
    if (history->as_ticks && !(tr_bars_close(history->unique, INT64_MAX, err) &&
                               tr_bars_report(history->unique, &live->notes, err)))
        return false;
    if (history->count == 0) return true;
    char time[TR_TIME_TEXT_BYTES];
    tr_time_text(tr_pipeline_calendar(live->pipeline), history->layout->dates_only,
                 history->latest_ns, time);
    tr_live_say(live, false, "Warmed up on %llu rows, up to %s.",
                (unsigned long long)history->count, time);
    return tr_gate_warm(&live->gate, history->latest_ns, end_of_history(history), &history->edge,
                        err) &&
           tr_flow_deliver(&live->flow, &(tr_batch){0}, history->layout, live->gate.times.closed_ns,
                           err);
}

bool tr_warm_up_read(tr_warm_up *warm_up, tr_live *live, tr_error *err)
{
    if (!warm_up->input) return true;
    live->phase = TR_LIVE_WARMING;
    const tr_layout *layout = tr_input_layout(warm_up->input);
    reading history = {.live = live,
                       .layout = layout,
                       .as_ticks = !layout->ticks && live->layout.ticks,
                       .latest_ns = INT64_MIN,
                       .least_gap_ns = UINT64_MAX,
                       .edge.field_count = tr_edge_layout.field_count};
    if (history.as_ticks) {
        if (layout->dates_only && !tr_bars_layout(tr_pipeline_bars(live->pipeline))->dates_only)
            return tr_fail_usage(
                err, "a --bar under 1d needs times of day, and the warm-up input has only dates");
        tr_bar_rule rule = {.schedule.calendar = tr_pipeline_calendar(live->pipeline),
                            .symbols = live->symbols};
        history.unique = tr_bars_by_rule(&rule, layout, prime, &history, err);
        if (!history.unique) return false;
    }
    tr_input_reader reader = {.layout = layout,
                              .device = live->device,
                              .on_rows = on_rows,
                              .on_bad_row = on_bad_row,
                              .context = &history};
    bool ok = tr_input_read(warm_up->input, &reader, err) &&
              tr_input_report(warm_up->input, &live->notes, err) && hand_over(&history, err);
    tr_bars_free(history.unique);
    tr_batch_free(&history.edge);
    tr_projection_free(&history.projection);
    return ok;
}
