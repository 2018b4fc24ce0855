/* `import`: the input's bars into an archive, which is itself an input. */
#include "engine/store/archive/writer.h"
#include "engine/store/tables.h"
#include "tools/jobs/job.h"

static const char advice[] = "import all of the history's files again, with --replace";

typedef struct {
    tr_job job;
    tr_layout offered; /* the input's bars */
    tr_layout layout;  /* the stored fields, and any new ones */
    tr_projection projection;
    tr_archive_writer writer;
} import_job;

/* Earlier versions kept no hash, so their histories go on with the splits as they are now. */
static bool check_splits(tr_job *job, tr_error *err)
{
    if (!job->settings.reading.splits) return true;
    uint64_t hash = tr_input_splits_hash(job->input);
    tr_bytes blob = {0};
    bool ok = tr_run_load_blob(job->run, "splits", &blob, err);
    uint64_t stored = tr_cursor_u64(&(tr_cursor){blob.data, blob.length, false});
    ok = ok && (!blob.length || tr_job_check_splits(job, stored, err)) &&
         tr_run_save_blob(job->run, "splits", &hash, sizeof hash, err);
    tr_bytes_free(&blob);
    return ok;
}

static bool save_layout(import_job *self, tr_error *err)
{
    tr_bytes state = {0};
    tr_layout_save(&self->layout, &state);
    bool ok = tr_bytes_ok(&state, err) &&
              tr_run_save_blob(self->job.run, TR_STATE_BLOB, state.data, state.length, err);
    tr_bytes_free(&state);
    return ok;
}

static bool join_layouts(import_job *self, tr_error *err)
{
    const tr_layout *offered = &self->offered;
    const tr_run *run = self->job.run;
    if (!tr_archive_layout(tr_run_db(run), tr_run_published(run)->id, &self->layout, err))
        return false;
    if (tr_input_is_blank(self->job.input)) return true;
    if (offered->ticks != self->layout.ticks || offered->dates_only != self->layout.dates_only)
        return tr_fail(err, "the history holds %s, and this input %s; %s",
                       tr_layout_kind(&self->layout), tr_layout_kind(offered), advice);
    for (size_t i = 0; i < offered->field_count; i++)
        if (!tr_layout_add(&self->layout, offered->names[i], err)) return false;
    return true;
}

static bool prepare(import_job *self, tr_error *err)
{
    tr_job *job = &self->job;
    if (!tr_job_open_input(job, NULL, err) ||
        !tr_job_bars_layout(job, tr_input_layout(job->input), &self->offered, err))
        return false;
    if (job->mode == TR_RUN_CONTINUE) return join_layouts(self, err);
    self->layout = self->offered;
    return tr_job_open_run(job, err);
}

/* The whole import is one transaction. */
static bool start_archive(void *context, const tr_columns *columns, tr_error *err)
{
    (void)columns;
    import_job *self = context;
    tr_job *job = &self->job;
    tr_archive_writer_free(&self->writer);
    self->writer =
        (tr_archive_writer){.run = job->run, .layout = &self->layout, .symbols = job->symbols};
    return tr_run_start(job->run, job->mode, false, &job->settings, err) &&
           tr_sql_begin(tr_run_db(job->run), err) && check_splits(job, err) &&
           (job->mode == TR_RUN_CONTINUE ||
            tr_tables_create(job->run, "schema/archive.sql", NULL, err));
}

static bool store_bars(void *context, const tr_batch *bars, tr_error *err)
{
    import_job *self = context;
    tr_job_stage stage = tr_job_enter(&self->job, TR_STAGE_OUTPUT);
    bars = tr_project(&self->projection, &self->layout, bars, &self->offered, err);
    bool ok = bars && tr_archive_put(&self->writer, bars, err);
    tr_job_enter(&self->job, stage);
    return ok;
}

static bool publish(void *context, tr_error *err)
{
    import_job *self = context;
    tr_job *job = &self->job;
    job->summary->rows_out = self->writer.rows_given;
    job->summary->rows_replaced = self->writer.rows_replaced;
    return tr_archive_finish(&self->writer, err) && save_layout(self, err) &&
           tr_job_publish(job, err);
}

static bool archive(import_job *self, tr_error *err)
{
    tr_job *job = &self->job;
    tr_sink sink = {
        .start = start_archive, .take_rows = store_bars, .finish = publish, .context = self};
    return tr_job_read(job,
                       (tr_runner){.fields = tr_input_layout(job->input),
                                   .bars = &job->settings.bars,
                                   .sinks = {sink},
                                   .bad_rows = job->run},
                       err);
}

bool tr_job_import(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                   tr_error *err)
{
    import_job self = {.job = {"import", hooks, summary}};
    bool ok = tr_job_begin(&self.job, settings, settings->output.replace ? NULL : advice, err) &&
              prepare(&self, err) && archive(&self, err);
    tr_archive_writer_free(&self.writer);
    tr_projection_free(&self.projection);
    return tr_job_end(&self.job, ok, err);
}
