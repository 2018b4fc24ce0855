/* What `backtest` and `factor` begin and end with: a formula, and all the input's bars in memory.
 */
#ifndef TR_STUDY_H
#define TR_STUDY_H

#include "engine/portfolio/market.h"
#include "engine/portfolio/strategy.h"
#include "tools/jobs/job.h"

/* Start with only the job set. */
typedef struct {
    tr_job job;
    tr_market market;
    tr_strategy strategy;
} tr_study;

/* Leaves the job's run opened, for the caller to start. */
bool tr_study_begin(tr_study *study, const tr_settings *settings, tr_error *err);

/* If `ok`, publishes the run with its open transaction. Frees the study in any case. */
bool tr_study_end(tr_study *study, bool ok, tr_error *err);

#endif
