/* Runs the portfolios of parameter sets on a device. Only their statistics leave it. */
#ifndef TR_SWEEP_H
#define TR_SWEEP_H

#include "engine/portfolio/parameter_batch.h"

#define TR_FUSED_KERNELS 3

/* Start zeroed. */
typedef struct {
    const tr_timetable *timetable;
    tr_parameter_batch batch;
    tr_bytes source;
    cl_kernel kernels[TR_FUSED_KERNELS]; /* of that source */
    tr_buffer change, rebalances;        /* the timetable's */
    tr_buffer levels, traded, outcomes;  /* for each line of the batch */
    tr_buffer scratch;
    tr_outcome *host_outcomes;
    double *host_ratios;
    size_t ratio_capacity;
} tr_sweep;

/* Borrows its arguments, and binds the strategy as it needs. Free the sweep after a failure too. */
bool tr_sweep_open(tr_sweep *sweep, tr_strategy *strategy, const tr_timetable *timetable,
                   tr_error *err);
void tr_sweep_free(tr_sweep *sweep);

/* Borrowed until the sweep's next call. */
typedef struct {
    size_t line_count;
    const size_t *sets; /* skip the lines of TR_NO_SET */
    const tr_outcome *outcomes;
    const double *ratios; /* for each line and fold, as tr_training_ratio gives them */
} tr_sweep_results;

/* Runs the next batch, as tr_parameter_batch_next picks it. */
bool tr_sweep_next(tr_sweep *sweep, const unsigned char *wanted, tr_sweep_results *results,
                   tr_error *err);

/* Marks the bars at which some set of the present batch has no defined position. It skips the
 * first bars if they are marked already. */
bool tr_sweep_mark_blanks(tr_sweep *sweep, unsigned char *blanks, tr_error *err);

/* Of one set: each bar's level and trades as tr_trade_strip gives them, and its matrix of weights
 * unless that is NULL. */
bool tr_sweep_trace(tr_sweep *sweep, size_t set, double *levels, double *traded, double *weights,
                    tr_error *err);

/* A set's matrix of shares, which are 0 outside its universe. */
bool tr_sweep_shares(tr_sweep *sweep, size_t set, double *shares, tr_error *err);

#endif
