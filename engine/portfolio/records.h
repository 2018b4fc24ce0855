/* What a ledger reports, as plain structs for those who store or publish it. Money is in units of
 * the starting equity. Symbols' names are borrowed from their table. */
#ifndef TR_RECORDS_H
#define TR_RECORDS_H

#include "engine/base/bytes.h"
#include "kernels/portfolio/book.h"

/* A word for each tr_reason. */
extern const char *const tr_reason_names[TR_REASON_COUNT];

typedef struct {
    const char *symbol;
    int64_t time_ns;
    tr_reason reason;
    double value; /* to buy, negative to sell; for an exit or a rebalance, at the latest price */
} tr_order_record;

typedef struct {
    const char *symbol;
    int64_t time_ns;
    tr_reason reason;
    double weight_change, value; /* negative for a sale */
    double price, cost;
} tr_fill_record;

/* A symbol that is held into a rebalance or out of it. */
typedef struct {
    tr_fill_record trade;
    double weight; /* after the trade */
    uint32_t symbol;
} tr_holding_record;

typedef struct {
    const char *symbol;
    int side;
    tr_reason reason;
    int64_t entry_ns, exit_ns; /* an open trip has no exit */
    double entry_price, exit_price;
    uint64_t bars;
    double amount, pnl;
} tr_trip_record;

/* A bar's effect on equity. A walk forward replaces the trades at the close with its own. */
typedef struct {
    double gross;    /* the growth before those trades */
    double turnover; /* their value over equity */
    double paid;     /* their cost over equity */
    /* Of the rest of the bar. The costs are a share of the equity before it. */
    double early_turnover, early_costs;
} tr_bar_result;

/* Each pair is the long side, then the short. */
typedef struct {
    double cash;
    double values[2];
    double pnl[2]; /* of this bar, after costs */
    size_t positions;
} tr_legs;

/* One for each time. */
typedef struct {
    int64_t time_ns;
    bool is_scored; /* the statistics start from this time or an earlier one */
    double equity, growth;
    double benchmark, benchmark_growth;
    tr_bar_result result;
    tr_legs legs;
} tr_close_record;

typedef struct {
    const char *symbol;
    int64_t time_ns;
    double open, high, low, close;
} tr_candle_record;

typedef struct {
    size_t times;
    bool has_signalled, has_started;
    int64_t signal_ns, last_ns;      /* of the first signal, and of the last bar */
    tr_outcome outcome, benchmark;   /* without their performance */
    uint64_t counts[TR_COUNT_KINDS]; /* from TR_COUNT_THIN_BARS on, the benchmark's */
} tr_totals;

/* What is wanted of a ledger. It always gives the closes. */
enum {
    TR_KEEP_ORDERS = 1,  /* and their fills */
    TR_KEEP_DETAILS = 2, /* trades, holdings, trips, legs and candles */
    TR_KEEP_EQUITY = 4,
    TR_KEEP_BENCHMARK = 8,
    TR_KEEP_GROWTH = 16, /* in the store, since no one else has it for the statistics */
    TR_KEEP_ALL = 31
};

/* Each tr_bytes is an array of one kind of record. Start zeroed. */
typedef struct {
    tr_bytes orders, fills, holdings, trips, closes, candles;
    tr_totals totals; /* of tr_ledger_sum_up */

    /* As the ledger has them. */
    size_t set;
    unsigned keeps;
    bool stores_fills; /* otherwise the holdings tell all about the trades */
    bool dates_only;
    const struct tr_calendar *calendar;
} tr_records;

#define TR_RECORD(list, type, ...) tr_bytes_add(&(list), &(type){__VA_ARGS__}, sizeof(type))

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define TR_EACH_RECORD(type, item, list)               \
    for (const type *item = (const void *)(list).data; \
         (list).length && (const char *)(item) < (list).data + (list).length; (item)++)

/* NOLINTEND(bugprone-macro-parentheses) */

bool tr_records_ok(const tr_records *records, tr_error *err);
void tr_records_clear(tr_records *records);
void tr_records_free(tr_records *records);

/* A symbol's share of equity before the last close's trades and after them, and its rate of cost.
 */
typedef struct {
    double after, before, cost_rate;
} tr_share;

#endif
