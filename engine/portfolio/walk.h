/* The walk forward: each fold picks the set with the best Sharpe ratio over its training bars, and
 * holds that set's portfolio over the test bars that follow. */
#ifndef TR_WALK_H
#define TR_WALK_H

#include "engine/portfolio/trace.h"

/* The best of a batch's sets for one fold. Of equals, the first set wins. */
typedef struct {
    size_t set;
    double sharpe; /* -INFINITY if it is undefined */
} tr_pick;

tr_pick tr_walk_pick(const tr_sweep *sweep, size_t fold);

/* Adds what the traced set does over a fold's test, as pairs of doubles: each symbol's weight when
 * the test starts and ends, then each bar's growth before costs and its turnover. Paths are stored,
 * so that shards can be joined without their data. The trace needs its weights. */
void tr_walk_path(const tr_trace *trace, size_t fold, tr_bytes *path);

/* The folds' tests as one portfolio. Bar 0 only buys the first pick's holdings. Start zeroed. */
typedef struct {
    struct tr_walk_test {
        size_t set;
        size_t end; /* after its last bar */
        double sharpe, total_return;
    } * tests;
    size_t test_count, test_capacity;
    tr_scored_range range; /* the caller gives its times and periods */
    tr_outcome outcome;
    double *equity; /* of each bar */

    size_t bar_count;
    double *levels, *traded;
    size_t level_capacity, traded_capacity;
    size_t lane_count;
    double *held; /* the weights when the last test ended */
} tr_walk;

/* Takes the next fold's path, which may be damaged. */
bool tr_walk_add(tr_walk *walk, size_t set, size_t lane_count, tr_cursor path, tr_error *err);

/* After at least one fold: pays for all trades, those between two picks too, and fills in the
 * results. */
bool tr_walk_settle(tr_walk *walk, double cost_rate, tr_error *err);

void tr_walk_free(tr_walk *walk);

#endif
