/* What a ledger's two files share. */
#ifndef TR_LEDGER_PARTS_H
#define TR_LEDGER_PARTS_H

#include "engine/base/queue.h"
#include "engine/portfolio/ledger.h"
#include "engine/portfolio/trader.h"

struct tr_ledger {
    tr_ledger_options options;
    tr_model model;
    tr_trader trader; /* a strategy uses one of these two */
    tr_rebalancer rebalancer;
    tr_benchmark benchmark;
    bool only_follows; /* the benchmark, for another ledger */
    struct {
        uint64_t times, first_signal; /* that is the number of its time from 1, or 0 */
        int64_t signal_ns, last_ns;
        double equity, benchmark;
    } state;
    uint32_t chart; /* the symbol whose candles are kept if --chart names none */

    int prices[TR_PRICE_COUNT]; /* their columns, or -1 */
    double constants[TR_RULE_COUNT];
    tr_queue *thread; /* the benchmark's, or NULL */

    /* The rows in hand. */
    tr_ohlc *bars;
    tr_tape tape; /* before their first time */
    struct tr_ledger_time {
        int64_t time_ns;
        uint32_t end;
        bool is_scored;
        double benchmark_growth;
    } * times;
    size_t bar_capacity, time_count, time_capacity;
};

void tr_ledger_label(const tr_ledger *ledger, tr_records *out);

/* Points the tape's rules at the results' columns, from that row on. */
void tr_ledger_find_rules(const tr_ledger *ledger, const tr_results *results, size_t first_row,
                          tr_tape *tape);

#endif
