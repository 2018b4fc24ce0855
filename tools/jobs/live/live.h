/* Formulas on a ZeroMQ feed: journalled, published and stored. docs/live.md describes it.
 *
 * live.c has the loop. It alone reads the clocks, and it joins these parts:
 *
 *   warm.h       history that is read before the feed
 *   intake.h     from ticks to results, by way of the watermark and the reorder buffer
 *   recovery.h   the journal and the checkpoints, from which a run is resumed or rebuilt
 *   output.h     results to the database or to CSV
 *   heartbeat.h  status|, warnings and the summary */
#ifndef TR_LIVE_H
#define TR_LIVE_H

#include "engine/options/settings.h"

#include <stdio.h>

/* Takes one line of progress, a warning or the summary, fit for a terminal. */
typedef void tr_say_fn(bool warning, const char *format, ...) TR_PRINTF(2);

/* `stop` is a descriptor that turns readable to ask for a stop, and `csv` takes the results when
 * there is no `db`. Returns true once it has been stopped, and all that it accepted is stored.
 * After a failure, the journal still holds all that it accepted. */
bool tr_live_run(const tr_settings *settings, int stop, FILE *csv, tr_say_fn *say, tr_error *err);

#endif
