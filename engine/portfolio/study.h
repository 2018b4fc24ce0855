/* Backtests, factor reports and merges, from a market in memory to a published run. */
#ifndef TR_STUDY_H
#define TR_STUDY_H

#include "engine/portfolio/market.h"
#include "engine/portfolio/strategy.h"
#include "engine/store/store.h"

/* Is told the rows done, each counted once for each parameter set, and the share of its stage that
 * they make, which is negative when unknown. It stops the work by failing. */
typedef bool tr_progress_fn(void *context, uint64_t rows, double done, tr_error *err);

/* All is borrowed. A merge has no device, market or strategy. */
typedef struct {
    tr_run *run;           /* opened, and not yet started */
    tr_settings *settings; /* to record; what was left to be found is added */
    tr_device *device;
    const tr_market *market;
    tr_strategy *strategy;
    uint64_t rows_read;
    tr_notes *notes;
    tr_progress_fn *on_progress; /* may be NULL */
    void *context;
} tr_study;

static inline bool tr_study_progress(const tr_study *study, uint64_t rows, double done,
                                     tr_error *err)
{
    return !study->on_progress || study->on_progress(study->context, rows, done, err);
}

static inline tr_run_mode tr_study_mode(const tr_study *study)
{
    return study->settings->output.replace ? TR_RUN_REPLACE : TR_RUN_NEW;
}

/* Inside a transaction. */
static inline bool tr_study_publish(const tr_study *study, uint64_t rows_stored, tr_error *err)
{
    tr_run_report report = {study->device ? tr_device_name(study->device) : NULL, study->rows_read,
                            rows_stored, study->notes, NULL};
    return tr_run_publish(study->run, &report, err);
}

/* Resumes an interrupted sweep of the same data and settings. *resumed is how many sets it had. */
bool tr_study_backtest(const tr_study *study, size_t *resumed, tr_error *err);

/* Joins the shards of the run `name` that the `input` settings hold. */
bool tr_study_merge(const tr_study *study, const char *name, tr_error *err);

typedef struct {
    tr_backtest_plan score; /* only its lag applies */
    size_t horizon_count;
    const size_t *horizons; /* rising */
    size_t quantile_count;
} tr_factor_plan;

tr_factor_plan tr_factor_plan_of(const tr_study_settings *settings);
bool tr_study_factor(const tr_study *study, const tr_factor_plan *plan, tr_error *err);

#endif
