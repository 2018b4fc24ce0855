/* The bars of a chunk of ticks: whole bars to pass on, and an unfinished one at each end to merge.
 * Many threads make them, which leaves little for the one that puts them in order. */
#ifndef TR_PARTIAL_BARS_H
#define TR_PARTIAL_BARS_H

#include "engine/bars/bars.h"

/* Whether a symbol's market was shut between two of its ticks. */
static inline bool tr_is_break(int64_t before_ns, int64_t after_ns)
{
    return (uint64_t)after_ns - (uint64_t)before_ns >= TR_DAY_NS / 6;
}

typedef struct {
    int64_t time_ns;
    tr_value close; /* 0 until there is one */
} tr_last_tick;

/* A symbol's first tick, or its first after a break. */
typedef struct {
    uint32_t symbol;
    tr_last_tick before, after;
} tr_resumption;

/* Start zeroed. */
typedef struct {
    size_t tick_count;
    int64_t first_ns, last_ns;
    tr_bars *head; /* has the ticks of the first bar */
    tr_batch whole;
    tr_bars *tail;              /* has made the whole bars, and has the ticks after them */
    tr_resumption *resumptions; /* in order */
    size_t resumption_count;
    tr_last_tick *last; /* by symbol */
    size_t symbol_count;

    const tr_symbols *symbols;
    int close_field;
    int64_t head_end_ns;
    size_t resumption_capacity, last_capacity;
} tr_partial_bars;

/* Empties it. Give it the same rule and layout each time. */
bool tr_partial_bars_start(tr_partial_bars *partial, const tr_bar_rule *rule,
                           const tr_layout *layout, tr_error *err);

/* Takes more ticks. It refuses any that are out of order or of too many symbols, and must then be
 * started again. */
bool tr_partial_bars_add(tr_partial_bars *partial, const tr_batch *ticks, tr_error *err);

/* As pushing the ticks of partial bars that were made by its rule. */
bool tr_bars_merge(tr_bars *bars, const tr_partial_bars *partial, tr_error *err);

void tr_partial_bars_free(tr_partial_bars *partial);

#endif
