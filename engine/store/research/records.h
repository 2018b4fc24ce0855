/* A ledger's records in the tables of schema/backtest.sql. All of it goes inside a transaction. */
#ifndef TR_RECORD_TABLES_H
#define TR_RECORD_TABLES_H

#include "engine/store/research/backtest.h"
#include "engine/store/research/details.h"

/* Stores what the records keep. */
bool tr_records_store(tr_tables *tables, const tr_records *records, tr_error *err);

/* The same for one of many calls, after which the caller ends the details. */
bool tr_records_add(tr_tables *tables, tr_details *details, const tr_records *records,
                    tr_error *err);

/* The rest is for a run of one set, which has only a ledger. */
bool tr_records_create(tr_tables *tables, const tr_settings *settings, tr_error *err);

/* Takes the records of tr_ledger_sum_up, once all earlier ones are stored with their growth.
 * Stores them and the statistics in place of those of an earlier call, and adds the warnings. */
bool tr_records_conclude(tr_tables *tables, const tr_settings *settings, const tr_records *records,
                         tr_notes *notes, tr_error *err);

/* Deletes the rows of later times, which will come again. */
bool tr_records_forget(tr_tables *tables, int64_t after_ns, tr_error *err);

#endif
