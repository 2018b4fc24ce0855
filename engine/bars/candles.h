/* Each symbol's unfinished bar, made of ticks or finer bars that come in any order. */
#ifndef TR_CANDLES_H
#define TR_CANDLES_H

#include "engine/base/batch.h"

/* Where a layout has the fields with a rule of their own, or -1. */
typedef struct {
    int open, high, low, close, volume, vwap;
} tr_ohlcv;

tr_ohlcv tr_ohlcv_of(const tr_layout *layout);

typedef struct tr_candles tr_candles;

/* Fills *output with the layout of its bars. */
tr_candles *tr_candles_new(const tr_layout *input, bool with_vwap, tr_layout *output,
                           tr_error *err);
void tr_candles_free(tr_candles *candles);

/* Makes room for the symbols below `count`. */
bool tr_candles_reserve(tr_candles *candles, size_t count, tr_error *err);

bool tr_candles_add(tr_candles *candles, const tr_batch *rows, tr_error *err);

/* Adds some symbols' candles from a set of the same layout, as if their rows came now. */
bool tr_candles_merge(tr_candles *candles, const tr_candles *parts, const uint32_t *symbols,
                      size_t count, tr_error *err);

void tr_candles_clear(tr_candles *candles, size_t symbol);

/* Writes the bar of a symbol that has had a row, and starts its next one. */
void tr_candles_take(tr_candles *candles, uint32_t symbol, tr_value *out);

void tr_candles_save(const tr_candles *candles, uint32_t symbol, tr_bytes *out);
bool tr_candles_restore(tr_candles *candles, uint32_t symbol, tr_cursor *in, tr_error *err);

/* Reads saved values, and fails the cursor at bits that are no value. */
void tr_cursor_values(tr_cursor *in, tr_value *values, size_t count);

#endif
