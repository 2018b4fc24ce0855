/* run, backtest, factor and merge. */
#include "engine/portfolio/strategy.h"
#include "tools/jobs/research/research.h"
#include "tools/jobs/run/job.h"
#include "tools/python/glue/call.h"
#include "tools/report/report.h"

typedef struct {
    py_call *call;
    const tr_writer_options *columns;
    const char *const *suffixes;
    const char *title;
} job;

static tr_input *open_input(void *context, const tr_settings *settings, tr_symbols *symbols,
                            tr_error *err)
{
    tr_arrow_stream *table = ((job *)context)->call->table;
    return table ? tr_arrow_input(table, false, settings, symbols, err)
                 : tr_input_open(settings, symbols, err);
}

static bool start_results(void *context, const tr_writer_options *columns, tr_error *err)
{
    job *self = context;
    tr_arrow_output **output = self->call->outputs;
    self->columns = columns;
    self->call->output_count = 1;
    tr_arrow_output_free(*output);
    *output = tr_arrow_output_new(columns->names, columns->column_count,
                                  columns->layout->dates_only ? columns->calendar : NULL, err);
    return *output != NULL;
}

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    job *self = context;
    return py_go_on(self->call, err) &&
           tr_arrow_output_add(*self->call->outputs, results, self->columns->symbols, err);
}

static bool watch_run(void *context, const tr_job_progress *progress, tr_error *err)
{
    (void)progress;
    return py_go_on(((job *)context)->call, err);
}

bool py_run(py_call *call)
{
    if (!py_parse(call, TR_FOR_RUN)) return false;
    tr_job_hooks hooks = {
        .open_input = open_input, .on_progress = watch_run, .context = &(job){.call = call}};
    if (!call->settings.output.db) {
        hooks.on_start = start_results;
        hooks.on_results = take_results;
    }
    tr_job_summary summary;
    bool ok = tr_job_run(&call->settings, &hooks, &summary, &call->err);
    memcpy(call->device, summary.device, sizeof call->device);
    return py_keep_notes(call, &summary.notes, ok);
}

static bool watch_study(void *context, uint64_t rows, double done, tr_error *err)
{
    (void)rows;
    (void)done;
    return py_go_on(((job *)context)->call, err);
}

static bool read_views(void *context, sqlite3 *db, const char *name, tr_error *err)
{
    const job *self = context;
    py_call *call = self->call;
    const char *report = call->settings.output.report;
    if (report && !tr_report_write(db, name, self->title, report, err)) return false;
    for (size_t i = 0; i < PY_MAX_OUTPUTS && self->suffixes[i]; i++) {
        sqlite3_stmt *select =
            tr_sql_prepare(db, err, "SELECT * FROM \"%w%w\"", name, self->suffixes[i]);
        call->outputs[call->output_count++] = select ? tr_arrow_output_of_query(select, err) : NULL;
        sqlite3_finalize(select);
        if (!call->outputs[i] || !py_go_on(call, err)) return false;
    }
    return true;
}

static bool check_report(py_call *call)
{
    const char *report = call->settings.output.report;
    return !report || tr_report_check(report, &call->err);
}

bool py_study(py_call *call, const char *command, const char *const *suffixes, const char *title)
{
    bool is_backtest = !strcmp(command, "backtest"), is_factor = !strcmp(command, "factor");
    if (!py_parse(call, is_backtest ? TR_FOR_BACKTEST
                        : is_factor ? TR_FOR_FACTOR
                                    : TR_FOR_MERGE) ||
        !check_report(call))
        return false;
    tr_research_fn *study = is_backtest ? tr_research_backtest
                            : is_factor ? tr_research_factor
                                        : tr_research_merge;
    tr_research_hooks hooks = {open_input, watch_study, read_views,
                               &(job){.call = call, .suffixes = suffixes, .title = title}};
    tr_research_summary summary;
    bool ok = study(&call->settings, &hooks, &summary, &call->err);
    memcpy(call->device, summary.device, sizeof call->device);
    return py_keep_notes(call, &summary.notes, ok);
}

static bool check_name_is_free(py_call *call)
{
    const tr_settings *settings = &call->settings;
    const char *db = settings->output.db;
    if (!db) return true;
    tr_run *run = tr_run_open(db, settings->output.name, "backtest", &call->err);
    bool ok = run && (!tr_run_published(run) || settings->output.replace ||
                      tr_run_start(run, TR_RUN_NEW, false, settings, &call->err));
    tr_run_close(run);
    return ok;
}

bool py_check_sweep(py_call *call, size_t *set_count)
{
    tr_strategy strategy = {0};
    bool ok = py_parse(call, TR_FOR_BACKTEST) &&
              tr_strategy_open(&strategy, &call->settings, &call->err) && check_report(call) &&
              check_name_is_free(call);
    *set_count = strategy.grid.set_count;
    tr_strategy_free(&strategy);
    return ok;
}
