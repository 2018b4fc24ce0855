/* Takes one parameter set through a market in memory with a ledger. A sweep does so for the details
 * of its best sets. */
#ifndef TR_REPLAY_H
#define TR_REPLAY_H

#include "engine/base/progress.h"
#include "engine/base/queue.h"
#include "engine/portfolio/ledger.h"
#include "engine/portfolio/lines.h"
#include "engine/portfolio/strategy.h"

/* Start zeroed, with the first five members set. They are borrowed. */
typedef struct {
    tr_strategy *strategy;
    const tr_timetable *timetable;
    tr_progress progress;
    bool (*on_records)(void *context, const tr_records *records, tr_error *err);
    void *context;

    size_t set;
    tr_time_range times; /* the last that it took */
    tr_ledger *ledger;
    tr_records records;
    /* Of each bar of the timetable so far. */
    double *growth;
    tr_bar_result *results;

    tr_results rules; /* of all rows */
    const double *rule_columns[TR_RULE_COUNT];
    double *values;
    tr_records waiting; /* of the block before, if it keeps any */
    tr_queue *thread;

    const char *names[TR_PRICE_COUNT];
    tr_columns columns;
} tr_replay;

void tr_replay_free(tr_replay *replay);

/* Goes back to the market's first time, and binds the strategy to this set. */
bool tr_replay_start(tr_replay *replay, size_t set, unsigned keeps, tr_error *err);

/* Goes on through this bar of the timetable. */
bool tr_replay_through(tr_replay *replay, size_t bar, tr_error *err);

/* Takes a set from start to end. The records are left with the totals, whose outcome is whole. */
bool tr_replay_set(tr_replay *replay, size_t set, unsigned keeps, tr_error *err);

/* The rest of that after a start with no `keeps`. Any thread may do it, and uses no other. */
bool tr_replay_finish_alone(tr_replay *replay, tr_error *err);

#endif
