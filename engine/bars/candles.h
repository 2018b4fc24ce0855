/* Each symbol's unfinished bar, made of ticks or finer bars that come in any order. */
#ifndef TR_CANDLES_H
#define TR_CANDLES_H

#include "engine/bars/reducers.h"
#include "engine/base/workers.h"

/* Where a layout has the fields with a rule of their own, or -1. */
typedef struct {
    int open, high, low, close, volume, vwap;
} tr_ohlcv;

tr_ohlcv tr_ohlcv_of(const tr_layout *layout);

/* Those fields of a batch, or NULL. There is always a close. */
typedef struct {
    tr_value *open, *high, *low, *close, *volume, *vwap;
} tr_ohlcv_arrays;

static inline tr_ohlcv_arrays tr_ohlcv_arrays_of(tr_ohlcv at, const tr_batch *batch)
{
    return (tr_ohlcv_arrays){tr_field_if(batch, at.open),   tr_field_if(batch, at.high),
                             tr_field_if(batch, at.low),    tr_batch_field(batch, (size_t)at.close),
                             tr_field_if(batch, at.volume), tr_field_if(batch, at.vwap)};
}

typedef struct {
    tr_ohlcv in, out;
    bool plain;         /* a row has one price */
    int mark;           /* the input's TR_QUOTE_MARK, or -1 */
    size_t first_other; /* the bars' fields from here on have a reducer each */
    size_t other_count;
    tr_reducer *others;
    struct tr_candle *items;
    size_t count, capacity;
    tr_batch chosen;     /* those of the rows in hand that bars are made of */
    tr_workers *workers; /* that share the taking of many bars; may be NULL */
} tr_candles;

/* Start zeroed. Fills *output with the layout of its bars. */
bool tr_candles_init(tr_candles *candles, const tr_layout *input, bool with_vwap, tr_layout *output,
                     tr_error *err);
void tr_candles_free(tr_candles *candles);

/* Makes room for the symbols below `count`. */
bool tr_candles_reserve(tr_candles *candles, size_t count, tr_error *err);

bool tr_candles_add(tr_candles *candles, const tr_batch *rows, tr_error *err);

/* Adds some symbols' candles from a set of the same layout, as if their rows came now. */
bool tr_candles_merge(tr_candles *candles, const tr_candles *parts, const uint32_t *symbols,
                      size_t count, tr_error *err);

void tr_candles_clear(tr_candles *candles, size_t symbol);

/* Adds to `out` the bars of symbols that have had a row, and starts their next ones. */
bool tr_candles_take(tr_candles *candles, const uint32_t *symbols, size_t count, int64_t start_ns,
                     tr_batch *out, tr_error *err);

void tr_candles_save(const tr_candles *candles, uint32_t symbol, tr_bytes *out);
bool tr_candles_restore(tr_candles *candles, uint32_t symbol, tr_cursor *in, tr_error *err);

#endif
