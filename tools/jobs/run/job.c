#include "tools/jobs/run/state.h"

#include <inttypes.h>

static size_t count_kept(const tr_results *results, size_t first, int keep)
{
    if (keep < 0) return results->count - first;
    size_t kept = 0;
    for (size_t row = first; row < results->count; row++)
        kept += fabs(results->columns[keep][row]) > 0;
    return kept;
}

/* How many of these times the run that is appended to already has. */
static size_t count_saved(const tr_job *job, const int64_t *time_ns, size_t count)
{
    size_t saved = 0;
    while (job->mode == TR_RUN_CONTINUE && saved < count && time_ns[saved] <= job->saved_until_ns)
        saved++;
    return saved;
}

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    tr_job *job = context;
    const tr_job_hooks *hooks = job->hooks;
    tr_job_stage stage = tr_job_enter(job, TR_STAGE_OUTPUT);
    size_t first_new = count_saved(job, results->time_ns, results->count);
    job->summary->rows_out += count_kept(results, first_new, job->columns.keep);
    bool ok = (!job->writer || tr_writer_add(job->writer, results, err)) &&
              (!job->distributions || tr_distributions_add(job->distributions, results, err)) &&
              (!job->csv || tr_csv_output_add(job->csv, results, err)) &&
              (!hooks->on_results || hooks->on_results(hooks->context, results, err));
    tr_job_enter(job, stage);
    return ok;
}

static bool read_on(tr_job *job, tr_error *err)
{
    tr_job_enter(job, TR_STAGE_READ);
    return tr_job_tell_progress(job->hooks, job->summary->rows_read, tr_input_progress(job->input),
                                err);
}

static bool take_rows(void *context, const tr_batch *rows, tr_error *err)
{
    tr_job *job = context;
    size_t first = count_saved(job, rows->time_ns, rows->count);
    job->rows_not_later += first;
    job->summary->rows_read += rows->count;
    tr_batch later = tr_batch_slice(rows, first, rows->count);
    tr_job_enter(job, TR_STAGE_COMPUTE);
    return (!later.count || tr_pipeline_push(job->pipeline, &later, err)) && read_on(job, err);
}

static bool take_partial_bars(void *context, const tr_partial_bars *partial, tr_error *err)
{
    tr_job *job = context;
    job->summary->rows_read += partial->tick_count;
    tr_job_enter(job, TR_STAGE_COMPUTE);
    return tr_pipeline_merge(job->pipeline, partial, err) && read_on(job, err);
}

static bool take_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    tr_job *job = context;
    return !job->writer || tr_writer_add_bad_row(job->writer, row->file, row->line, row->cause,
                                                 row->text, row->text_length, err);
}

static bool start(tr_job *job, tr_error *err)
{
    const tr_job_hooks *hooks = job->hooks;
    job->summary->rows_read = job->summary->rows_out = job->rows_not_later = 0;
    if (!tr_pipeline_start(job->pipeline, job->device, err)) return false;
    if (job->mode == TR_RUN_CONTINUE) {
        if (!tr_pipeline_restore(job->pipeline, job->saved_pipeline.at, job->saved_pipeline.left,
                                 err))
            return tr_wrap(err, "cannot append");
        job->saved_until_ns = tr_pipeline_last_time(job->pipeline);
    }
    if (job->run) {
        job->writer = tr_writer_new(job->run, &job->columns, err);
        if (!job->writer ||
            (job->distributions &&
             !tr_distributions_start(job->distributions, job->device, job->writer, err)))
            return false;
    } else if (hooks->csv) {
        job->csv = tr_csv_output_new(hooks->csv, &job->columns, err);
        if (!job->csv) return false;
    }
    return !hooks->on_start || hooks->on_start(hooks->context, &job->columns, err);
}

static bool restart(void *context, tr_error *err)
{
    tr_job *job = context;
    tr_writer_free(job->writer);
    job->writer = NULL;
    return (!job->run || tr_run_start(job->run, job->mode, false, &job->settings, err)) &&
           start(job, err);
}

static bool open_device(tr_job *job, tr_error *err)
{
    tr_job_enter(job, TR_STAGE_DEVICE);
    job->device = tr_pipeline_open_device(job->pipeline, job->settings.device.name,
                                          tr_input_estimated_rows(job->input), err);
    if (!job->device) return false;
    snprintf(job->summary->device, sizeof job->summary->device, "%s", tr_device_name(job->device));
    return true;
}

static bool read_input(tr_job *job, tr_error *err)
{
    /* What was printed cannot be taken back, nor what went to a caller with no on_start. */
    bool can_restart = !job->csv && (job->hooks->on_start || !job->hooks->on_results);
    tr_job_enter(job, TR_STAGE_READ);
    return tr_input_read(
        job->input,
        &(tr_input_reader){.layout = tr_pipeline_input(job->pipeline),
                           .device = job->device,
                           .on_rows = take_rows,
                           .on_restart = can_restart ? restart : NULL,
                           .on_bad_row = take_bad_row,
                           .context = job,
                           /* An append must see each row, to skip those that it has. */
                           .on_partial_bars =
                               job->mode == TR_RUN_CONTINUE ? NULL : take_partial_bars,
                           .bar_rule = tr_bars_rule(tr_pipeline_bars(job->pipeline))},
        err);
}

/* The state is saved with the last bar still open, so that an append can finish that bar. */
static bool close_last_bar(tr_job *job, tr_error *err)
{
    tr_job_enter(job, TR_STAGE_COMPUTE);
    tr_bytes state = {0};
    bool ok = !job->writer || tr_job_save(job, &state, err);
    if (ok && job->writer) tr_writer_checkpoint(job->writer, &state);
    tr_bytes_free(&state);
    return ok && tr_pipeline_close(job->pipeline, INT64_MAX, err);
}

static bool collect_notes(tr_job *job, tr_error *err)
{
    tr_notes *notes = &job->summary->notes;
    char until[TR_TIME_TEXT_BYTES];
    tr_time_text(job->columns.calendar, job->layout.dates_only, job->saved_until_ns, until);
    job->summary->symbol_count = tr_symbols_count(job->symbols);
    bool extends_adjusted = job->summary->appended && job->settings.reading.adjusted;
    return tr_input_report(job->input, notes, err) &&
           tr_notes_add(notes, "not_later", job->rows_not_later, err,
                        "skipped %" PRIu64 " row%s not later than %s, the last time already stored;"
                        " corrections need --replace",
                        job->rows_not_later, job->rows_not_later == 1 ? "" : "s", until) &&
           tr_notes_add(notes, "adjusted_append", extends_adjusted, err,
                        "stored rows keep their adjustment: after a new split or dividend, "
                        "--adjusted needs --replace") &&
           (!job->distributions || tr_distributions_report(job->distributions, notes, err)) &&
           tr_pipeline_report(job->pipeline, notes, err);
}

static void close_device(tr_job *job)
{
    tr_job_enter(job, TR_STAGE_CLOSE);
    if (job->distributions) return;
    tr_pipeline_stop(job->pipeline);
    tr_device_close(job->device);
    job->device = NULL;
}

static bool finish_output(tr_job *job, tr_error *err)
{
    tr_job_summary *summary = job->summary;
    tr_job_enter(job, TR_STAGE_OUTPUT);
    if (job->csv) {
        if (!tr_csv_output_wait(job->csv, err)) return false;
        summary->output_thread_ns = tr_csv_output_get_status(job->csv).busy_ns;
    }
    if (!tr_job_tell_progress(job->hooks, job->summary->rows_read, 1, err)) return false;
    if (!job->writer) return true;
    tr_run_report report = {.device = summary->device,
                            .rows_read = summary->rows_read,
                            .notes = &summary->notes,
                            .settings = &job->settings.given};
    if (!tr_job_describe(job, err) || !tr_writer_commit(job->writer, &report, err)) return false;
    /* A GPU takes as long to close as the store to finish, so they do it together. */
    close_device(job);
    tr_job_enter(job, TR_STAGE_OUTPUT);
    if (!tr_writer_wait(job->writer, err)) return false;
    summary->output_thread_ns = tr_writer_get_status(job->writer).busy_ns;
    return true;
}

static void close_job(tr_job *job)
{
    tr_job_enter(job, TR_STAGE_CLOSE);
    tr_csv_output_free(job->csv);
    tr_writer_free(job->writer);
    tr_distributions_free(job->distributions);
    tr_run_close(job->run);
    if (job->input) tr_input_close(job->input);
    if (job->pipeline) tr_pipeline_free(job->pipeline);
    tr_groups_free(job->groups);
    tr_device_close(job->device);
    if (job->symbols) tr_symbols_free(job->symbols);
    tr_bytes_free(&job->saved);
    tr_settings_free(&job->settings);

    tr_job_enter(job, TR_STAGE_CLOSE);
}

bool tr_job_run(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                tr_error *err)
{
    *summary = (tr_job_summary){0};
    tr_job job = {.hooks = hooks, .summary = summary, .stage_start_ns = tr_steady_ns()};
    bool ok = tr_job_open(&job, settings, take_results, err) && open_device(&job, err) &&
              start(&job, err) && read_input(&job, err) && close_last_bar(&job, err) &&
              collect_notes(&job, err) && finish_output(&job, err);
    close_job(&job);
    return ok;
}
