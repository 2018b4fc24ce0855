/* Prices in the forms that a ledger reads. */
#ifndef TR_OHLC_H
#define TR_OHLC_H

#include "engine/base/batch.h"
#include "kernels/portfolio/rules.h"

enum { TR_PRICE_OPEN, TR_PRICE_HIGH, TR_PRICE_LOW, TR_PRICE_CLOSE, TR_PRICE_COUNT };
enum { TR_ALL_PRICES = (1 << TR_PRICE_COUNT) - 1 };

extern const char *const tr_price_names[TR_PRICE_COUNT];

/* The close stands in for an undefined open, and the two for the high and the low. */
static inline tr_ohlc tr_ohlc_of(uint32_t symbol, double open, double high, double low,
                                 double close)
{
    open = tr_op_coalesce(open, close);
    return (tr_ohlc){open,
                     tr_larger(tr_larger(open, close), high),
                     tr_smaller(tr_smaller(open, close), low),
                     close,
                     symbol,
                     TR_NO_ROW};
}

/* The symbol's bar, or NULL. */
static inline const tr_ohlc *tr_tape_find(const tr_tape *tape, uint32_t symbol)
{
    for (uint32_t row = tape->begin; row < tape->end; row++)
        if (tape->bars[row].symbol == symbol) return &tape->bars[row];
    return NULL;
}

/* Links the bars of the rows from `first` on to their symbols' next ones. `first_rows` has each
 * symbol's first row after them, or TR_NO_ROW, and is left with its first row of all. */
void tr_ohlc_link(tr_ohlc *bars, size_t first, size_t count, uint32_t *first_rows);

/* The closes of --benchmark FILE, in time order. */
typedef struct {
    struct tr_dated_price {
        int64_t time_ns;
        double price;
    } * items;
    size_t count, capacity;
} tr_price_history;

#endif
