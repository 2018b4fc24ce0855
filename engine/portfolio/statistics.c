#include "engine/portfolio/statistics.h"

#include "kernels/operators/powers.h"

const char *const tr_statistic_names[TR_STATISTIC_COUNT] = {
    "final_equity", "annual_return", "volatility", "sharpe",      "sortino",
    "max_drawdown", "turnover",      "costs",      "total_return"};

void tr_statistics(const tr_scored_range *range, const tr_outcome *outcome,
                   double values[TR_STATISTIC_COUNT])
{
    const tr_performance *p = &outcome->performance;
    double per_year = range->periods_per_year;
    double ranges_per_year = range->returns ? per_year / (double)range->returns : TR_NAN;
    *values++ = p->equity;
    *values++ = range->returns ? tr_op_power(p->equity, ranges_per_year) - 1 : TR_NAN;
    *values++ = p->deviation * sqrt(per_year);
    *values++ = tr_annual_ratio(p->mean / p->deviation, per_year);
    *values++ = tr_annual_ratio(p->mean / p->downside, per_year);
    *values++ = p->drawdown;
    *values++ = outcome->turnover * ranges_per_year;
    *values++ = outcome->costs;
    *values = p->equity - 1;
}

void tr_compound(const double *growth, size_t bar_count, double *equity)
{
    for (size_t bar = 0; bar < bar_count; bar++)
        equity[bar] = (bar ? equity[bar - 1] : 1) * growth[bar];
}
