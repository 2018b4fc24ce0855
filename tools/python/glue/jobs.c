/* run, backtest, factor and merge. */
#include "tools/jobs/jobs.h"
#include "engine/portfolio/strategy.h"
#include "tools/jobs/resident/resident.h"
#include "tools/python/glue/call.h"
#include "tools/report/report.h"

static bool run_job(py_call *call, tr_command command, tr_job_fn *run, const char *title,
                    bool keeps_views)
{
    if (!py_parse(call, command)) return false;
    tr_job_hooks hooks = {
        .on_progress = py_watch,
        .on_stored = keeps_views ? py_keep_views : NULL,
        .context = call,
        .title = title,
        .market = call->market,
        .is_brief = call->is_brief,
        .gives_positions = call->gives_positions,
        .only_set = call->only_set,
        .results = {.start = py_start_results, .take_results = py_take_results, .context = call}};
    tr_job_summary summary;
    bool ok = call->market ? tr_resident_work(run, &call->settings, &hooks, &summary, &call->err)
                           : run(&call->settings, &hooks, &summary, &call->err);
    memcpy(call->device, summary.device, sizeof call->device);
    return py_keep_notes(call, &summary.notes, ok);
}

bool py_run(py_call *call)
{
    if (!run_job(call, TR_FOR_RUN, tr_job_run, NULL, false)) return false;
    return !call->output || call->form.symbols != TR_SYMBOL_NUMBERS ||
           (call->names = tr_arrow_output_take_names(call->output, &call->err));
}

bool py_study(py_call *call, const char *command, const char *title, bool keeps_views)
{
    if (!strcmp(command, "backtest"))
        return run_job(call, TR_FOR_BACKTEST, tr_job_backtest, title, keeps_views);
    if (!strcmp(command, "factor"))
        return run_job(call, TR_FOR_FACTOR, tr_job_factor, title, keeps_views);
    if (!strcmp(command, "search"))
        return run_job(call, TR_FOR_SEARCH, tr_job_search, title, keeps_views);
    return run_job(call, TR_FOR_MERGE, tr_job_merge, title, keeps_views);
}

static bool check_output(const tr_output_settings *output, tr_error *err)
{
    if (output->report && !tr_report_check(output->report, err)) return false;
    if (!output->db) return true;
    tr_run *run = tr_run_open_hidden(output->db, output->name, "backtest", err);
    bool ok = run && (output->replace || tr_run_check_mode(run, TR_RUN_NEW, err));
    tr_run_close(run);
    return ok;
}

bool py_check_sweep(py_call *call, size_t *set_count)
{
    tr_strategy strategy = {0};
    bool ok = py_parse(call, TR_FOR_BACKTEST) &&
              tr_strategy_open(&strategy, &call->settings, &call->err) &&
              check_output(&call->settings.output, &call->err);
    *set_count = strategy.grid.set_count;
    tr_strategy_free(&strategy);
    return ok;
}

bool py_check_search(py_call *call, size_t *island_count)
{
    bool ok = py_parse(call, TR_FOR_SEARCH) && check_output(&call->settings.output, &call->err);
    *island_count = call->settings.search.islands;
    return ok;
}
