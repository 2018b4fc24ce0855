/* Ranks formulas on a market in memory, and correlates them with the returns that follow. It may
 * serve any number of jobs, and keeps what they can share. */
#ifndef TR_EVALUATOR_H
#define TR_EVALUATOR_H

#include "engine/base/progress.h"
#include "engine/factor/ranker.h"

/* A GPU runs this many batches at once, since each is mostly waiting for its longest formula. */
enum { TR_RANKERS = 4 };

typedef struct {
    const tr_market *market; /* borrowed */
    bool is_reused;          /* for many graphs, so the bars stay on the device */

    /* Set by tr_evaluator_look_ahead. */
    tr_forward forwards[TR_MAX_HORIZONS];
    size_t longest;        /* the most rows of one time */
    tr_rank_space *spaces; /* for each of the device's threads */

    tr_ranker rankers[TR_RANKERS];
    size_t next_ranker;
    tr_buffer offsets; /* the market's */
} tr_evaluator;

tr_evaluator tr_evaluator_of(const tr_market *market, bool is_reused);
void tr_evaluator_free(tr_evaluator *evaluator);

/* Makes forwards[i] those of horizon i, and keeps any that the last call made. Gives the times from
 * `start_ns` on that leave room for the longest, and fails if there are none. */
bool tr_evaluator_look_ahead(tr_evaluator *evaluator, size_t lag, const tr_horizons *horizons,
                             int64_t start_ns, tr_time_range *times, tr_error *err);

/* The results are of all those times' rows, and are borrowed. */
typedef bool tr_block_fn(void *context, tr_time_range times, const tr_results *results,
                         tr_error *err);

/* Computes the outputs up to `end_time`, in blocks of `block_rows`, or with 0 of its own choice. */
bool tr_evaluator_scan(tr_evaluator *evaluator, tr_outputs outputs, size_t end_time,
                       size_t block_rows, tr_block_fn *take, void *context, tr_error *err);

/* Starts to give each of the ranks its IC with forwards[0] at those times. Only these leave the
 * device, and no later bar is read. The graph may then be freed. Progress counts the ranks. */
bool tr_evaluator_correlate(tr_evaluator *evaluator, tr_outputs ranks, tr_time_range times,
                            tr_ic_taker taker, tr_progress progress, tr_error *err);

/* Returns once the taker with that context has it all. */
bool tr_evaluator_wait(tr_evaluator *evaluator, const void *context, tr_error *err);

/* Gives back the memory of its batches. No taker is called after that. */
void tr_evaluator_release(tr_evaluator *evaluator);

#endif
