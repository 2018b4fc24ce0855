/* The two forms of a backtest. Both take a study that is opened, and leave its run's last
 * transaction open. */
#ifndef TR_BACKTEST_JOB_H
#define TR_BACKTEST_JOB_H

#include "engine/store/research/records.h"
#include "tools/jobs/research/study.h"

typedef struct {
    tr_study study;
    tr_tables tables;
    tr_details details;
    tr_price_history prices;
    const tr_price_history *benchmark; /* those prices, if --benchmark names a file */
    size_t close_field;                /* of that file's bars */
} tr_backtest;

/* One set, by a ledger at the end of the pipeline. */
bool tr_backtest_stream(tr_backtest *backtest, tr_error *err);

/* A grid of sets, on a market in memory. */
bool tr_backtest_sweep(tr_backtest *backtest, tr_error *err);

/* Starts the hooks' sink, if it is to have the positions. */
bool tr_backtest_start_sink(const tr_backtest *backtest, tr_error *err);

/* Inside a transaction: stores them, but for what goes to that sink. */
bool tr_backtest_take_records(tr_backtest *backtest, const tr_records *records, tr_error *err);

/* Records the hash of the data and the options. The run then resumes a draft that has the same. */
bool tr_backtest_choose_mode(tr_job *job, const char *fingerprint, tr_error *err);

/* Records a start that was found, which spares a resumed sweep the search. */
bool tr_backtest_record_start(tr_backtest *backtest, int64_t start_ns, tr_error *err);

/* After reading: checks the symbols that options name, and the start against the last bar. */
bool tr_backtest_check_input(tr_backtest *backtest, int64_t last_ns, tr_error *err);

#endif
