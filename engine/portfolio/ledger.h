/* One strategy's cash, positions and waiting orders. It takes results in time order, so it serves
 * a backtest, a sweep's best sets and paper trading alike. Its memory follows the symbols. */
#ifndef TR_LEDGER_H
#define TR_LEDGER_H

#include "engine/base/columns.h"
#include "engine/portfolio/benchmark.h"
#include "engine/portfolio/market.h"

typedef struct tr_ledger tr_ledger;

/* All is borrowed for the ledger's life. */
typedef struct {
    const tr_settings *settings;
    const tr_graph *graph; /* whose constants are read at once */
    /* The results have these prices, and end with the rules for which tr_graph_rule_varies. */
    const tr_columns *columns;
    /* Of the first signal. With INT64_MIN, that is the first time at which one is defined. */
    int64_t start_ns;
    unsigned keeps;                    /* TR_KEEP_ bits */
    const tr_price_history *benchmark; /* or NULL unless --benchmark names a file */
    size_t set;                        /* for its records */
    bool has_thread;                   /* its benchmark may use one */
} tr_ledger_options;

tr_ledger *tr_ledger_new(const tr_ledger_options *options, tr_error *err);
void tr_ledger_free(tr_ledger *ledger);

/* Takes every row of some whole times, and adds to the records. These do not depend on how the
 * times are cut into calls. */
bool tr_ledger_take(tr_ledger *ledger, const tr_results *results, tr_records *out, tr_error *err);

/* The same for some times of a market, which has the prices. The results are of its first rows. */
bool tr_ledger_take_times(tr_ledger *ledger, const tr_market *market, const tr_results *results,
                          tr_time_range times, tr_records *out, tr_error *err);

/* The same for a new ledger, empty records and all those results, on every core if the strategy
 * allows. After it the ledger can only be summed up. */
bool tr_ledger_take_all(tr_ledger *ledger, const tr_market *market, const tr_results *results,
                        tr_records *out, tr_error *err);

/* Adds what stands after the last close: the totals, open trips and an entry strategy's holdings.
 */
bool tr_ledger_sum_up(const tr_ledger *ledger, tr_records *out, tr_error *err);

/* Fills in one for each symbol. */
void tr_ledger_shares(const tr_ledger *ledger, tr_share *shares);

/* Restore into a new ledger of the same options. */
void tr_ledger_save(const tr_ledger *ledger, tr_bytes *out);
bool tr_ledger_restore(tr_ledger *ledger, tr_cursor *in, tr_error *err);

#endif
