/* What the files behind bars.h share. */
#ifndef TR_BARS_STATE_H
#define TR_BARS_STATE_H

#include "engine/bars/bars.h"
#include "engine/bars/candles.h"
#include "engine/bars/order.h"
#include "engine/bars/schedule.h"

/* Raw ticks of the latest time wait in memory until it is whole. */
#define TR_MAX_TICKS_OF_ONE_TIME (1 << 24)

typedef struct {
    uint64_t stale; /* the most bars in a row to invent; 0 without `fill` */
    tr_ohlcv fields;
    tr_value *last;    /* each symbol's last bar */
    uint64_t *left;    /* how many more bars it may be carried */
    uint32_t *carried; /* the symbols with some left */
    size_t carried_count;
    size_t last_capacity, left_capacity, carried_capacity;
    uint64_t invented;
} tr_fill;

struct tr_bars {
    const tr_symbols *symbols;
    tr_batch_fn *emit;
    void *context;
    tr_schedule schedule;
    tr_layout layout;
    bool input_ticks;
    int input_close;

    tr_period bar; /* the latest one */
    bool open;
    tr_period hours; /* throughout which `inside` holds */
    bool inside;

    /* The symbols of the open bar. The arrays by symbol have room for `symbol_count`. */
    size_t symbol_count;
    uint32_t *members;
    size_t member_count;
    bool *present;
    size_t member_capacity, present_capacity;

    /* Row i is symbol i's latest input bar, which a duplicate may yet replace. */
    tr_batch latest;
    tr_candles *candles; /* NULL without `bar` */
    tr_order order;
    tr_fill fill;
    tr_batch out; /* finished bars, or the waiting raw ticks */

    uint64_t duplicates;
    uint64_t outside_hours;
    int64_t first_duplicate_ns;
    uint32_t first_duplicate;
};

/* As tr_bars_new, but it never fills. */
tr_bars *tr_bars_by_rule(const tr_bar_rule *rule, const tr_layout *input, tr_batch_fn *emit,
                         void *context, tr_error *err);

/* Makes bars of ticks that never fill as good as new. */
void tr_bars_forget(tr_bars *bars);

/* Makes room for every symbol in the table. */
bool tr_bars_reserve(tr_bars *bars, tr_error *err);

/* Adds a row to `out` for each member and carried symbol. */
bool tr_bars_finish(tr_bars *bars, tr_error *err);

typedef struct {
    char text[TR_TIME_TEXT_BYTES];
} tr_bars_time;

/* For a message. */
tr_bars_time tr_bars_show(const tr_bars *bars, int64_t time_ns);

bool tr_fill_read(tr_fill *fill, const tr_bars_settings *settings, const tr_layout *layout,
                  tr_error *err);
bool tr_fill_reserve(tr_fill *fill, size_t symbol_count, size_t field_count, tr_error *err);
void tr_fill_free(tr_fill *fill);

/* Makes members of the carried symbols that are not present. */
void tr_fill_join(tr_bars *bars);

/* Remembers a present member's row, or writes that of an absent one. */
void tr_fill_row(tr_bars *bars, uint32_t symbol, tr_value *row);

/* Invents the bars between the finished one and `next_ns`. */
bool tr_fill_gap(tr_bars *bars, int64_t next_ns, tr_error *err);

#endif
