/* Backtests, factor reports and merges: each joins engine/portfolio to its tables in the store.
 *
 * Each starts the opened run, and leaves its last transaction open for the caller to publish in. */
#ifndef TR_STUDIES_H
#define TR_STUDIES_H

#include "engine/portfolio/market.h"
#include "engine/portfolio/strategy.h"
#include "engine/store/tables.h"

typedef struct {
    size_t rows;    /* of the main view: parameter sets, or horizons */
    size_t resumed; /* of those, how many an interrupted sweep had finished */
} tr_study_counts;

static inline tr_run_mode tr_study_mode(const tr_settings *settings)
{
    return settings->output.replace ? TR_RUN_REPLACE : TR_RUN_NEW;
}

/* Resumes an interrupted sweep of the same data and settings. The settings, which are the
 * strategy's, gain the fingerprint and the start. Progress counts a row once for each set. */
bool tr_backtest_write(tr_run *run, tr_settings *settings, const tr_market *market,
                       tr_strategy *strategy, tr_progress progress, tr_notes *notes,
                       tr_study_counts *counts, tr_error *err);

bool tr_factor_write(tr_run *run, tr_settings *settings, const tr_market *market,
                     tr_strategy *strategy, tr_progress progress, tr_notes *notes,
                     tr_study_counts *counts, tr_error *err);

/* Each input is a database with a shard of the run's name. */
bool tr_merge_write(tr_run *run, const tr_settings *settings, tr_progress progress, tr_notes *notes,
                    tr_study_counts *counts, tr_error *err);

/* The last step of a backtest and of a merge, once the details are stored: joins the walk forward,
 * and warns of forced exits. */
bool tr_backtest_conclude(tr_tables *tables, double cost_rate, tr_notes *notes, tr_error *err);

#endif
