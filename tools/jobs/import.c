#include "tools/jobs/import.h"

#include "engine/bars/bars.h"
#include "engine/store/archive/writer.h"
#include "engine/store/result_tables.h"
#include "tools/jobs/resume.h"

static const char advice[] = "use --replace to start the history anew";

typedef struct {
    const tr_job_hooks *hooks;
    tr_import_summary *summary;
    tr_settings settings;
    tr_symbols *symbols;

    tr_device *device;
    tr_input *input;
    tr_bars *bars;
    tr_run *run;
    tr_run_mode mode;
    tr_layout layout; /* the stored fields, and any new ones */
    tr_projection projection;
    tr_archive_writer merge;
} importer;

static bool take_bars(void *context, const tr_batch *rows, tr_error *err)
{
    importer *job = context;
    rows = tr_project(&job->projection, &job->layout, rows, tr_bars_layout(job->bars), err);
    return rows && tr_archive_put(&job->merge, rows, err);
}

static bool count_read(importer *job, size_t rows, tr_error *err)
{
    job->summary->rows_read += rows;
    return tr_job_tell_progress(job->hooks, job->summary->rows_read, tr_input_progress(job->input),
                                err);
}

static bool take_rows(void *context, const tr_batch *rows, tr_error *err)
{
    importer *job = context;
    return tr_bars_push(job->bars, rows, err) && count_read(job, rows->count, err);
}

static bool take_partial_bars(void *context, const tr_partial_bars *partial, tr_error *err)
{
    importer *job = context;
    return tr_bars_merge(job->bars, partial, err) && count_read(job, partial->tick_count, err);
}

static bool take_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    const importer *job = context;
    return tr_run_add_bad_row(job->run, row, err);
}

static bool join_stored_layout(importer *job, tr_error *err)
{
    const tr_layout *offered = tr_bars_layout(job->bars);
    bool ok =
        tr_archive_layout(tr_run_db(job->run), tr_run_published(job->run)->id, &job->layout, err);
    if (ok &&
        (offered->ticks != job->layout.ticks || offered->dates_only != job->layout.dates_only))
        return tr_fail(err, "the history holds %s, and this input %s; %s",
                       tr_layout_kind(&job->layout), tr_layout_kind(offered), advice);
    for (size_t i = 0; ok && i < offered->field_count; i++)
        ok = tr_layout_add(&job->layout, offered->names[i], err);
    return ok;
}

static bool make_bars(importer *job, tr_error *err)
{
    if (job->bars) tr_bars_free(job->bars);
    job->bars = tr_bars_new(&job->settings.bars, true, tr_input_layout(job->input), job->symbols,
                            job->settings.calendar, take_bars, job, err);
    return job->bars != NULL;
}

static bool start(void *context, tr_error *err)
{
    importer *job = context;
    job->summary->rows_read = 0;
    tr_run_forget_bad_rows(job->run);
    tr_archive_writer_free(&job->merge);
    job->merge =
        (tr_archive_writer){.run = job->run, .layout = &job->layout, .symbols = job->symbols};
    if (!make_bars(job, err) || !tr_run_start(job->run, job->mode, false, &job->settings, err) ||
        !tr_sql_begin(tr_run_db(job->run), err))
        return false;
    if (job->mode == TR_RUN_CONTINUE) return join_stored_layout(job, err);
    job->layout = *tr_bars_layout(job->bars);
    return tr_run_create_from_schema(job->run, "blocks", "", NULL, err);
}

static bool open_run(importer *job, const tr_settings *given, tr_error *err)
{
    job->run = tr_run_open(given->output.db, given->output.name, "import", err);
    if (!job->run) return false;
    const tr_run_record *stored = tr_run_published(job->run);
    job->mode = given->output.replace ? TR_RUN_REPLACE : TR_RUN_NEW;
    if (job->mode == TR_RUN_REPLACE || !stored || strcmp(stored->kind, "import") != 0)
        return tr_settings_parse(&job->settings, given->command, &given->given, err);
    job->mode = TR_RUN_CONTINUE;
    return tr_settings_resume(&job->settings, given, &stored->settings, TR_INHERITED, advice, err);
}

static bool open_input(importer *job, tr_error *err)
{
    const tr_settings *settings = &job->settings;
    job->symbols = tr_symbols_new(err);
    if (!job->symbols) return false;

    job->device = tr_device_open("scalar", err);
    if (!job->device) return false;
    job->input = tr_input_open(settings, job->symbols, err);
    return job->input != NULL;
}

static bool publish(importer *job, tr_error *err)
{
    tr_import_summary *summary = job->summary;
    summary->rows_stored = job->merge.rows_given;
    summary->rows_replaced = job->merge.rows_replaced;
    tr_bytes layout = {0};
    tr_layout_save(&job->layout, &layout);
    tr_run_report report = {.settings = &job->settings.given,
                            .rows_read = summary->rows_read,
                            .rows_stored = summary->rows_stored,
                            .notes = &summary->notes};
    bool ok = tr_bytes_ok(&layout, err) && tr_input_report(job->input, &summary->notes, err) &&
              tr_input_describe(job->input, &job->settings, err) &&
              tr_bars_report(job->bars, &summary->notes, err) &&
              tr_run_save_state(job->run, layout.data, layout.length, err) &&
              tr_job_tell_progress(job->hooks, job->summary->rows_read, 1, err) &&
              tr_run_publish(job->run, &report, err);
    tr_bytes_free(&layout);
    return tr_sql_end(tr_run_db(job->run), ok, err);
}

bool tr_import(const tr_settings *settings, const tr_job_hooks *hooks, tr_import_summary *summary,
               tr_error *err)
{
    *summary = (tr_import_summary){0};
    importer job = {.hooks = hooks, .summary = summary};
    bool ok = open_run(&job, settings, err) && open_input(&job, err) && start(&job, err) &&
              tr_input_read(job.input,
                            &(tr_input_reader){.layout = tr_input_layout(job.input),
                                               .device = job.device,
                                               .on_rows = take_rows,
                                               .on_restart = start,
                                               .on_bad_row = take_bad_row,
                                               .context = &job,
                                               .on_partial_bars = take_partial_bars,
                                               .bar_rule = tr_bars_rule(job.bars)},
                            err) &&
              tr_bars_close(job.bars, INT64_MAX, err) && tr_archive_finish(&job.merge, err) &&
              publish(&job, err);
    tr_archive_writer_free(&job.merge);
    tr_projection_free(&job.projection);
    if (job.bars) tr_bars_free(job.bars);
    if (job.input) tr_input_close(job.input);
    tr_run_close(job.run);
    tr_device_close(job.device);

    tr_symbols_free(job.symbols);
    tr_settings_free(&job.settings);
    return ok;
}
