/* How well a score ranks the returns that follow it, in the terms of Alphalens. docs/backtests.md
 * defines the measures, and NaN is undefined. */
#ifndef TR_FACTOR_H
#define TR_FACTOR_H

#include "engine/portfolio/samples.h"

/* The measures at one time. */
typedef struct {
    int64_t time_ns;
    size_t symbols; /* with none, the rest is not set */
    double ic, autocorrelation;
    struct tr_quantile_return {
        size_t symbols;
        double mean_return, excess_return, turnover;
    } quantiles[TR_MAX_QUANTILES];
} tr_factor_time;

/* The mean and deviation of a series' defined values, by Welford's method. Start zeroed. */
typedef struct {
    double count, mean, squares;
} tr_moments;

typedef struct {
    double mean, deviation;
    double error; /* of the mean */
    double ratio; /* the mean over the deviation */
    double t;
} tr_estimate;

tr_estimate tr_estimate_of(const tr_moments *moments);

/* The measures over all times, for one horizon. Start zeroed. */
typedef struct {
    tr_moments ic, autocorrelation, spread;
    struct tr_quantile_totals {
        tr_moments mean_return, excess_return, turnover;
    } quantiles[TR_MAX_QUANTILES];
} tr_factor_totals;

/* Measures one time of the samples, at their present horizon, and adds it to the totals. */
void tr_factor_measure(const tr_samples *samples, size_t time, tr_factor_time *out,
                       tr_factor_totals *totals);

#endif
