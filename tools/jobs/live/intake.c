#include "tools/jobs/live/intake.h"

#include "engine/base/memory.h"
#include "feeds/input/side_tables.h"
#include "feeds/journal/segment.h"
#include "tools/jobs/live/reorder_buffer.h"

#include <stdlib.h>

enum { MAX_WAITING_BYTES = 128 << 20 };

struct tr_intake {
    tr_intake_view view;
    tr_groups *groups;
    tr_layout layout; /* for which the pipeline is made */
    bool settled;
    tr_layout feed_layout;

    /* Ticks of the open bar go straight to the pipeline, so that little is left to do when it
     * closes. Those from its end on wait in the buffer. */
    int64_t open_end_ns;
    tr_reorder_buffer buffer;
    tr_projection projection;
};

tr_intake *tr_intake_new(const tr_intake_options *options, tr_error *err)
{
    tr_intake *intake = tr_allocate(sizeof *intake, err);
    if (intake) intake->view.options = *options;
    return intake;
}

static void free_pipeline(tr_intake *intake)
{
    tr_watermark_free(intake->view.watermark);
    tr_pipeline_free(intake->view.pipeline);
    tr_groups_free(intake->groups);
    tr_reorder_free(&intake->buffer);
    intake->view.watermark = NULL;
    intake->view.pipeline = NULL;
}

void tr_intake_free(tr_intake *intake)
{
    if (!intake) return;
    free_pipeline(intake);
    tr_device_close(intake->view.device);
    tr_projection_free(&intake->projection);
    tr_bytes_free(&intake->view.streams);
    free(intake);
}

const tr_intake_view *tr_intake_get_view(const tr_intake *intake)
{
    return &intake->view;
}

static bool count_results(void *context, const tr_results *results, tr_error *err)
{
    tr_intake *intake = context;
    intake->view.counts.rows += results->count;
    return intake->view.options.on_results(intake->view.options.context, results, err);
}

static bool compile(tr_intake *intake, tr_error *err)
{
    tr_pipeline_options options = {.settings = intake->view.options.settings,
                                   .layout = &intake->layout,
                                   .symbols = intake->view.options.symbols,
                                   .groups = intake->groups,
                                   .keep_as_column = true,
                                   .on_results = count_results,
                                   .context = intake};
    intake->view.pipeline = tr_pipeline_new(&options, err);
    return intake->view.pipeline;
}

/* Formulas that do not work on ticks may be meant for the bars that `replay` can send. */
static bool compile_for_bars(tr_intake *intake, const tr_error *cause)
{
    static const char *const fields[] = {"open", "high", "low", "vwap"};
    if (!cause->usage || intake->settled ||
        strcmp(intake->view.options.settings->feed.format, "auto") != 0)
        return false;
    tr_error ignored;
    intake->layout.ticks = false;
    for (size_t i = 0; i < TR_COUNT(fields); i++)
        if (!tr_layout_add(&intake->layout, fields[i], &ignored)) return false;
    if (!compile(intake, &ignored)) return false;
    intake->view.options.say(true, "this needs a feed of bars, and will stop if ticks come: %s",
                             cause->message);
    return true;
}

bool tr_intake_start(tr_intake *intake, const tr_layout *layout, bool settled, tr_error *err)
{
    const tr_intake_options *options = &intake->view.options;
    tr_intake_view *view = &intake->view;
    free_pipeline(intake);
    intake->layout = *layout;
    intake->settled = settled;
    intake->groups = tr_groups_read(options->settings, options->symbols, err);
    if (!intake->groups || !(compile(intake, err) || compile_for_bars(intake, err))) return false;

    tr_pipeline *pipeline = view->pipeline;
    view->closed_ns = intake->open_end_ns = INT64_MIN;
    intake->buffer.rows.field_count = pipeline->input.field_count;
    view->watermark = tr_watermark_new(&options->settings->timing, pipeline->bars, err);
    if (!view->watermark || !tr_publisher_start(options->publisher, &pipeline->columns, err))
        return false;
    if (!view->device)
        view->device = tr_pipeline_open_device(pipeline, options->settings->device.name, 0, err);
    return view->device && tr_pipeline_start(pipeline, view->device, err) &&
           tr_pipeline_prepare(pipeline, err);
}

bool tr_intake_fits(const tr_intake *intake, const tr_layout *feed_layout)
{
    return intake->settled || (feed_layout->ticks == intake->layout.ticks &&
                               feed_layout->dates_only == intake->layout.dates_only &&
                               tr_layout_has_same_fields(feed_layout, &intake->layout));
}

bool tr_intake_meet_feed(tr_intake *intake, const tr_layout *layout, tr_error *err)
{
    if (layout->ticks && !intake->layout.ticks)
        return tr_fail(err, "the feed sends ticks, but the warm-up input holds bars; use --bar");
    if (!layout->ticks && intake->layout.ticks &&
        (!intake->view.options.settings->bars.length.unit ||
         (tr_layout_find(layout, "high") >= 0 && tr_layout_find(&intake->layout, "high") < 0)))
        return tr_fail(err, "the feed sends bars, but the warm-up input holds ticks");
    intake->settled = true;
    intake->feed_layout = *layout;
    intake->view.feed_layout = &intake->feed_layout;
    tr_watermark_set_layout(intake->view.watermark, layout);
    return true;
}

/* Gives the rows with the pipeline's fields, valid until the next call, or NULL. */
static const tr_batch *project(tr_intake *intake, const tr_batch *rows, const tr_layout *layout,
                               tr_error *err)
{
    const tr_layout *wanted = &intake->view.pipeline->input;
    if (rows->count == 0 || tr_layout_has_same_fields(wanted, layout)) return rows;
    return tr_project(&intake->projection, wanted, rows, layout, err);
}

static bool push(tr_intake *intake, tr_batch rows, tr_error *err)
{
    intake->view.waiting = tr_reorder_waiting(&intake->buffer).count;
    return rows.count == 0 || tr_pipeline_push(intake->view.pipeline, &rows, err);
}

static bool open_next_bar(tr_intake *intake, int64_t closed_ns, tr_error *err)
{
    const tr_pipeline *pipeline = intake->view.pipeline;
    if (closed_ns <= intake->view.closed_ns) return true;
    int64_t start_ns;
    intake->view.closed_ns = closed_ns;
    tr_bars_bounds(pipeline->bars, closed_ns, &start_ns, &intake->open_end_ns);
    /* Finer bars, unlike ticks, must be in order inside the open bar too. */
    if (!pipeline->input.ticks) intake->open_end_ns = tr_time_add(closed_ns, 1);
    return push(intake, tr_reorder_release(&intake->buffer, intake->open_end_ns), err);
}

bool tr_intake_deliver(tr_intake *intake, int64_t closed_ns, tr_error *err)
{
    tr_pipeline *pipeline = intake->view.pipeline;
    /* The next bar's ticks go in only after the results are out. Raw ticks have no bar to wait
     * for, and make one block. */
    bool raw = pipeline->columns.ticks;
    if (!raw && closed_ns > intake->view.closed_ns &&
        !(push(intake, tr_reorder_release(&intake->buffer, closed_ns), err) &&
          tr_pipeline_close(pipeline, closed_ns, err)))
        return false;
    return open_next_bar(intake, closed_ns, err) &&
           tr_pipeline_close(pipeline, intake->view.closed_ns, err);
}

bool tr_intake_warm(tr_intake *intake, const tr_batch *rows, const tr_layout *layout, tr_error *err)
{
    rows = project(intake, rows, layout, err);
    return rows && push(intake, *rows, err);
}

bool tr_intake_end_warm_up(tr_intake *intake, const tr_warm_end *end, tr_error *err)
{
    tr_watermark *mark = intake->view.watermark;
    return tr_watermark_warm(mark, end, err) &&
           tr_intake_deliver(intake, tr_watermark_get_status(mark).closed_ns, err);
}

bool tr_intake_judge(tr_intake *intake, tr_arrival arrival, tr_live_step *step, bool *eventful,
                     tr_error *err)
{
    bool crowded =
        intake->view.waiting * tr_tick_bytes(intake->buffer.rows.field_count) > MAX_WAITING_BYTES;
    intake->view.crowded_steps += crowded;
    arrival.hurried |= crowded;
    if (!tr_watermark_judge(intake->view.watermark, &arrival, step, err)) return false;
    *eventful = arrival.ticks.count || step->closed_ns != intake->view.closed_ns;
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        *eventful |= step->ticks[verdict].count > 0;
    return true;
}

static bool admit(tr_intake *intake, const tr_live_step *step, tr_error *err)
{
    tr_intake_view *view = &intake->view;
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        view->counts.ticks[verdict] += step->ticks[verdict].count;
    if (step->stream_bytes) {
        tr_bytes_clear(&view->streams);
        tr_bytes_add(&view->streams, step->streams, step->stream_bytes);
    }
    const tr_batch *ticks = project(intake, &step->ticks[TR_TICK_ACCEPTED], view->feed_layout, err);
    tr_batch of_open_bar;
    return ticks && tr_bytes_ok(&view->streams, err) &&
           tr_reorder_add(&intake->buffer, ticks, intake->open_end_ns, &of_open_bar, err) &&
           push(intake, of_open_bar, err);
}

bool tr_intake_apply(tr_intake *intake, const tr_live_step *step, tr_error *err)
{
    return admit(intake, step, err) && tr_intake_deliver(intake, step->closed_ns, err);
}

bool tr_intake_follow(tr_intake *intake, tr_live_step *step, tr_error *err)
{
    return tr_watermark_follow(intake->view.watermark, step, err) && admit(intake, step, err) &&
           open_next_bar(intake, step->closed_ns, err);
}

bool tr_intake_save(tr_intake *intake, tr_bytes *out, tr_error *err)
{
    const tr_intake_view *view = &intake->view;
    tr_batch waiting = tr_reorder_waiting(&intake->buffer);
    tr_bytes_add_u64(out, intake->settled);
    tr_layout_save(&intake->layout, out);
    tr_layout_save(&intake->feed_layout, out);
    tr_bytes_add(out, &view->counts, sizeof view->counts);
    tr_bytes_add_sized(out, view->streams.data, view->streams.length);
    tr_watermark_save(view->watermark, intake->view.options.symbols, out);
    tr_history_save(&intake->view.options.publisher->history, out);
    tr_bytes_add_u64(out, (uint64_t)view->closed_ns);
    tr_bytes_add_u64(out, (uint64_t)intake->open_end_ns);
    tr_segment_save_rows(out, &waiting, intake->view.options.symbols);
    return tr_pipeline_save(view->pipeline, out, err) && tr_bytes_ok(out, err);
}

static bool restore_layouts(tr_intake *intake, tr_cursor *in, tr_error *err)
{
    bool settled = tr_cursor_u64(in);
    tr_layout layout;
    return tr_layout_restore(&layout, in, err) && tr_intake_start(intake, &layout, settled, err) &&
           tr_layout_restore(&layout, in, err) &&
           (layout.field_count == 0 || tr_intake_meet_feed(intake, &layout, err));
}

bool tr_intake_restore(tr_intake *intake, tr_cursor *in, tr_error *err)
{
    tr_intake_view *view = &intake->view;
    tr_symbols *symbols = intake->view.options.symbols;
    if (!restore_layouts(intake, in, err)) return false;
    tr_cursor_read(in, &view->counts, sizeof view->counts);
    size_t stream_bytes;
    const char *streams = tr_cursor_sized(in, &stream_bytes);
    if (streams) tr_bytes_add(&view->streams, streams, stream_bytes);
    if (!tr_cursor_ok(in, err) || !tr_bytes_ok(&view->streams, err) ||
        !tr_watermark_restore(view->watermark, symbols, in, err) ||
        !tr_history_restore(&intake->view.options.publisher->history, in, err))
        return false;
    view->closed_ns = (int64_t)tr_cursor_u64(in);
    intake->open_end_ns = (int64_t)tr_cursor_u64(in);
    if (!tr_segment_restore_rows(in, &intake->buffer.rows, symbols, err)) return false;
    view->waiting = intake->buffer.rows.count;
    return tr_pipeline_restore(view->pipeline, in->at, in->left, err);
}
