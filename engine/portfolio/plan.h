/* What the settings ask of a backtest. */
#ifndef TR_BACKTEST_PLAN_H
#define TR_BACKTEST_PLAN_H

#include "engine/bars/schedule.h"
#include "engine/portfolio/grid.h"
#include "kernels/portfolio/portfolio.h"

typedef enum { TR_BY_SCORE, TR_BY_SIGNAL, TR_BY_WEIGHT } tr_plan_kind;

/* Start zeroed. */
typedef struct {
    tr_plan_kind kind;
    const char *option; /* "score", "signal" or "weight" */
    tr_sides sides;
    tr_every every;
    size_t lag;
    double cost_rate;
    double periods_per_year; /* 0 to infer it */
    size_t shard;            /* from 1 */
    size_t shard_count;
    size_t train_bars; /* 0 without a walk forward */
    size_t test_bars;
    size_t equity_sets; /* how many of the best sets keep their equity, and their holdings */
    size_t holding_sets;
    tr_parameter_grid grid;
} tr_backtest_plan;

/* Free the plan after a failure too. */
bool tr_backtest_plan_parse(tr_backtest_plan *plan, const tr_settings *settings, tr_error *err);
void tr_backtest_plan_free(tr_backtest_plan *plan);

/* The plan's shard is the sets [*begin, *end). */
void tr_backtest_plan_share(const tr_backtest_plan *plan, size_t *begin, size_t *end);

#endif
