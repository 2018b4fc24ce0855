/* Computes formulas over a market in memory. It keeps the bars on the device from one set of
 * formulas to the next, since loading them takes far longer than most formulas do. */
#ifndef TR_MARKET_ENGINE_H
#define TR_MARKET_ENGINE_H

#include "engine/portfolio/market.h"

/* Start zeroed, with the first three set as tr_compute_options has them. */
struct tr_market_engine {
    const tr_market *market; /* borrowed */
    bool is_reused;
    bool interprets; /* may change before new formulas are taken up */

    tr_compute *compute;
    size_t loaded_times; /* of the block that it holds, if that is the first; or 0 */
    uint32_t queued[TR_RULE_COUNT];
    size_t queued_count;
};

/* It may then be used again. */
void tr_market_engine_release(tr_market_engine *engine);

/* Starts again from the first time, with these nodes of a graph. Both are borrowed until it takes
 * up others. */
bool tr_market_engine_take_up(tr_market_engine *engine, const tr_graph *graph,
                              const uint32_t *nodes, size_t count, tr_error *err);

/* Queues them over the next block of times. */
bool tr_market_engine_run(tr_market_engine *engine, tr_time_range times, tr_error *err);

/* Both steps for a sweep's graph, under its present constants, over at least the first `times`.
 * There are at most TR_RULE_COUNT nodes. Forget them before the graph is freed. */
bool tr_market_engine_queue(tr_market_engine *engine, const tr_graph *graph, const uint32_t *nodes,
                            size_t count, size_t times, tr_error *err);
void tr_market_engine_forget(tr_market_engine *engine);

/* Returns when all that is queued has been computed. */
bool tr_market_engine_wait(tr_market_engine *engine, tr_error *err);

/* Copies some rows of an output. */
bool tr_market_engine_fetch(tr_market_engine *engine, size_t output, size_t first_row, size_t count,
                            double *values, tr_error *err);

#endif
