/* A ranker runs one batch of formulas over a market at a time. */
#ifndef TR_RANKER_H
#define TR_RANKER_H

#include "engine/factor/forward.h"
#include "engine/portfolio/market_engine.h"

/* Some nodes of a graph. */
typedef struct {
    tr_graph *graph;
    uint32_t *nodes;
    size_t count;
} tr_outputs;

/* Replaces each node by its rank within the universe, which it adds to the graph. */
bool tr_outputs_rank(tr_outputs outputs, tr_error *err);
/* Frees the graph too. */
void tr_outputs_free(tr_outputs outputs);

/* Gets each output's IC at every time, from several threads. It numbers them from `first`. */
typedef struct {
    void (*take)(void *context, size_t number, const tr_rank_ic *series, size_t count);
    void *context;
    size_t first;
} tr_ic_taker;

/* Start zeroed, and set up the engine. */
typedef struct {
    tr_market_engine engine;

    /* The ICs that it has yet to hand over. */
    size_t count;
    tr_time_range times;
    tr_ic_taker taker;
    tr_pinned fetched;
    tr_buffer tables, ics;
} tr_ranker;

/* It may then be used again. */
void tr_ranker_release(tr_ranker *ranker);

/* What rankers share. The first to need them sends the returns and the offsets to the device. */
typedef struct {
    const tr_market *market;
    tr_forward *forward;
    tr_buffer *offsets;
    const tr_rank_space *spaces;
} tr_ic_sources;

/* Runs its `count` outputs, which are ranks, up to the end of those times, and queues their ICs. */
bool tr_ranker_correlate(tr_ranker *ranker, tr_ic_sources sources, size_t count,
                         tr_time_range times, tr_ic_taker taker, tr_error *err);

/* Waits for them, if there are any. */
bool tr_ranker_hand_over(tr_ranker *ranker, tr_device *device, tr_error *err);

#endif
