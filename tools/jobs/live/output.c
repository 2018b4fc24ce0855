#include "engine/base/memory.h"
#include "tools/jobs/live/state.h"

#define COMMIT_EVERY_NS (TR_SECOND_NS / 10)
#define SAMPLE_EVERY_NS (60 * TR_SECOND_NS)

enum {
    /* Bounds the work of a recovery, and the journal that --retain has to leave. */
    MAX_TICKS_PER_CHECKPOINT = 16000000,
    /* Checkpoints take at most this part of the loop's time. */
    CHECKPOINT_DUTY = 20,
    /* A checkpoint waits for a bar to close, when it delays nothing, for so many intervals. */
    CHECKPOINT_PATIENCE = 6
};

bool tr_output_begin(tr_live *live, tr_error *err)
{
    tr_live_output *output = &live->output;
    const tr_columns *columns = tr_pipeline_columns(live->pipeline);
    tr_writer_options options = {.column_count = columns->stored_count,
                                 .names = columns->names,
                                 .keep = columns->keep,
                                 .layout = tr_bars_layout(tr_pipeline_bars(live->pipeline)),
                                 .symbols = live->symbols,
                                 .calendar = tr_pipeline_calendar(live->pipeline)};
    output->samples_added = 0;
    if (output->run)
        output->writer = tr_writer_new(output->run, &options, err);
    else
        output->csv = tr_csv_output_new(live->options.csv, &options, err);
    return output->writer || output->csv;
}

void tr_output_end(tr_live_output *output)
{
    tr_writer_free(output->writer);
    tr_csv_output_free(output->csv);
    output->writer = NULL;
    output->csv = NULL;
}

tr_writer_status tr_output_status(const tr_live_output *output)
{
    if (output->writer) return tr_writer_get_status(output->writer);
    return output->csv ? tr_csv_output_get_status(output->csv) : (tr_writer_status){0};
}

bool tr_output_add(tr_live *live, const tr_results *results, tr_error *err)
{
    tr_live_output *output = &live->output;
    int64_t start_ns = tr_steady_ns();
    bool ok = output->writer
                  ? tr_writer_add(output->writer, results, err)
                  : live->phase == TR_LIVE_WARMING || tr_csv_output_add(output->csv, results, err);
    output->waited_ns += tr_steady_ns() - start_ns;
    return ok;
}

static bool add_late(tr_live *live, const tr_batch *ticks, const char *cause, tr_error *err)
{
    if (ticks->count == 0) return true;
    int close = tr_layout_find(&live->feed_layout, "close");
    int volume = tr_layout_find(&live->feed_layout, "volume");
    for (size_t row = 0; row < ticks->count; row++) {
        if (!tr_writer_add_late(
                live->output.writer, ticks->time_ns[row],
                tr_symbols_name(live->symbols, ticks->symbol[row]),
                tr_value_double(tr_batch_field(ticks, (size_t)close)[row]),
                volume < 0 ? NAN : tr_value_double(tr_batch_field(ticks, (size_t)volume)[row]),
                cause, err))
            return false;
    }
    return true;
}

bool tr_output_add_rejected(tr_live *live, const tr_live_step *step, tr_error *err)
{
    if (!live->journal || tr_journal_steps(live->journal) <= live->output.committed_steps)
        return true;
    return add_late(live, &step->ticks[TR_TICK_LATE], "late", err) &&
           add_late(live, &step->ticks[TR_TICK_AHEAD], "ahead", err);
}

/* Keeps the first ones, and then one a minute. */
void tr_output_on_malformed(void *context, const char *cause, const char *text, size_t length)
{
    tr_live *live = context;
    tr_live_output *output = &live->output;
    if (++live->malformed > TR_MAX_SAMPLES) {
        if (tr_steady_ns() - output->sample_ns < SAMPLE_EVERY_NS) return;
        output->sample_count = output->samples_added = 0;
    }
    tr_malformed_sample *sample = &output->samples[output->sample_count++];
    snprintf(sample->cause, sizeof sample->cause, "%s", cause);
    sample->length = tr_min_size(length, sizeof sample->text);
    if (length) memcpy(sample->text, text, sample->length);
    sample->number = live->malformed;
    output->sample_ns = tr_steady_ns();
    output->uncommitted = true;
}

static bool add_samples(tr_live_output *output, tr_error *err)
{
    for (; output->samples_added < output->sample_count; output->samples_added++) {
        const tr_malformed_sample *sample = &output->samples[output->samples_added];
        if (!tr_writer_add_bad_row(output->writer, "feed", sample->number, sample->cause,
                                   sample->text, sample->length, err))
            return false;
    }
    return true;
}

static bool commit(tr_live *live, tr_error *err)
{
    tr_live_output *output = &live->output;
    tr_feed_status feed;
    tr_receiver_status(live->receiver, &feed);
    tr_notes notes = {0};
    tr_run_report report = {
        .device = tr_device_name(live->device), .rows_read = feed.ticks, .notes = &notes};
    output->committed_steps = tr_journal_steps(live->journal);
    output->commit_ns = tr_steady_ns();
    output->uncommitted = false;
    bool ok = add_samples(output, err) && tr_live_report(live, &notes, err) &&
              tr_writer_mark(output->writer, &output->committed_steps,
                             sizeof output->committed_steps, err) &&
              tr_writer_commit(output->writer, &report, err);
    tr_notes_free(&notes);
    return ok;
}

static bool commit_with_checkpoint(tr_live *live, tr_error *err)
{
    tr_live_output *output = &live->output;
    int64_t start_ns = tr_steady_ns();
    tr_bytes state = {0};
    /* One allocation of about the right size, not a copy each time that it grows. */
    tr_bytes_extend(&state, output->checkpoint_bytes + output->checkpoint_bytes / 8);
    tr_bytes_clear(&state);
    if (!tr_checkpoint_save(live, &state, err)) {
        tr_bytes_free(&state);
        return false;
    }
    output->checkpoint_bytes = state.length;
    tr_writer_checkpoint(output->writer, &state);
    output->checkpoint_steps = tr_journal_steps(live->journal);
    output->ticks_since_checkpoint = 0;
    output->checkpoint_ns = tr_steady_ns();
    output->checkpoint_cost_ns = output->checkpoint_ns - start_ns;

    if (live->settings.output.retain_ns) {
        output->retained_from_ns =
            tr_time_add(live->gate.times.latest_ns, -live->settings.output.retain_ns);
        tr_writer_drop_before(output->writer, output->retained_from_ns);
    }
    if (!commit(live, err)) return false;
    output->checkpoint_commit = tr_writer_get_status(output->writer).commits_queued;
    return true;
}

/* Only a checkpoint that is in the file makes the steps before it needless. */
static bool prune(tr_live *live, const tr_writer_status *writer, tr_error *err)
{
    tr_live_output *output = &live->output;
    if (!output->checkpoint_commit || writer->commits_done < output->checkpoint_commit) return true;
    output->checkpoint_commit = 0;
    return !live->settings.output.retain_ns ||
           tr_journal_prune(live->journal, output->checkpoint_steps, output->retained_from_ns, err);
}

static bool checkpoint_is_due(const tr_live *live, bool bar_closed, int64_t now_ns)
{
    const tr_live_output *output = &live->output;
    int64_t age_ns = now_ns - output->checkpoint_ns;
    if (output->checkpoint_commit || output->checkpoint_steps == tr_journal_steps(live->journal) ||
        age_ns < CHECKPOINT_DUTY * output->checkpoint_cost_ns)
        return false;
    return output->ticks_since_checkpoint > MAX_TICKS_PER_CHECKPOINT ||
           age_ns / (bar_closed ? 1 : CHECKPOINT_PATIENCE) >= live->settings.output.checkpoint_ns;
}

bool tr_output_tend(tr_live *live, bool bar_closed, tr_error *err)
{
    tr_live_output *output = &live->output;
    int64_t now_ns = tr_steady_ns();
    bool checkpoint = output->writer && checkpoint_is_due(live, bar_closed, now_ns);
    if (!checkpoint && now_ns - output->commit_ns < COMMIT_EVERY_NS) return true;

    tr_writer_status writer = tr_output_status(output);
    if (output->csv) {
        if (!output->uncommitted || live->counts.rows == 0) return true;
        output->commit_ns = now_ns;
        output->uncommitted = false;
        return tr_csv_output_wait(output->csv, err);
    }
    if (writer.failed) return tr_writer_wait(output->writer, err);
    if (!prune(live, &writer, err)) return false;
    if (checkpoint) return commit_with_checkpoint(live, err);
    /* A database that is behind gets fewer and larger transactions. */
    return !output->uncommitted || writer.commits_done < writer.commits_queued || commit(live, err);
}

bool tr_output_settle(tr_live *live, tr_error *err)
{
    tr_live_output *output = &live->output;
    if (output->csv) return live->phase != TR_LIVE_STOPPING || tr_csv_output_wait(output->csv, err);
    if (!commit_with_checkpoint(live, err) || !tr_writer_wait(output->writer, err)) return false;
    tr_writer_status writer = tr_writer_get_status(output->writer);
    return prune(live, &writer, err);
}
