/* Runs a sweep's sets with a ledger each, one on every core. This serves target weights that
 * matrices cannot follow, and markets in which most cells of those would be empty. */
#ifndef TR_LEDGER_SWEEP_H
#define TR_LEDGER_SWEEP_H

#include "engine/portfolio/replay.h"

/* Start zeroed. */
typedef struct {
    tr_lines lines;
    tr_replay *replays;
    size_t replay_count, next_set;
} tr_ledger_sweep;

/* Borrows its arguments, and binds the strategy as it needs. Free the sweep after a failure too. */
bool tr_ledger_sweep_open(tr_ledger_sweep *sweep, tr_strategy *strategy,
                          const tr_timetable *timetable, tr_progress progress, tr_error *err);
void tr_ledger_sweep_free(tr_ledger_sweep *sweep);

/* Runs the next batch, as tr_sweep_next does. */
bool tr_ledger_sweep_next(tr_ledger_sweep *sweep, const unsigned char *wanted, tr_error *err);

#endif
