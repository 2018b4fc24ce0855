/* Backtests, factor reports and merges: each joins engine/portfolio to its tables in the store.
 *
 * Each starts the job's opened run, and leaves its last transaction open for tr_job_publish. */
#ifndef TR_RESEARCH_H
#define TR_RESEARCH_H

#include "engine/portfolio/market.h"
#include "engine/portfolio/strategy.h"
#include "engine/store/tables.h"
#include "tools/jobs/job.h"

typedef bool tr_study_fn(tr_job *job, const tr_market *market, tr_strategy *strategy,
                         tr_error *err);

/* Resumes an interrupted sweep of the same data and settings. The job's settings gain the
 * fingerprint and the start. Progress counts a row once for each set. */
tr_study_fn tr_backtest_write;
tr_study_fn tr_factor_write;

/* Each input is a database with a shard of the run's name. */
bool tr_merge_write(tr_job *job, tr_error *err);

/* The last step of a backtest and of a merge, once the details are stored: joins the walk forward,
 * and warns of forced exits. */
bool tr_backtest_conclude(tr_tables *tables, double cost_rate, tr_notes *notes, tr_error *err);

#endif
