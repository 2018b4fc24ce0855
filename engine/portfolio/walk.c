#include "engine/portfolio/walk.h"

#include "engine/base/memory.h"

#include <stdlib.h>

tr_pick tr_walk_pick(const tr_sweep *sweep, size_t fold)
{
    const tr_timetable *timetable = sweep->timetable;
    tr_pick best = {TR_NO_SET, -INFINITY};
    for (size_t line = 0; line < sweep->line_count; line++) {
        size_t set = sweep->sets[line];
        double ratio = sweep->ratios[line * timetable->fold_count + fold];
        double sharpe = tr_annual_ratio(ratio, timetable->range.periods_per_year);
        if (isnan(sharpe)) sharpe = -INFINITY;
        if (set != TR_NO_SET && (sharpe > best.sharpe || (sharpe == best.sharpe && set < best.set)))
            best = (tr_pick){set, sharpe};
    }
    return best;
}

static void add_pair(tr_bytes *path, double first, double second)
{
    tr_bytes_add(path, (double[]){first, second}, 2 * sizeof(double));
}

void tr_walk_path(const tr_trace *trace, size_t fold, tr_bytes *path)
{
    tr_fold_bars bars = tr_timetable_fold(trace->timetable, fold);
    for (size_t lane = 0; lane < trace->timetable->market->lane_count; lane++)
        add_pair(path, tr_trace_after(trace, lane, bars.test_start),
                 tr_trace_before(trace, lane, bars.test_end));
    for (size_t bar = bars.test_start + 1; bar <= bars.test_end; bar++)
        add_pair(path, tr_trace_gross(trace, bar), tr_trace_turnover(trace, bar));
}

/* The trades of a test's last bar lead to the next pick's portfolio, not to its own. */
static void switch_portfolio(tr_walk *walk, tr_cursor *path)
{
    double turnover = 0;
    for (size_t lane = 0; lane < walk->lane_count; lane++) {
        double weights[2];
        tr_cursor_read(path, weights, sizeof weights);
        turnover += fabs(weights[0] - walk->held[lane]);
        walk->held[lane] = weights[1];
    }
    walk->traded[walk->bar_count - 1] = turnover * walk->levels[walk->bar_count - 1];
}

bool tr_walk_add(tr_walk *walk, size_t set, size_t lane_count, tr_cursor path, tr_error *err)
{
    double pair[2];
    size_t pair_count = path.left / sizeof pair;
    if (lane_count >= pair_count || (walk->held && lane_count != walk->lane_count))
        return tr_fail(err, "the stored folds are damaged");
    if (!walk->held) {
        walk->held = calloc(lane_count + 1, sizeof *walk->held);
        if (!walk->held) return tr_fail_memory(err);
        walk->lane_count = lane_count;
        walk->bar_count = 1;
    }
    size_t end = walk->bar_count + pair_count - lane_count;
    if (!TR_GROW(walk->levels, walk->level_capacity, end, err) ||
        !TR_GROW(walk->traded, walk->traded_capacity, end, err) ||
        !TR_GROW(walk->tests, walk->test_capacity, walk->test_count + 1, err))
        return false;
    walk->levels[0] = 1;
    switch_portfolio(walk, &path);
    for (; walk->bar_count < end; walk->bar_count++) {
        tr_cursor_read(&path, pair, sizeof pair);
        walk->levels[walk->bar_count] = pair[0];
        walk->traded[walk->bar_count] = pair[1] * pair[0];
    }
    walk->tests[walk->test_count++] = (struct tr_walk_test){.set = set, .end = end};
    return true;
}

bool tr_walk_settle(tr_walk *walk, double cost_rate, tr_error *err)
{
    size_t count = walk->bar_count;
    walk->equity = malloc(count * sizeof *walk->equity);
    unsigned char *rebalances = walk->equity ? malloc(count) : NULL;
    if (!rebalances) return tr_fail_memory(err);
    memset(rebalances, 1, count);
    double *growth = walk->levels;
    walk->outcome = tr_settle(growth, walk->traded, rebalances, (uint32_t)count, cost_rate);
    free(rebalances);
    walk->range.returns = count - 1;
    tr_compound(growth, count, walk->equity);
    for (size_t i = 0, begin = 1; i < walk->test_count; begin = walk->tests[i++].end) {
        struct tr_walk_test *test = &walk->tests[i];
        tr_performance p =
            tr_measure(growth, (uint32_t)begin, (uint32_t)test->end, i ? 1 : growth[0]);
        test->sharpe = tr_annual_ratio(p.mean / p.deviation, walk->range.periods_per_year);
        test->total_return = p.equity - 1;
    }
    return true;
}

void tr_walk_free(tr_walk *walk)
{
    free(walk->tests);
    free(walk->equity);
    free(walk->levels);
    free(walk->traded);
    free(walk->held);
}
