/* Runs the parameter sets of a strategy of entries and exits on a device, a work-item for each.
 *
 * Each rule that varies by row is a column, computed once for all the sets that have it, as is the
 * list of candidates. A set then costs only its positions and orders at each time. */
#ifndef TR_TRADE_SWEEP_H
#define TR_TRADE_SWEEP_H

#include "engine/portfolio/lines.h"
#include "engine/portfolio/shelf.h"
#include "engine/portfolio/strategy.h"
#include "kernels/portfolio/trade_lines.h"

/* Start zeroed. */
typedef struct {
    tr_lines lines;
    tr_strategy *strategy;
    size_t
        order[TR_MAX_SWEEP_PARAMETERS]; /* of the parameters, from the one that changes fastest */
    size_t next;                        /* place in that order of the sets */

    tr_shelf shelf;
    size_t slots_for_a_set;
    tr_trade_line *inputs; /* of each line */
    size_t symbols, room;  /* of a line's book: its marks, and its positions and orders */
    struct {
        tr_buffer bars, offsets, times, cache, inputs, positions, taken;
    } device;
} tr_trade_sweep;

/* Borrows its arguments, and binds the strategy as it needs. Free the sweep after a failure too. */
bool tr_trade_sweep_open(tr_trade_sweep *sweep, tr_strategy *strategy,
                         const tr_timetable *timetable, tr_error *err);
void tr_trade_sweep_free(tr_trade_sweep *sweep);

/* Runs the next batch, as tr_sweep_next does. */
bool tr_trade_sweep_next(tr_trade_sweep *sweep, const unsigned char *wanted, tr_error *err);

#endif
