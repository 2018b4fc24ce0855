#include "tools/jobs/job.h"

#include "feeds/file/detect/daily.h"
#include "tools/jobs/resident/resident.h"
#include "tools/jobs/resume.h"
#include "tools/report/report.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool tr_job_begin(tr_job *job, const tr_settings *given, const char *advice, tr_error *err)
{
    const tr_output_settings *output = &given->output;
    *job->summary = (tr_job_summary){.timings.since_ns = tr_steady_ns()};
    job->advice = advice;
    job->mode = output->replace ? TR_RUN_REPLACE : TR_RUN_NEW;
    if (output->report && !tr_report_check(output->report, err)) return false;
    /* Even in a new file: another command could store the run while this one opens its input. */
    if (advice && !(job->run = tr_run_open_hidden(output->db, output->name, job->kind, err)))
        return false;
    const tr_run_record *stored = job->run ? tr_run_published(job->run) : NULL;
    bool continues = stored && !strcmp(stored->kind, job->kind);
    if (stored && !continues && output->append)
        return tr_fail(err, "cannot append to a run that '%s' made; use another --name",
                       tr_show_text(stored->kind).text);
    if (!continues) return tr_settings_parse(&job->settings, given->command, &given->given, err);
    job->mode = TR_RUN_CONTINUE;
    job->summary->continued = true;
    return tr_settings_resume(&job->settings, given, &stored->settings, TR_INHERITED, advice,
                              err) &&
           tr_notes_add(&job->summary->notes, "adjusted_append", job->settings.reading.adjusted,
                        err,
                        "stored rows keep their adjustment: after a new split or dividend, "
                        "--adjusted needs --replace");
}

/* A lone midnight may be the first of shorter bars, and a row with a time of day may repeat a date.
 * But a piece that continues daily bars is read as they were. */
static tr_local_dates find_local_dates(const tr_job *job)
{
    const tr_midnights *seen = tr_input_midnights(job->input);
    if (!seen || job->settings.bars.length.unit) return (tr_local_dates){0};
    bool is_in_doubt = seen->others || (seen->midnights && seen->first_day == seen->last_day);
    return (tr_local_dates){!is_in_doubt || job->mode == TR_RUN_CONTINUE, seen->most_offset_ns};
}

bool tr_job_open_input(tr_job *job, tr_symbols *symbols, tr_error *err)
{
    if (job->hooks->market) return tr_resident_lend(job->hooks->market, job, err);
    if (!symbols && !(symbols = job->own_symbols = tr_symbols_new(err))) return false;
    job->symbols = symbols;
    if (!(job->settings.joins = tr_joins_read(&job->settings, err))) return false;
    job->input = tr_input_open(&job->settings, symbols, err);
    if (job->input) job->settings.local_dates = find_local_dates(job);
    return job->input;
}

const tr_layout *tr_job_layout(const tr_job *job)
{
    return job->hooks->market ? &job->hooks->market->input : tr_input_layout(job->input);
}

size_t tr_job_threads(const tr_job *job)
{
    return job->input ? tr_input_threads(job->input) : 0;
}

bool tr_job_bars_layout(const tr_job *job, const tr_layout *fields, tr_layout *out, tr_error *err)
{
    tr_bar_rule rule = tr_bar_rule_of(&job->settings.bars, job->symbols, job->settings.calendar);
    return tr_bars_check(&job->settings.bars, err) && tr_bar_rule_layout(&rule, fields, out, err);
}

bool tr_job_check_splits(const tr_job *job, uint64_t stored, tr_error *err)
{
    return stored == tr_input_splits_hash(job->input) ||
           tr_fail(err, "the file of --splits has changed; %s", job->advice);
}

bool tr_job_use_device(tr_job *job, tr_device *device)
{
    job->device = device;
    if (!device) return false;
    tr_device_set_threads(device, job->settings.reading.threads);
    return true;
}

bool tr_job_open_device(tr_job *job, tr_pipeline *pipeline, tr_error *err)
{
    tr_job_enter(job, TR_STAGE_DEVICE);
    return job->hooks->market ||
           tr_job_use_device(job,
                             tr_pipeline_open_device(pipeline, job->settings.device.name,
                                                     tr_input_estimated_rows(job->input), err));
}

void tr_job_close_device(tr_job *job)
{
    if (!job->hooks->market) tr_device_close(job->device);
    job->device = NULL;
}

/* Work may move from one device to another, so this waits for its end. */
static bool report_device(const tr_job *job, tr_error *err)
{
    tr_job_summary *summary = job->summary;
    if (!job->device || *summary->device) return true;
    snprintf(summary->device, sizeof summary->device, "%s", tr_device_name(job->device));
    return tr_device_report(job->device, &summary->notes, err);
}

/* Opens the run in a folder of its own. */
static bool open_temporary(tr_job *job, tr_error *err)
{
    const char *root = getenv("TMPDIR");
    if (!root || !*root) root = "/tmp";
    char path[PATH_MAX + 16];
    snprintf(job->temporary, sizeof job->temporary, "%s/tickrank-XXXXXX", root);
    if (!mkdtemp(job->temporary)) {
        *job->temporary = '\0';
        return tr_fail(err, "%s: cannot make a temporary file: %s; give --db",
                       tr_show_text(root).text, strerror(errno));
    }
    snprintf(path, sizeof path, "%s/results.db", job->temporary);
    return (job->run = tr_run_open_hidden(path, job->settings.output.name, job->kind, err));
}

bool tr_job_open_run(tr_job *job, tr_error *err)
{
    const tr_output_settings *output = &job->settings.output;
    tr_job_enter(job, TR_STAGE_OPEN);
    if (!output->db) return open_temporary(job, err);
    if (!job->run) job->run = tr_run_open_hidden(output->db, output->name, job->kind, err);
    return job->run && tr_run_check_mode(job->run, job->mode, err);
}

tr_sink tr_job_output(tr_job *job)
{
    if (!job->hooks->csv) return job->hooks->results;
    job->csv.file = job->hooks->csv;
    job->csv.threads = tr_input_threads(job->input);
    return (tr_sink){.start = tr_csv_output_start,
                     .take_results = tr_csv_output_add,
                     .finish = tr_csv_output_wait,
                     .close = tr_csv_output_close,
                     .context = &job->csv,
                     .starts_once = !job->csv.holds_back};
}

bool tr_job_read(tr_job *job, tr_runner runner, tr_error *err)
{
    runner.input = job->input;
    runner.symbols = job->symbols;
    runner.calendar = job->settings.calendar;
    runner.device = job->device;
    runner.progress = tr_job_progress(job);
    runner.summary = job->summary;
    runner.inferred = &job->settings;
    tr_job_enter(job, job->device ? TR_STAGE_DEVICE : TR_STAGE_OPEN); /* the start builds kernels */
    tr_resident *market = job->hooks->market;
    bool ok = market ? tr_resident_compute(market, &runner, err) : tr_runner_run(&runner, err);
    job->summary->timings.output_thread_ns += job->csv.busy_ns;
    tr_input_close(job->input);
    job->input = NULL;
    return ok;
}

bool tr_job_report(tr_job *job, tr_run_report *report, tr_error *err)
{
    const tr_job_summary *summary = job->summary;
    tr_job_enter(job, TR_STAGE_OUTPUT);
    if (!report_device(job, err)) return false;
    *report = (tr_run_report){.device = *summary->device ? summary->device : NULL,
                              .rows_read = summary->rows_read,
                              .rows_stored = summary->rows_out,
                              .notes = &summary->notes};
    /* With what the input showed. A merge has none, and keeps the settings of its start. */
    if (job->symbols) report->settings = &job->settings.given;
    return tr_progress_report(tr_job_progress(job), summary->rows_read, 1, err);
}

bool tr_job_publish(tr_job *job, tr_error *err)
{
    tr_run_report report;
    bool ok = tr_job_report(job, &report, err) && tr_run_publish(job->run, &report, err);
    return tr_sql_end(tr_run_db(job->run), ok, err);
}

static bool show_stored(const tr_job *job, tr_error *err)
{
    const tr_job_hooks *hooks = job->hooks;
    const tr_output_settings *output = &job->settings.output;
    const char *title = hooks->title ? hooks->title : job->kind;
    tr_job_enter(job, TR_STAGE_OUTPUT);
    if (output->db && !tr_run_reveal(job->run, err)) return false;
    const tr_notes *clashes = tr_run_clashes(job->run);
    for (size_t i = 0; i < clashes->count; i++)
        if (!tr_notes_add(&job->summary->notes, clashes->items[i].cause, 1, err, "%s",
                          clashes->items[i].message))
            return false;
    sqlite3 *db = tr_run_db(job->run);
    return (!output->report || tr_report_write(db, output->name, title, output->report, err)) &&
           (!hooks->on_stored || hooks->on_stored(hooks->context, db, output->name, err));
}

bool tr_job_end(tr_job *job, bool ok, tr_error *err)
{
    ok = ok && report_device(job, err) && (!job->run || show_stored(job, err));
    tr_job_enter(job, TR_STAGE_CLOSE);
    tr_input_close(job->input);
    tr_run_close(job->run);
    if (*job->temporary) rmdir(job->temporary);
    tr_job_close_device(job);
    tr_symbols_free(job->own_symbols);
    if (job->hooks->market) tr_resident_take_back(job->hooks->market, job);
    tr_joins_free(job->settings.joins);
    tr_settings_free(&job->settings);
    tr_job_enter(job, TR_STAGE_CLOSE);
    return ok;
}
