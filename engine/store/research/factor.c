#include "engine/store/research/factor.h"

bool tr_factor_create(tr_tables *tables, const tr_samples *samples, tr_error *err)
{
    bool ok = tr_tables_create(tables->run, "schema/factor.sql", NULL, err);
    for (size_t i = 0; ok && i < samples->time_count; i++) {
        size_t time = samples->first_time + i;
        tr_excerpt text = tr_market_time_text(samples->market, time);
        ok = TR_INSERT(tables, "times", err, TR_INTEGER(tr_market_time(samples->market, time)),
                       TR_TEXT(text.text));
    }
    return ok;
}

bool tr_factor_add_time(tr_tables *tables, const tr_samples *samples, const tr_factor_time *time,
                        tr_error *err)
{
    tr_sql_value horizon = TR_INTEGER(samples->horizon), time_ns = TR_INTEGER(time->time_ns);
    bool ok = TR_INSERT(tables, "ic", err, horizon, time_ns, TR_INTEGER(time->symbols),
                        TR_REAL(time->ic), TR_REAL(time->autocorrelation));
    for (size_t i = 0; ok && i < samples->quantile_count; i++) {
        const struct tr_quantile_return *q = &time->quantiles[i];
        ok = q->symbols == 0 ||
             TR_INSERT(tables, "returns", err, horizon, time_ns, TR_INTEGER(i + 1),
                       TR_INTEGER(q->symbols), TR_REAL(q->mean_return), TR_REAL(q->excess_return),
                       TR_REAL(q->turnover));
    }
    return ok;
}

static tr_sql_value mean(const tr_moments *moments)
{
    return TR_REAL(tr_estimate_of(moments).mean);
}

bool tr_factor_add_totals(tr_tables *tables, const tr_samples *samples,
                          const tr_factor_totals *totals, tr_error *err)
{
    tr_sql_value horizon = TR_INTEGER(samples->horizon);
    const struct tr_quantile_totals *bottom = totals->quantiles;
    const struct tr_quantile_totals *top = bottom + samples->quantile_count - 1;
    for (const struct tr_quantile_totals *q = bottom; q <= top; q++)
        if (!TR_INSERT(tables, "quantiles", err, horizon, TR_INTEGER(q - bottom + 1),
                       mean(&q->mean_return), mean(&q->excess_return),
                       TR_REAL(tr_estimate_of(&q->excess_return).error), mean(&q->turnover)))
            return false;
    tr_estimate ic = tr_estimate_of(&totals->ic);
    return TR_INSERT(tables, "horizons", err, horizon, TR_INTEGER(totals->ic.count),
                     TR_REAL(ic.mean), TR_REAL(ic.deviation), TR_REAL(ic.ratio), TR_REAL(ic.t),
                     mean(&totals->spread), mean(&top->turnover), mean(&bottom->turnover),
                     mean(&totals->autocorrelation));
}
