#include "engine/store/research/factor.h"
#include "tools/jobs/research/research.h"

static bool write_horizon(tr_job *job, tr_tables *tables, const tr_samples *samples, tr_error *err)
{
    tr_factor_totals totals = {0};
    for (size_t time = 0; time < samples->time_count; time++) {
        tr_factor_time measures;
        tr_factor_measure(samples, time, &measures, &totals);
        tr_job_enter(job, TR_STAGE_OUTPUT);
        if (measures.symbols && !tr_factor_add_time(tables, samples, &measures, err)) return false;
        tr_job_enter(job, TR_STAGE_COMPUTE);
    }
    return tr_factor_add_totals(tables, samples, &totals, err);
}

bool tr_factor_write(tr_job *job, const tr_market *market, tr_strategy *strategy, tr_error *err)
{
    const tr_horizons *horizons = &job->settings.study.horizons;
    job->summary->rows_out = horizons->count;
    tr_samples samples = {0};
    tr_tables tables = {.run = job->run};
    tr_job_enter(job, TR_STAGE_COMPUTE);
    bool ok = tr_samples_take(&samples, market, strategy, tr_job_progress(job), err) &&
              tr_groups_report(market->groups, &job->summary->notes, err) &&
              tr_samples_report(&samples, &job->summary->notes, err) &&
              tr_run_start(job->run, job->mode, false, &job->settings, err) &&
              tr_tables_begin(&tables, err) && tr_factor_create(&tables, &samples, err);
    for (size_t i = 0; ok && i < horizons->count; i++)
        ok = tr_progress_report(tr_job_progress(job), market->rows.count, -1, err) &&
             tr_samples_look_ahead(&samples, horizons->bars[i], err) &&
             write_horizon(job, &tables, &samples, err);
    tr_tables_close(&tables);
    tr_samples_free(&samples);
    return ok;
}
