/* The part of the tick rule that needs a symbol's earlier ticks. It drops repeated trade ids, turns
 * a day's running volume into sizes, and completes quotes of one side. The marks ask for each. */
#ifndef TR_TAPE_H
#define TR_TAPE_H

#include "engine/base/batch.h"
#include "engine/base/calendar.h"
#include "engine/base/notes.h"
#include "engine/base/symbols.h"

/* A symbol's latest ids of the trading day, among which a repeat is found. */
#define TR_TAPE_IDS 4096

typedef struct {
    const tr_symbols *symbols;
    const tr_calendar *calendar;
    int close, raw_close, volume, quote, trade_id, day_volume; /* fields, or -1 */
    struct tr_tape_symbol *by_symbol;
    size_t capacity;
    tr_period today;
    tr_batch rows;
    uint64_t repeats, fallen_totals;
} tr_tape;

void tr_tape_init(tr_tape *tape, const tr_layout *layout, const tr_symbols *symbols,
                  const tr_calendar *calendar);
void tr_tape_free(tr_tape *tape);

/* Whether it must see every tick, so that no other thread can make partial bars. */
static inline bool tr_tape_needs_all(const tr_tape *tape)
{
    return tape->trade_id >= 0 || tape->day_volume >= 0;
}

/* Takes ticks in time order, and lends what they come to until the next call. NULL on failure. */
const tr_batch *tr_tape_read(tr_tape *tape, const tr_batch *rows, tr_error *err);

/* A layout with no marks has no state. */
void tr_tape_save(const tr_tape *tape, tr_bytes *out);
bool tr_tape_restore(tr_tape *tape, tr_symbols *symbols, tr_cursor *in, tr_error *err);

bool tr_tape_report(const tr_tape *tape, tr_notes *notes, tr_error *err);

#endif
