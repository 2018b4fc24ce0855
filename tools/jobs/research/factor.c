#include "engine/store/research/factor.h"
#include "tools/jobs/research/studies.h"

static bool write_horizon(tr_tables *tables, const tr_samples *samples, tr_error *err)
{
    tr_factor_totals totals = {0};
    for (size_t time = 0; time < samples->time_count; time++) {
        tr_factor_time measures;
        tr_factor_measure(samples, time, &measures, &totals);
        if (measures.symbols && !tr_factor_add_time(tables, samples, &measures, err)) return false;
    }
    return tr_factor_add_totals(tables, samples, &totals, err);
}

bool tr_factor_write(tr_run *run, tr_settings *settings, const tr_market *market,
                     tr_strategy *strategy, tr_progress progress, tr_notes *notes,
                     tr_study_counts *counts, tr_error *err)
{
    const tr_horizons *horizons = &settings->study.horizons;
    *counts = (tr_study_counts){.rows = horizons->count};
    tr_samples samples = {0};
    tr_tables tables = {.run = run};
    bool ok = tr_samples_take(&samples, market, strategy, progress, err) &&
              tr_groups_report(market->groups, notes, err) &&
              tr_samples_report(&samples, notes, err) &&
              tr_run_start(run, tr_study_mode(settings), false, settings, err) &&
              tr_tables_begin(&tables, err) && tr_factor_create(&tables, &samples, err);
    for (size_t i = 0; ok && i < horizons->count; i++)
        ok = tr_progress_report(progress, market->rows.count, -1, err) &&
             tr_samples_look_ahead(&samples, horizons->bars[i], err) &&
             write_horizon(&tables, &samples, err);
    tr_tables_close(&tables);
    tr_samples_free(&samples);
    return ok;
}
