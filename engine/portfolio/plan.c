#include "engine/portfolio/plan.h"

bool tr_backtest_plan_parse(tr_backtest_plan *plan, const tr_settings *settings, tr_error *err)
{
    const tr_study_settings *study = &settings->study;
    *plan = (tr_backtest_plan){.kind = study->score    ? TR_BY_SCORE
                                       : study->signal ? TR_BY_SIGNAL
                                                       : TR_BY_WEIGHT,
                               .option = study->score    ? "score"
                                         : study->signal ? "signal"
                                                         : "weight",
                               .sides = {.top = study->top, .bottom = study->bottom},
                               .every = study->every,
                               .lag = study->lag,
                               .cost_rate = study->cost_bps / 10000,
                               .periods_per_year = study->periods_per_year,
                               .shard = study->shard.number,
                               .shard_count = study->shard.count,
                               .train_bars = study->walk.train_bars,
                               .test_bars = study->walk.test_bars,
                               .equity_sets = study->best,
                               .holding_sets = study->holdings};
    if (!!study->score + !!study->signal + !!study->weight != 1)
        return tr_fail_usage(err, "give one of --score, --signal and --weight");
    bool has_sides = study->top != 0 || study->bottom != 0;
    if (study->score && !has_sides)
        return tr_fail_usage(err, "--score needs --top N or --bottom N, with N above 0");
    if (!study->score && has_sides)
        return tr_fail_usage(err, "--top and --bottom go with --score, not --%s", plan->option);
    return tr_grid_parse(&plan->grid, &study->parameters, err);
}

void tr_backtest_plan_free(tr_backtest_plan *plan)
{
    tr_grid_free(&plan->grid);
}

void tr_backtest_plan_share(const tr_backtest_plan *plan, size_t *begin, size_t *end)
{
    *begin = plan->grid.set_count * (plan->shard - 1) / plan->shard_count;
    *end = plan->grid.set_count * plan->shard / plan->shard_count;
}
