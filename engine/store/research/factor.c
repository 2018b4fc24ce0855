#include "engine/store/research/factor.h"

#include <stdio.h>

bool tr_factor_create(tr_tables *tables, const tr_league *league, bool has_names, tr_error *err)
{
    const tr_market *market = league->evaluator->market;
    tr_properties variables = {0};
    bool ok = tr_properties_add(&variables, "label", has_names ? "name," : "", err) &&
              tr_tables_create(tables->run, "schema/factor.sql", &variables, err);
    tr_properties_free(&variables);
    for (size_t time = league->times.first; ok && league->take_time && time < league->times.end;
         time++) {
        tr_excerpt text = tr_market_time_text(market, time);
        ok = TR_INSERT(tables, "times", err, TR_INTEGER(tr_market_time(market, time)),
                       TR_TEXT(text.text));
    }
    return ok;
}

static tr_sql_value bars_of(const tr_league *league, size_t horizon)
{
    return TR_INTEGER(league->evaluator->forwards[horizon].horizon);
}

bool tr_factor_add_time(tr_tables *tables, const tr_league *league, size_t time, size_t horizon,
                        const tr_factor_time *measures, tr_error *err)
{
    tr_sql_value bars = bars_of(league, horizon);
    tr_sql_value time_ns = TR_INTEGER(tr_market_time(league->evaluator->market, time));
    bool ok = TR_INSERT(tables, "ic", err, bars, time_ns, TR_INTEGER(measures->symbols),
                        TR_REAL(measures->ic), TR_REAL(measures->autocorrelation));
    for (size_t i = 0; ok && i < league->quantile_count; i++) {
        const struct tr_quantile_return *q = &measures->quantiles[i];
        ok = q->symbols == 0 || TR_INSERT(tables, "returns", err, bars, time_ns, TR_INTEGER(i + 1),
                                          TR_INTEGER(q->symbols), TR_REAL(q->mean_return),
                                          TR_REAL(q->excess_return), TR_REAL(q->turnover));
    }
    return ok;
}

static tr_sql_value mean(const tr_moments *moments)
{
    return TR_REAL(tr_estimate_of(moments).mean);
}

static bool add_totals(tr_tables *tables, const tr_league *league, size_t score, size_t horizon,
                       tr_error *err)
{
    const tr_factor_totals *totals = tr_league_totals(league, score, horizon);
    tr_sql_value id = TR_INTEGER(score), bars = bars_of(league, horizon);
    const struct tr_quantile_totals *bottom = totals->quantiles;
    const struct tr_quantile_totals *top = bottom + league->quantile_count - 1;
    bool ok = true;
    for (const struct tr_quantile_totals *q = bottom; ok && q <= top; q++)
        ok = TR_INSERT(tables, "quantiles", err, id, bars, TR_INTEGER(q - bottom + 1),
                       mean(&q->mean_return), mean(&q->excess_return),
                       TR_REAL(tr_estimate_of(&q->excess_return).error), mean(&q->turnover));
    for (size_t year = 0; ok && year < league->year_count; year++) {
        const tr_moments *ic = &totals->yearly_ic[year];
        ok = !ic->count ||
             TR_INSERT(tables, "years", err, id, bars, TR_INTEGER(league->first_year + (int)year),
                       TR_INTEGER(ic->count), mean(ic), TR_REAL(tr_estimate_of(ic).deviation));
    }
    tr_estimate ic = tr_estimate_of(&totals->ic);
    return ok && TR_INSERT(tables, "horizons", err, id, bars, TR_INTEGER(totals->ic.count),
                           TR_REAL(ic.mean), TR_REAL(ic.deviation), TR_REAL(ic.ratio),
                           TR_REAL(ic.t), mean(&totals->spread), mean(&top->turnover),
                           mean(&bottom->turnover), mean(&totals->autocorrelation),
                           TR_REAL((double)totals->samples / (double)league->universe_rows),
                           TR_REAL(tr_newey_west_t(&totals->lasting_ic)));
}

static bool add_group(tr_tables *tables, const tr_league *league, size_t score, size_t grouping,
                      size_t group, tr_error *err)
{
    const tr_ic_groups *groups = &league->groupings[grouping];
    const char *name = tr_ic_group_name(groups, group);
    char number[32];
    snprintf(number, sizeof number, "%.17g", groups->values[group]);
    for (size_t horizon = 0; horizon < league->horizon_count; horizon++) {
        tr_tally ic = tr_league_groups(league, grouping, score, horizon)[group];
        if (ic.count &&
            !TR_INSERT(tables, "groups", err, TR_INTEGER(score), bars_of(league, horizon),
                       TR_TEXT(groups->table->name), TR_TEXT(name ? name : number),
                       TR_INTEGER(ic.count), TR_REAL(tr_league_mean(league, ic))))
            return false;
    }
    return true;
}

bool tr_factor_add_score(tr_tables *tables, const tr_league *league, size_t score,
                         const tr_formula *formula, tr_error *err)
{
    bool ok = TR_INSERT(tables, "scores", err, TR_INTEGER(score), TR_TEXT(formula->name),
                        TR_TEXT(formula->text));
    for (size_t horizon = 0; ok && horizon < league->horizon_count; horizon++)
        ok = add_totals(tables, league, score, horizon, err);
    for (size_t grouping = 0; grouping < league->grouping_count; grouping++)
        for (size_t group = 0; ok && group < league->groupings[grouping].count; group++)
            ok = add_group(tables, league, score, grouping, group, err);
    for (size_t other = score; ok && other < league->scores.count; other++)
        ok = TR_INSERT(tables, "pairs", err, TR_INTEGER(score), TR_INTEGER(other),
                       TR_REAL(tr_league_correlation(league, score, other)));
    return ok;
}
