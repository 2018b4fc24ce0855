/* The tables behind a run's main view, as schema/bars.sql and schema/ticks.sql describe them. */
#ifndef TR_RESULT_TABLES_H
#define TR_RESULT_TABLES_H

#include "engine/store/writer.h"

/* All calls but the last are made inside a transaction. */
typedef struct tr_result_tables tr_result_tables;

/* Creates the tables and the view. */
bool tr_result_tables_create(tr_run *run, const tr_columns *columns, tr_error *err);

/* Does so for a new run, or else deletes the rows after the saved position. */
tr_result_tables *tr_result_tables_open(tr_run *run, const tr_columns *columns, tr_error *err);

bool tr_result_tables_add(tr_result_tables *tables, const tr_results *results, tr_error *err);

/* Stands for the rows added so far. */
int64_t tr_result_tables_position(const tr_result_tables *tables);
bool tr_result_tables_save_position(tr_result_tables *tables, int64_t position, tr_error *err);

bool tr_result_tables_drop_before(tr_result_tables *tables, int64_t time_ns, tr_error *err);

/* Accepts NULL. */
void tr_result_tables_free(tr_result_tables *tables);

#endif
