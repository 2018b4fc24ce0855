/* The tables behind a run's main view, as schema/results describes them. */
#ifndef TR_RESULT_TABLES_H
#define TR_RESULT_TABLES_H

#include "engine/store/writer.h"

/* All calls but the last are made inside a transaction. */
typedef struct tr_result_tables tr_result_tables;

/* Creates the tables and the view, or else deletes the rows after the saved position. */
tr_result_tables *tr_result_tables_open(tr_run *run, const tr_writer_options *options,
                                        tr_error *err);

bool tr_result_tables_add(tr_result_tables *tables, const tr_results *results, tr_error *err);

/* Stands for the rows added so far. */
int64_t tr_result_tables_position(const tr_result_tables *tables);
bool tr_result_tables_save_position(tr_result_tables *tables, int64_t position, tr_error *err);

bool tr_result_tables_drop_before(tr_result_tables *tables, int64_t time_ns, tr_error *err);

/* Accepts NULL. */
void tr_result_tables_free(tr_result_tables *tables);

/* Runs schema/results/NAME.sql and, with a suffix, gives the run the view in NAME_view.sql. */
bool tr_run_create_from_schema(tr_run *run, const char *name, const char *suffix,
                               const tr_writer_options *options, tr_error *err);

#endif
