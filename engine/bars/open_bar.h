/* The unfinished bar: which symbols have had a row in it, and what their rows add up to. */
#ifndef TR_OPEN_BAR_H
#define TR_OPEN_BAR_H

#include "engine/bars/bars.h"
#include "engine/bars/candles.h"
#include "engine/bars/symbol_order.h"

typedef struct {
    bool of_ticks;
    bool merges; /* into candles; otherwise the rows keep their times */
    int close_field;
    tr_candles candles;
    /* Row i is symbol i's latest input bar, which a duplicate may yet replace. Or else these are
     * raw ticks, as they came. */
    tr_batch held;
    tr_batch settled; /* input bars that no duplicate can replace, on their way to the candles */
    uint32_t *members;
    bool *present; /* by symbol */
    size_t member_count, member_capacity, present_capacity;

    uint64_t duplicates; /* in all bars so far */
    int64_t first_duplicate_ns;
    uint32_t first_duplicate;
} tr_open_bar;

/* Fills *output with the layout of its bars. Free it after a failure too. */
bool tr_open_bar_init(tr_open_bar *bar, const tr_bar_rule *rule, const tr_layout *input,
                      tr_layout *output, tr_error *err);
void tr_open_bar_free(tr_open_bar *bar);

/* Makes room for every symbol in the table. Call it before adding or merging new ones. */
bool tr_open_bar_reserve(tr_open_bar *bar, const tr_symbols *symbols, tr_error *err);

/* Counts the rows that it took. It stops at an input bar that is before its symbol's latest. */
bool tr_open_bar_add(tr_open_bar *bar, const tr_batch *rows, size_t *taken, tr_error *err);

/* Both are for bars of ticks. Merging is as if the other's ticks came now. */
bool tr_open_bar_merge(tr_open_bar *bar, const tr_open_bar *other, tr_error *err);
void tr_open_bar_clear(tr_open_bar *bar);

/* Adds to `out` each member's bar in order, or the raw ticks, and leaves it empty. */
bool tr_open_bar_finish(tr_open_bar *bar, tr_symbol_order *order, int64_t start_ns, tr_batch *out,
                        tr_error *err);

/* A restored input row must lie in `period`. */
void tr_open_bar_save(const tr_open_bar *bar, const tr_symbols *symbols, tr_bytes *out);
bool tr_open_bar_restore(tr_open_bar *bar, tr_symbols *symbols, tr_period period, tr_cursor *in,
                         tr_error *err);

#endif
