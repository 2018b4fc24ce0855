/* Noticing jumps in price that look like splits which were not listed. */
#ifndef TR_JUMPS_H
#define TR_JUMPS_H

#include "engine/bars/partial_bars.h"
#include "feeds/input/counted.h"
#include "feeds/input/options.h"

/* Start zeroed, and free `last`. */
typedef struct {
    tr_last_tick *last; /* by symbol */
    size_t capacity;
    tr_counted found;
} tr_jumps;

/* Takes rows in time order. */
bool tr_jumps_watch(tr_jumps *jumps, const tr_reading *reading, const tr_layout *layout,
                    const tr_batch *rows, tr_error *err);
bool tr_jumps_merge(tr_jumps *jumps, const tr_reading *reading, const tr_partial_bars *partial,
                    tr_error *err);

#endif
