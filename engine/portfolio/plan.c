#include "engine/portfolio/plan.h"

#include "engine/base/memory.h"
#include "engine/portfolio/options.h"

static bool parse_kind(tr_backtest_plan *plan, const tr_settings *settings, tr_error *err)
{
    static const char *const options[] = {"score", "signal", "weight"};
    size_t given = 0;
    for (size_t i = 0; i < TR_COUNT(options); i++) {
        if (!tr_settings_get(settings, options[i])) continue;
        given++;
        plan->kind = (tr_plan_kind)i;
        plan->option = options[i];
    }
    return given == 1 || tr_fail_usage(err, "give one of --score, --signal and --weight");
}

static bool parse_side(const tr_settings *settings, const char *name, double *size, tr_error *err)
{
    const char *value = tr_settings_get(settings, name);
    const char *at = value;
    if (!value) return true;
    if (tr_scan_number(&at, size)) {
        if (!*at && *size >= 0 && *size == floor(*size)) return true;
        if (strcmp(at, "%") == 0 && *size > 0 && *size <= 100) {
            *size = -*size;
            return true;
        }
    }
    return tr_option_fail(name, value, "a number of symbols, or a percentage such as 10%", err);
}

static bool parse_sides(tr_backtest_plan *plan, const tr_settings *settings, tr_error *err)
{
    if (!parse_side(settings, "top", &plan->sides.top, err) ||
        !parse_side(settings, "bottom", &plan->sides.bottom, err))
        return false;
    bool given = plan->sides.top != 0 || plan->sides.bottom != 0;
    if (plan->kind == TR_BY_SCORE)
        return given || tr_fail_usage(err, "--score needs --top N or --bottom N, with N above 0");
    return !given ||
           tr_fail_usage(err, "--top and --bottom go with --score, not --%s", plan->option);
}

static bool parse_every(tr_backtest_plan *plan, const tr_settings *settings, tr_error *err)
{
    const char *value = tr_settings_get(settings, "every");
    const char *at = value ? value : "1";
    size_t bars;
    if (tr_scan_count(&at, 1, TR_MAX_BARS, &bars) && !*at) {
        plan->every_bars = bars;
        return true;
    }
    tr_settings period = {0};
    bool ok =
        tr_settings_add(&period, "bar", value, err) &&
        (tr_schedule_read(&plan->every_period, &period, NULL, err) ||
         tr_option_fail("every", value, "a number of bars, or a period such as 1w or 1mo", err));
    tr_settings_free(&period);
    return ok;
}

bool tr_backtest_parse_shard(const tr_settings *settings, size_t *shard, size_t *count,
                             tr_error *err)
{
    const char *value = tr_settings_get(settings, "shard");
    const char *at = value;
    *shard = *count = 1;
    return !value ||
           (tr_scan_count(&at, 1, TR_MAX_SHARDS, shard) && *at++ == '/' &&
            tr_scan_count(&at, *shard, TR_MAX_SHARDS, count) && !*at) ||
           tr_option_fail("shard", value, "I/N, with I from 1 to N and N at most 100000", err);
}

static bool parse_walk(tr_backtest_plan *plan, const tr_settings *settings, tr_error *err)
{
    const char *value = tr_settings_get(settings, "walk-forward");
    const char *at = value;
    return !value ||
           (tr_scan_count(&at, 2, TR_MAX_BARS, &plan->train_bars) && *at++ == ':' &&
            tr_scan_count(&at, 1, TR_MAX_BARS, &plan->test_bars) && !*at) ||
           tr_option_fail("walk-forward", value, "TRAIN:TEST in bars, such as 504:126", err);
}

bool tr_backtest_plan_parse(tr_backtest_plan *plan, const tr_settings *settings, tr_error *err)
{
    *plan = (tr_backtest_plan){.lag = 1, .equity_sets = 10, .holding_sets = 1};
    double cost_bps = 0;
    bool ok =
        parse_kind(plan, settings, err) && parse_sides(plan, settings, err) &&
        parse_every(plan, settings, err) &&
        tr_backtest_parse_shard(settings, &plan->shard, &plan->shard_count, err) &&
        parse_walk(plan, settings, err) &&
        tr_settings_whole(settings, "lag", 0, TR_MAX_BARS, &plan->lag, err) &&
        tr_settings_whole(settings, "best", 0, TR_GRID_MAX_SETS, &plan->equity_sets, err) &&
        tr_settings_whole(settings, "holdings", 0, TR_GRID_MAX_SETS, &plan->holding_sets, err) &&
        tr_option_number(settings, "cost-bps", 0, 10000, &cost_bps, err) &&
        tr_option_number(settings, "periods-per-year", 0.001, 1e12, &plan->periods_per_year, err) &&
        tr_grid_parse(&plan->grid, settings, err);
    plan->cost_rate = cost_bps / 10000;
    return ok;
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
