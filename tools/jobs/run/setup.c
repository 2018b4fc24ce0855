/* Sets a job up, afresh or from the run that it appends to, and records it for the next. */
#include "feeds/input/side_tables.h"
#include "tools/jobs/resume.h"
#include "tools/jobs/run/state.h"

#include <xxhash.h>

enum { STATE_VERSION = 1, MAX_SPLITS_BYTES = 1 << 28 };

static const char advice[] = "use --replace to compute the run anew";

static bool open_run(tr_job *job, const tr_settings *settings, tr_error *err)
{
    job->run = tr_run_open(settings->output.db, settings->output.name, "run", err);
    return job->run != NULL;
}

/* A split changes every earlier price of its symbol, so a run is tied to its file's contents. */
static bool hash_splits(const tr_settings *settings, uint64_t *hash, tr_error *err)
{
    const char *path = settings->reading.splits;
    tr_bytes text = {0};
    bool ok = !path || tr_bytes_add_file(&text, path, MAX_SPLITS_BYTES, err);
    *hash = text.length ? XXH3_64bits(text.data, text.length) : 0;
    tr_bytes_free(&text);
    return ok;
}

bool tr_job_save(tr_job *job, tr_bytes *out, tr_error *err)
{
    uint64_t splits;
    if (!hash_splits(&job->settings, &splits, err)) return false;
    tr_bytes_add_u64(out, STATE_VERSION);
    tr_bytes_add_u64(out, splits);
    tr_layout_save(&job->layout, out);
    size_t length_at = out->length;
    tr_bytes_add_u64(out, 0);
    if (!tr_pipeline_save(job->pipeline, out, err) || !tr_bytes_ok(out, err)) return false;
    uint64_t length = out->length - length_at - sizeof length;
    memcpy(out->data + length_at, &length, sizeof length);
    return true;
}

static bool load_saved(tr_job *job, tr_error *err)
{
    uint64_t splits;
    if (!hash_splits(&job->settings, &splits, err)) return false;
    if (!tr_run_load_state(job->run, &job->saved, err)) return tr_wrap(err, "cannot append");
    tr_cursor in = {job->saved.data, job->saved.length, false};
    if (tr_cursor_u64(&in) != STATE_VERSION)
        return tr_fail(err, "another version of tickrank saved this run's state; %s", advice);
    if (tr_cursor_u64(&in) != splits)
        return tr_fail(err, "the file of --splits has changed; %s", advice);
    if (!tr_layout_restore(&job->layout, &in, err)) return false;
    job->saved_pipeline.at = tr_cursor_sized(&in, &job->saved_pipeline.left);
    return tr_cursor_ok(&in, err);
}

static bool continue_run(tr_job *job, const tr_settings *given, tr_error *err)
{
    const tr_run_record *stored = tr_run_published(job->run);
    if (strcmp(stored->kind, "run") != 0)
        return tr_fail(err, "cannot append to a run that '%s' made; use another --name",
                       tr_show(stored->kind, strlen(stored->kind)).text);
    job->mode = TR_RUN_CONTINUE;
    job->summary->appended = true;
    return tr_settings_resume(&job->settings, given, &stored->settings, TR_INHERITED, advice,
                              err) &&
           tr_run_start(job->run, job->mode, false, &job->settings, err) && load_saved(job, err);
}

static bool check_same_kind(const tr_job *job, tr_error *err)
{
    const tr_layout *offered = tr_input_layout(job->input);
    const tr_layout *used = tr_pipeline_input(job->pipeline);
    if (tr_input_is_blank(job->input)) return true;
    /* Bars that all fall at midnight may be written as dates. */
    if (offered->ticks != job->layout.ticks || (job->layout.dates_only && !offered->dates_only))
        return tr_fail(err, "the stored run was made from %s, and this input holds %s; %s",
                       tr_layout_kind(&job->layout), tr_layout_kind(offered), advice);
    for (size_t i = 0; i < used->field_count; i++)
        if (tr_layout_find(offered, used->names[i]) < 0)
            return tr_fail(err, "the stored run uses the field '%s', which this input lacks; %s",
                           tr_show(used->names[i], strlen(used->names[i])).text, advice);
    return true;
}

static bool open_pipeline(tr_job *job, tr_results_fn *on_results, tr_error *err)
{
    const tr_job_hooks *hooks = job->hooks;
    job->symbols = tr_symbols_new(err);
    if (!job->symbols) return false;
    job->input = hooks->open_input
                     ? hooks->open_input(hooks->context, &job->settings, job->symbols, err)
                     : tr_input_open(&job->settings, job->symbols, err);
    if (!job->input) return false;
    job->groups = tr_groups_read(&job->settings, job->symbols, err);
    if (!job->groups) return false;
    if (job->mode != TR_RUN_CONTINUE) job->layout = *tr_input_layout(job->input);
    bool has_histograms = job->settings.output.histograms.count;
    job->pipeline = tr_pipeline_new(&(tr_pipeline_options){.settings = &job->settings,
                                                           .layout = &job->layout,
                                                           .symbols = job->symbols,
                                                           .groups = job->groups,
                                                           .keep_as_column = has_histograms,
                                                           .where_as_column = has_histograms,
                                                           .threads = tr_input_threads(job->input),
                                                           .on_results = on_results,
                                                           .context = job},
                                    err);
    if (!job->pipeline) return false;
    if (has_histograms) {
        job->distributions = tr_distributions_new(&job->settings, job->pipeline, err);
        if (!job->distributions) return false;
    }
    job->bars_layout = *tr_bars_layout(tr_pipeline_bars(job->pipeline));
    const tr_columns *columns = tr_pipeline_columns(job->pipeline);
    job->columns = (tr_writer_options){.column_count = columns->stored_count,
                                       .names = columns->names,
                                       .keep = columns->keep,
                                       .layout = &job->bars_layout,
                                       .symbols = job->symbols,
                                       .calendar = tr_pipeline_calendar(job->pipeline)};
    return job->mode != TR_RUN_CONTINUE || check_same_kind(job, err);
}

/* Unless the run's settings are needed first, a mistake in the request leaves no file behind. */
bool tr_job_open(tr_job *job, const tr_settings *given, tr_results_fn *on_results, tr_error *err)
{

    if (given->output.append && !open_run(job, given, err)) return false;
    if (job->run && tr_run_published(job->run))
        return continue_run(job, given, err) && open_pipeline(job, on_results, err);

    job->mode = given->output.replace ? TR_RUN_REPLACE : TR_RUN_NEW;
    if (!tr_settings_parse(&job->settings, given->command, &given->given, err) ||
        !open_pipeline(job, on_results, err))
        return false;
    return !given->output.db || ((job->run || open_run(job, given, err)) &&
                                 tr_run_start(job->run, job->mode, false, &job->settings, err));
}

static bool record_default_formulas(tr_job *job, tr_error *err)
{
    const tr_graph *graph = tr_pipeline_graph(job->pipeline);
    tr_bytes text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < graph->formula_count; i++) {
        tr_bytes_clear(&text);
        tr_bytes_printf(&text, "%s=%s", graph->formulas[i].name, graph->formulas[i].text);
        ok = tr_bytes_ok(&text, err) &&
             tr_properties_add(&job->settings.given, "indicator", text.data, err);
    }
    tr_bytes_free(&text);
    return ok;
}

bool tr_job_describe(tr_job *job, tr_error *err)
{
    return (job->settings.formulas.sources.count || record_default_formulas(job, err)) &&
           tr_input_describe(job->input, &job->settings, err);
}
