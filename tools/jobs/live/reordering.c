#include "tools/jobs/live/reordering.h"

#include "feeds/journal/segment.h"

enum { MAX_HELD_BYTES = 128 << 20 };

void tr_flow_init(tr_flow *flow, tr_pipeline *pipeline)
{
    tr_batch empty = {.field_count = tr_pipeline_input(pipeline)->field_count};
    *flow = (tr_flow){.pipeline = pipeline,
                      .closed_ns = INT64_MIN,
                      .open_end_ns = INT64_MIN,
                      .held.rows = empty,

                      .parts = {empty, empty}};
}

void tr_flow_free(tr_flow *flow)
{
    tr_held_free(&flow->held);
    tr_projection_free(&flow->adapted);
    tr_batch_free(&flow->parts[0]);
    tr_batch_free(&flow->parts[1]);
}

static bool have_same_fields(const tr_layout *a, const tr_layout *b)
{
    if (a->field_count != b->field_count) return false;
    for (size_t field = 0; field < a->field_count; field++)
        if (strcmp(a->names[field], b->names[field]) != 0) return false;
    return true;
}

/* Gives the rows with the pipeline's fields, valid until the next call, or NULL. */
static const tr_batch *adapt(tr_flow *flow, const tr_batch *rows, const tr_layout *layout,
                             tr_error *err)
{
    const tr_layout *wanted = tr_pipeline_input(flow->pipeline);
    if (rows->count == 0 || have_same_fields(wanted, layout)) return rows;
    return tr_project(&flow->adapted, wanted, rows, layout, err);
}

static bool push(tr_flow *flow, const tr_batch *rows, tr_error *err)
{
    return rows->count == 0 || tr_pipeline_push(flow->pipeline, rows, err);
}

bool tr_flow_prime(tr_flow *flow, const tr_batch *rows, const tr_layout *layout, tr_error *err)
{
    rows = adapt(flow, rows, layout, err);
    return rows && push(flow, rows, err);
}

/* Where the ticks from `begin` on first cross the end of the open bar, either way. */
static size_t end_of_stretch(const tr_flow *flow, const tr_batch *rows, size_t begin)
{
    bool later = rows->time_ns[begin] >= flow->open_end_ns;
    size_t end = begin + 1;
    while (end < rows->count && (rows->time_ns[end] >= flow->open_end_ns) == later)
        end++;
    return end;
}

static bool admit(tr_flow *flow, const tr_batch *rows, const tr_layout *layout, tr_error *err)
{
    rows = adapt(flow, rows, layout, err);
    if (!rows) return false;
    tr_batch parts[2] = {{0}, {0}};
    flow->parts[0].count = flow->parts[1].count = 0;
    for (size_t begin = 0, end; begin < rows->count; begin = end) {
        end = end_of_stretch(flow, rows, begin);
        tr_batch stretch = tr_batch_slice(rows, begin, end);
        size_t side = rows->time_ns[begin] >= flow->open_end_ns;
        tr_batch *joined = &flow->parts[side];
        /* Ticks in order make one stretch a side, which needs no copy. */
        if (parts[side].count == 0) {
            parts[side] = stretch;
            continue;
        }
        if ((joined->count == 0 && !tr_batch_append(joined, &parts[side], err)) ||
            !tr_batch_append(joined, &stretch, err))
            return false;
        parts[side] = *joined;
    }
    return push(flow, &parts[0], err) &&
           (parts[1].count == 0 || tr_held_add(&flow->held, &parts[1], err));
}

static bool release(tr_flow *flow, int64_t time_ns, tr_error *err)
{
    tr_batch released = tr_held_release(&flow->held, time_ns);
    return push(flow, &released, err);
}

static bool open_next_bar(tr_flow *flow, int64_t closed_ns, tr_error *err)
{
    if (closed_ns <= flow->closed_ns) return true;
    int64_t start_ns;
    flow->closed_ns = closed_ns;
    tr_bars_bounds(tr_pipeline_bars(flow->pipeline), closed_ns, &start_ns, &flow->open_end_ns);
    /* Finer bars, unlike ticks, must be in order inside the open bar too. */
    if (!tr_pipeline_input(flow->pipeline)->ticks) flow->open_end_ns = tr_time_add(closed_ns, 1);
    return release(flow, flow->open_end_ns, err);
}

bool tr_flow_add(tr_flow *flow, const tr_batch *rows, const tr_layout *layout, int64_t closed_ns,
                 tr_error *err)
{
    return admit(flow, rows, layout, err) && open_next_bar(flow, closed_ns, err);
}

bool tr_flow_deliver(tr_flow *flow, const tr_batch *rows, const tr_layout *layout,
                     int64_t closed_ns, tr_error *err)
{
    if (!admit(flow, rows, layout, err)) return false;
    /* The next bar's ticks go in only after the results are out. Raw ticks have no bar to wait
     * for, and make one block. */
    bool raw = tr_bars_layout(tr_pipeline_bars(flow->pipeline))->ticks;
    if (!raw && closed_ns > flow->closed_ns &&
        !(release(flow, closed_ns, err) && tr_pipeline_close(flow->pipeline, closed_ns, err)))
        return false;
    return open_next_bar(flow, closed_ns, err) &&
           tr_pipeline_close(flow->pipeline, flow->closed_ns, err);
}

size_t tr_flow_held_count(const tr_flow *flow)
{
    return tr_held_rows(&flow->held).count;
}

bool tr_flow_is_crowded(const tr_flow *flow)
{
    size_t row_bytes =
        sizeof(int64_t) + sizeof(uint32_t) + flow->held.rows.field_count * sizeof(tr_value);
    return tr_flow_held_count(flow) * row_bytes > MAX_HELD_BYTES;
}

bool tr_flow_save(tr_flow *flow, const tr_symbols *symbols, tr_bytes *out, tr_error *err)
{
    tr_batch held = tr_held_rows(&flow->held);
    tr_bytes_add_u64(out, (uint64_t)flow->closed_ns);
    tr_bytes_add_u64(out, (uint64_t)flow->open_end_ns);
    tr_segment_save_rows(out, &held, symbols);
    return tr_pipeline_save(flow->pipeline, out, err) && tr_bytes_ok(out, err);
}

bool tr_flow_restore(tr_flow *flow, tr_symbols *symbols, tr_cursor *in, tr_error *err)
{
    flow->closed_ns = (int64_t)tr_cursor_u64(in);
    flow->open_end_ns = (int64_t)tr_cursor_u64(in);
    return tr_segment_restore_rows(in, &flow->held.rows, symbols, err) &&
           tr_pipeline_restore(flow->pipeline, in->at, in->left, err);
}
