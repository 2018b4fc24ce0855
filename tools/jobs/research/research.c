/* `backtest`, `factor` and `merge`. */
#include "tools/jobs/research/research.h"
#include "engine/pipeline/choice.h"
#include "engine/store/research/backtest.h"
#include "tools/jobs/research/loader.h"

static bool load(tr_job *job, tr_market *market, tr_strategy *strategy, tr_error *err)
{
    tr_layout offered;
    if (!tr_strategy_open(strategy, &job->settings, err) ||
        !tr_backtest_check_names(&strategy->grid, err) ||
        !tr_loader_open(job, market, &offered, err) ||
        !tr_strategy_compile(strategy, &offered, err))
        return false;
    tr_set_range sets = tr_parameters_shard(&strategy->grid, job->settings.study.shard);
    uint64_t rows = tr_input_estimated_rows(job->input) * (sets.end - sets.begin);
    tr_job_enter(job, TR_STAGE_DEVICE);
    market->device = tr_choose_device(job->settings.device.name, &strategy->graph, rows, err);
    return tr_job_use_device(job, market->device) && tr_job_open_run(job, err) &&
           tr_loader_read(job, market, &strategy->graph, err);
}

static bool study(tr_job *job, const tr_settings *settings, tr_study_fn *write, tr_error *err)
{
    tr_market market = {0};
    tr_strategy strategy = {0};
    bool ok = tr_job_begin(job, settings, NULL, err) && load(job, &market, &strategy, err) &&
              write(job, &market, &strategy, err) && tr_job_publish(job, err);
    ok = tr_job_end(job, ok, err);
    tr_strategy_free(&strategy);
    tr_market_free(&market);
    return ok;
}

bool tr_job_backtest(const tr_settings *settings, const tr_job_hooks *hooks,
                     tr_job_summary *summary, tr_error *err)
{
    return study(&(tr_job){"backtest", hooks, .summary = summary}, settings, tr_backtest_write,
                 err);
}

bool tr_job_factor(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                   tr_error *err)
{
    return study(&(tr_job){"factor", hooks, .summary = summary}, settings, tr_factor_write, err);
}

bool tr_job_merge(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                  tr_error *err)
{
    tr_job job = {"backtest", hooks, .summary = summary};
    bool ok = tr_job_begin(&job, settings, NULL, err) && tr_job_open_run(&job, err) &&
              tr_merge_write(&job, err) && tr_job_publish(&job, err);
    return tr_job_end(&job, ok, err);
}
