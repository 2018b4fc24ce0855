/* `backtest`, `factor` and `merge`. */
#include "engine/pipeline/choice.h"
#include "engine/store/research/backtest.h"
#include "tools/jobs/research/loader.h"
#include "tools/jobs/research/studies.h"

typedef struct {
    tr_job job;
    tr_market market;
    tr_strategy strategy;
    tr_study_counts counts;
} study_job;

static bool load(study_job *self, tr_error *err)
{
    tr_job *job = &self->job;
    tr_strategy *strategy = &self->strategy;
    tr_layout offered;
    if (!tr_strategy_open(strategy, &job->settings, err) ||
        !tr_backtest_check_names(&strategy->grid, err) ||
        !tr_loader_open(job, &self->market, &offered, err) ||
        !tr_strategy_compile(strategy, &offered, err))
        return false;
    tr_set_range sets = tr_grid_shard(&strategy->grid, job->settings.study.shard);
    uint64_t rows = tr_input_estimated_rows(job->input) * (sets.end - sets.begin);
    tr_job_enter(job, TR_STAGE_DEVICE);
    self->market.device = tr_choose_device(job->settings.device.name, &strategy->graph, rows, err);
    return tr_job_use_device(job, self->market.device) && tr_job_open_run(job, err) &&
           tr_loader_read(job, &self->market, &strategy->graph, err);
}

static bool end_study(study_job *self, bool ok, tr_error *err)
{
    tr_job *job = &self->job;
    job->summary->rows_out = self->counts.rows;
    job->summary->sets_resumed = self->counts.resumed;
    ok = tr_job_end(job, ok && tr_job_publish(job, err), err);
    tr_strategy_free(&self->strategy);
    tr_market_free(&self->market);
    return ok;
}

bool tr_job_backtest(const tr_settings *settings, const tr_job_hooks *hooks,
                     tr_job_summary *summary, tr_error *err)
{
    study_job self = {.job = {"backtest", hooks, summary}};
    tr_job *job = &self.job;
    bool ok = tr_job_begin(job, settings, NULL, err) && load(&self, err) &&
              tr_backtest_write(job->run, &job->settings, &self.market, &self.strategy,
                                tr_job_progress(job), &summary->notes, &self.counts, err);
    return end_study(&self, ok, err);
}

bool tr_job_factor(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                   tr_error *err)
{
    study_job self = {.job = {"factor", hooks, summary}};
    tr_job *job = &self.job;
    bool ok = tr_job_begin(job, settings, NULL, err) && load(&self, err) &&
              tr_factor_write(job->run, &job->settings, &self.market, &self.strategy,
                              tr_job_progress(job), &summary->notes, &self.counts, err);
    return end_study(&self, ok, err);
}

bool tr_job_merge(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                  tr_error *err)
{
    study_job self = {.job = {"backtest", hooks, summary}};
    tr_job *job = &self.job;
    bool ok = tr_job_begin(job, settings, NULL, err) && tr_job_open_run(job, err) &&
              tr_merge_write(job->run, &job->settings, tr_job_progress(job), &summary->notes,
                             &self.counts, err);
    return end_study(&self, ok, err);
}
