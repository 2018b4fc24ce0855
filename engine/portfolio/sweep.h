/* Runs the portfolios of parameter sets on a device. Only their statistics leave it. */
#ifndef TR_SWEEP_H
#define TR_SWEEP_H

#include "engine/portfolio/parameter_batch.h"

typedef struct tr_sweep tr_sweep;

/* Borrows its arguments, and binds the strategy as it needs. */
tr_sweep *tr_sweep_new(tr_strategy *strategy, const tr_timetable *timetable, tr_error *err);
void tr_sweep_free(tr_sweep *sweep);

/* Borrowed until the sweep's next call. */
typedef struct {
    size_t line_count;
    const size_t *sets; /* skip the lines of TR_NO_SET */
    const tr_outcome *outcomes;
    const double
        *ratios; /* for each line and fold, the training bars' mean return over its deviation */
} tr_sweep_results;

/* Runs the next batch, as tr_parameter_batch_next picks it. */
bool tr_sweep_next(tr_sweep *sweep, const unsigned char *wanted, tr_sweep_results *results,
                   tr_error *err);

/* Sets gaps[bar] where a set has no defined position, from the first bar with no gap yet. The first
 * takes the next batch of all the sets, and says whether there were any. */
bool tr_sweep_next_gaps(tr_sweep *sweep, unsigned char *gaps, bool *any, tr_error *err);
bool tr_sweep_gaps(tr_sweep *sweep, size_t set, unsigned char *gaps, tr_error *err);

/* Of one set: each bar's level and trades as tr_trade_strip gives them, and its matrix of weights
 * unless that is NULL. */
bool tr_sweep_trace(tr_sweep *sweep, size_t set, double *levels, double *traded, double *weights,
                    tr_error *err);

/* A set's matrix of shares, which are 0 outside its universe. */
bool tr_sweep_shares(tr_sweep *sweep, size_t set, double *shares, tr_error *err);

tr_matrix_cache *tr_sweep_cache(tr_sweep *sweep);

#endif
