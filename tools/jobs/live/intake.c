#include "tools/jobs/live/intake.h"

#include "engine/base/memory.h"
#include "engine/exec/backup.h"
#include "feeds/journal/segment.h"

enum { MAX_WAITING_BYTES = 128 << 20, SYMBOLS_FOR_THREADS = 2000 };

#define ROUSE_BEFORE_NS TR_MILLISECOND_NS

static void free_pipeline(tr_intake *intake)
{
    tr_watermark_free(&intake->watermark);
    tr_paper_free(&intake->paper);
    tr_pipeline_free(intake->pipeline);
    tr_reorder_free(&intake->buffer);
    intake->pipeline = NULL;
}

void tr_intake_free(tr_intake *intake)
{
    free_pipeline(intake);
    tr_device_close(intake->device);
    tr_splits_free(intake->splits);
    tr_batch_free(&intake->with_room);
    tr_projection_free(&intake->projection);
    tr_bytes_free(&intake->streams);
}

static bool count_results(void *context, const tr_results *results, tr_error *err)
{
    tr_intake *intake = context;
    intake->counts.rows += results->count;
    tr_retention_see(&intake->retention, intake->retention_rule, results);
    return intake->on_results(intake->context, results, err);
}

static bool compile(tr_intake *intake, tr_error *err)
{
    tr_pipeline_options options = {.settings = intake->settings,
                                   .layout = &intake->layout,
                                   .symbols = intake->symbols,
                                   .keep_as_column = true,
                                   .on_results = count_results,
                                   .context = intake};
    tr_pipeline_free(intake->pipeline);
    intake->pipeline = tr_pipeline_new(&options, err);
    return intake->pipeline && tr_paper_start(&intake->paper, intake->pipeline, INT64_MIN, err);
}

/* Formulas that do not work on ticks may be meant for the bars that `replay` can send. */
static bool compile_for_bars(tr_intake *intake, const tr_error *cause)
{
    static const char *const fields[] = {"open", "high", "low", "vwap"};
    if (!cause->usage || intake->settled || strcmp(intake->settings->feed.format, "auto") != 0)
        return false;
    tr_error ignored;
    intake->layout.ticks = false;
    for (size_t i = 0; i < TR_COUNT(fields); i++)
        if (!tr_layout_add(&intake->layout, fields[i], &ignored)) return false;
    if (!compile(intake, &ignored)) return false;
    intake->world->say(true, "this needs a feed of bars, and will stop if ticks come: %s",
                       cause->message);
    return true;
}

/* These may involve stored options, which the table's rules do not see. JSON has one member of a
 * name. */
static bool check_updates(const tr_intake *intake, tr_error *err)
{
    const tr_alerting_settings *settings = &intake->settings->alerting;
    const char *members[] = {settings->command ? "alert" : "",
                             settings->on_update ? "preview" : ""};
    for (size_t i = 0; i < TR_COUNT(members); i++)
        if (tr_columns_find(&intake->pipeline->columns, members[i], strlen(members[i])) >= 0)
            return tr_fail_usage(err, "alerts have their own '%s'; rename that column", members[i]);
    if (intake->settings->publishing.update_ns && !intake->settings->bars.length.unit)
        return tr_fail_usage(err, "--update needs --bar");
    return !settings->on_update || intake->settings->publishing.update_ns ||
           tr_fail_usage(err, "--alert-on update needs --update, such as --update 250ms");
}

static bool load_splits(tr_intake *intake, tr_error *err)
{
    const char *path = intake->settings->reading.splits;
    tr_splits_free(intake->splits);
    intake->splits = NULL;
    return !path ||
           (tr_reading_start(&intake->reading, intake->settings, intake->symbols, err) &&
            (intake->splits = tr_splits_load(path, &intake->reading, intake->layout.dates_only,
                                             &intake->splits_hash, err)));
}

static bool open_device(tr_intake *intake, tr_error *err)
{
    if (intake->device) return true;
    const tr_settings *settings = intake->settings;
    intake->device = tr_pipeline_open_device(intake->pipeline, settings->device.name, 0, err);
    if (!intake->device) return false;
    tr_device_set_threads(intake->device, settings->reading.threads);
    tr_workers_make_eager(intake->device->workers);
    return true;
}

bool tr_intake_start(tr_intake *intake, const tr_layout *layout, bool settled, tr_error *err)
{
    free_pipeline(intake);
    intake->layout = *layout;
    intake->settled = settled;
    if (!compile(intake, err) && !compile_for_bars(intake, err)) return false;

    tr_pipeline *pipeline = intake->pipeline;
    intake->closed_ns = intake->open_end_ns = intake->history_end_ns = INT64_MIN;
    tr_period bar = tr_bars_bounds(pipeline->bars, 0);
    intake->retention = tr_retention_from(INT64_MIN);
    intake->retention_rule = tr_retention_rule_of(
        intake->settings->output.retain_ns,
        tr_later_of(bar.end_ns - bar.start_ns, pipeline->columns.dates_only ? TR_DAY_NS : 0));
    intake->buffer.rows.field_count = pipeline->input.field_count;
    if (!check_updates(intake, err) || !load_splits(intake, err) ||
        !tr_watermark_start(&intake->watermark, intake->settings, pipeline->bars, err) ||
        !tr_publisher_start(intake->publisher, &pipeline->columns, err))
        return false;
    if (!open_device(intake, err) || !tr_pipeline_start(pipeline, intake->device, err))
        return false;
    tr_bars_use_workers(pipeline->bars, intake->device->workers);
    /* No limit may stop the run: its journal would stop it again at each restart. */
    tr_bars_skip_long_gaps(pipeline->bars);
    tr_compute_survive_limits(pipeline->blocks.compute);
    intake->most_symbols = tr_compute_most_symbols(pipeline->blocks.compute);
    return tr_pipeline_prepare(pipeline, err) &&
           (!intake->settings->publishing.update_ns ||
            tr_backup_prepare(tr_compute_stream(pipeline->blocks.compute), err));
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
        (!intake->settings->bars.length.unit ||
         (tr_layout_find(layout, "high") >= 0 && tr_layout_find(&intake->layout, "high") < 0)))
        return tr_fail(err, "the feed sends bars, but the warm-up input holds ticks");
    intake->settled = true;
    intake->feed_layout = *layout;
    tr_watermark_set_layout(&intake->watermark, layout);
    return true;
}

static bool push(tr_intake *intake, tr_batch rows, tr_error *err)
{
    return rows.count == 0 || tr_pipeline_push(intake->pipeline, &rows, err);
}

static bool open_next_bar(tr_intake *intake, int64_t closed_ns, tr_error *err)
{
    const tr_pipeline *pipeline = intake->pipeline;
    if (closed_ns <= intake->closed_ns) return true;
    intake->closed_ns = closed_ns;
    intake->open_end_ns = tr_bars_bounds(pipeline->bars, closed_ns).end_ns;
    if (tr_bars_need_order(pipeline->bars)) intake->open_end_ns = tr_time_add(closed_ns, 1);
    return push(intake, tr_reorder_release(&intake->buffer, intake->open_end_ns), err);
}

static bool close_bars(tr_intake *intake, int64_t closed_ns, tr_error *err)
{
    tr_pipeline *pipeline = intake->pipeline;
    /* The next bar's ticks go in only after the results are out. Raw ticks have no bar to wait
     * for, and make one block. */
    bool raw = pipeline->columns.ticks;
    if (!raw && closed_ns > intake->closed_ns &&
        !(push(intake, tr_reorder_release(&intake->buffer, closed_ns), err) &&
          tr_pipeline_close(pipeline, closed_ns, err)))
        return false;
    return open_next_bar(intake, closed_ns, err) &&
           tr_pipeline_close(pipeline, intake->closed_ns, err);
}

bool tr_intake_deliver(tr_intake *intake, int64_t closed_ns, tr_error *err)
{
    if (intake->history_end_ns != INT64_MIN && closed_ns >= intake->history_end_ns) {
        intake->gives_history = true;
        if (!close_bars(intake, intake->history_end_ns, err)) return false;
        intake->gives_history = false;
        intake->history_end_ns = INT64_MIN;
    }
    return close_bars(intake, closed_ns, err);
}

bool tr_intake_end_history(tr_intake *intake, int64_t latest_ns, const tr_overlap *overlap,
                           tr_error *err)
{
    if (!tr_watermark_warm(&intake->watermark, latest_ns, overlap, err) ||
        !tr_intake_deliver(intake, intake->watermark.closed_ns, err))
        return false;
    int64_t end_ns = tr_bars_position(intake->pipeline->bars).end_ns;
    if (!intake->pipeline->columns.ticks && end_ns > intake->closed_ns)
        intake->history_end_ns = end_ns;
    return tr_paper_start(&intake->paper, intake->pipeline, end_ns, err);
}

/* A close is quicker if its threads are awake by then. Small markets do not use them. */
static void rouse_before_close(const tr_intake *intake)
{
    const tr_watermark *mark = &intake->watermark;
    if (!intake->pipeline->columns.ticks && !mark->bars_arrive &&
        tr_symbols_count(intake->symbols) >= SYMBOLS_FOR_THREADS &&
        tr_time_add(mark->belief.known.latest_ns, ROUSE_BEFORE_NS) >= mark->next_close_ns)
        tr_workers_rouse(intake->device->workers);
}

bool tr_intake_judge(tr_intake *intake, tr_arrival arrival, tr_live_step *step, bool *eventful,
                     tr_error *err)
{
    tr_batch waiting = tr_reorder_waiting(&intake->buffer);
    bool crowded = waiting.count * tr_tick_bytes(waiting.field_count) > MAX_WAITING_BYTES;
    intake->crowded_steps += crowded;
    arrival.hurried |= crowded;
    if (!tr_watermark_judge(&intake->watermark, &arrival, step, err)) return false;
    if (arrival.ticks.count) rouse_before_close(intake);
    *eventful = arrival.ticks.count || step->closed_ns != intake->closed_ns;
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        *eventful |= step->ticks[verdict].count > 0;
    return true;
}

static const tr_batch *keep_with_room(tr_intake *intake, const tr_batch *ticks, tr_error *err)
{
    if (tr_symbols_count(intake->symbols) <= intake->most_symbols) return ticks;
    tr_batch *kept = &intake->with_room;
    kept->count = 0;
    kept->field_count = ticks->field_count;
    if (!tr_batch_reserve(kept, ticks->count, err)) return NULL;
    for (size_t row = 0; row < ticks->count; row++)
        if (ticks->symbol[row] < intake->most_symbols)
            tr_batch_copy_row(kept, kept->count++, ticks, row);
    intake->without_room += ticks->count - kept->count;
    return kept;
}

bool tr_intake_add(tr_intake *intake, const tr_batch *ticks, tr_error *err)
{
    if (!ticks->count) return true;
    const tr_layout *fields = &intake->pipeline->input;
    ticks = tr_project(&intake->projection, fields, ticks, &intake->feed_layout, err);
    if (ticks) ticks = keep_with_room(intake, ticks, err);
    if (ticks && intake->splits) ticks = tr_splits_apply(intake->splits, fields, ticks, err);
    tr_batch of_open_bar;
    if (!ticks || !tr_reorder_add(&intake->buffer, ticks, intake->open_end_ns, &of_open_bar, err))
        return false;
    for (size_t row = 0; row < ticks->count && intake->history_end_ns != INT64_MIN; row++)
        if (ticks->time_ns[row] < intake->history_end_ns) intake->history_end_ns = INT64_MIN;
    return push(intake, of_open_bar, err);
}

static bool admit(tr_intake *intake, const tr_live_step *step, tr_error *err)
{
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        intake->counts.ticks[verdict] += step->ticks[verdict].count;
    if (step->stream_bytes) {
        tr_bytes_clear(&intake->streams);
        tr_bytes_add(&intake->streams, step->streams, step->stream_bytes);
    }
    return tr_bytes_ok(&intake->streams, err) &&
           tr_intake_add(intake, &step->ticks[TR_TICK_ACCEPTED], err);
}

bool tr_intake_apply(tr_intake *intake, const tr_live_step *step, tr_error *err)
{
    return admit(intake, step, err) && tr_intake_deliver(intake, step->closed_ns, err);
}

bool tr_intake_take(tr_intake *intake, const tr_live_step *step, tr_error *err)
{
    return admit(intake, step, err) && open_next_bar(intake, step->closed_ns, err);
}

bool tr_intake_preview(tr_intake *intake, tr_results *results, tr_error *err)
{
    *results = (tr_results){0};
    if (intake->closed_ns == INT64_MIN || intake->history_end_ns != INT64_MIN) return true;
    tr_batch waiting = tr_reorder_waiting(&intake->buffer);
    int64_t end_ns = tr_bars_bounds(intake->pipeline->bars, intake->closed_ns).end_ns;
    waiting.count = tr_first_row_from(&waiting, 0, waiting.count, end_ns);
    return tr_pipeline_preview(intake->pipeline, &waiting, results, err);
}

/* The symbols keep their numbers, so that the same ones have room after a restart. */
static void save_symbols(const tr_symbols *symbols, tr_bytes *out)
{
    size_t count = tr_symbols_count(symbols);
    tr_bytes_add_u64(out, count);
    for (uint32_t symbol = 0; symbol < count; symbol++)
        tr_symbol_save(symbols, symbol, out);
}

static bool restore_symbols(tr_symbols *symbols, tr_cursor *in, tr_error *err)
{
    uint32_t symbol;
    for (uint64_t count = tr_cursor_u64(in); count; count--)
        if (!tr_symbol_restore(symbols, &symbol, in, err)) return false;
    return true;
}

bool tr_intake_save(tr_intake *intake, tr_bytes *out, tr_error *err)
{
    tr_batch waiting = tr_reorder_waiting(&intake->buffer);
    save_symbols(intake->symbols, out);
    tr_bytes_add_u64(out, intake->settled);
    tr_layout_save(&intake->layout, out);
    tr_layout_save(&intake->feed_layout, out);
    tr_bytes_add(out, &intake->counts, sizeof intake->counts);
    tr_bytes_add_sized(out, intake->streams.data, intake->streams.length);
    tr_watermark_save(&intake->watermark, intake->symbols, out);
    tr_history_save(&intake->publisher->history, out);
    tr_bytes_add_u64(out, (uint64_t)intake->closed_ns);
    tr_bytes_add_u64(out, (uint64_t)intake->open_end_ns);
    tr_bytes_add_u64(out, (uint64_t)intake->history_end_ns);
    tr_bytes_add_u64(out, intake->splits_hash);
    tr_bytes_add(out, &intake->retention, sizeof intake->retention);
    tr_segment_save_rows(out, &waiting, intake->symbols);
    tr_paper_save(&intake->paper, out);
    return tr_pipeline_save(intake->pipeline, out, err) && tr_bytes_ok(out, err);
}

static void restore_version_2(tr_intake *intake, tr_cursor *in)
{
    intake->history_end_ns = (int64_t)tr_cursor_u64(in);
    if (tr_cursor_u64(in) != intake->splits_hash)
        intake->world->say(true, "--splits has changed, and the stored rows and the windows keep "
                                 "their old adjustment until a --rebuild");
    tr_cursor_read(in, &intake->retention, sizeof intake->retention);
}

/* The first release kept whether an alert's condition held with the symbol's latest row. */
static bool restore_old_alerts(tr_intake *intake, tr_error *err)
{
    tr_alerts *alerts = &intake->pipeline->alerts;
    const tr_columns *columns = alerts->columns;
    if (!columns->alert_count || alerts->is_restored) return true;
    for (uint32_t symbol = 0; symbol < tr_symbols_count(intake->symbols); symbol++) {
        const tr_kept_row *latest = tr_history_latest(&intake->publisher->history, symbol);
        tr_alert_state *states = tr_alerts_of(alerts, symbol, err);
        if (!states) return false;
        for (size_t alert = 0; latest && alert < columns->alert_count; alert++)
            states[alert].is_true = latest->values[columns->stored_count + alert] != 0;
    }
    return true;
}

bool tr_intake_restore(tr_intake *intake, uint64_t version, tr_cursor *in, tr_error *err)
{
    tr_symbols *symbols = intake->symbols;
    if (version >= 2 && !restore_symbols(symbols, in, err)) return false;
    bool settled = tr_cursor_u64(in);
    tr_layout layout;
    if (!tr_layout_restore(&layout, in, err) || !tr_intake_start(intake, &layout, settled, err) ||
        !tr_layout_restore(&layout, in, err) ||
        (layout.field_count && !tr_intake_meet_feed(intake, &layout, err)))
        return false;
    tr_cursor_read(in, &intake->counts, sizeof intake->counts);
    size_t stream_bytes;
    const char *streams = tr_cursor_sized(in, &stream_bytes);
    tr_bytes_add(&intake->streams, streams, stream_bytes);
    if (!tr_cursor_ok(in, err) || !tr_bytes_ok(&intake->streams, err) ||
        !tr_watermark_restore(&intake->watermark, version, symbols, in, err) ||
        !tr_history_restore(&intake->publisher->history, in, err))
        return false;
    intake->closed_ns = (int64_t)tr_cursor_u64(in);
    intake->open_end_ns = (int64_t)tr_cursor_u64(in);
    intake->retention = tr_retention_from(intake->closed_ns);
    if (version >= 2) restore_version_2(intake, in);
    return tr_segment_restore_rows(in, &intake->buffer.rows, symbols, err) &&
           tr_paper_restore(&intake->paper, in, err) &&
           tr_pipeline_restore(intake->pipeline, in->at, in->left, err) &&
           restore_old_alerts(intake, err);
}
