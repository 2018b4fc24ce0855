/* A formula evaluated over a stored run's view, a batch of rows at a time. */
#ifndef TR_SQLITE_STORED_RUN_H
#define TR_SQLITE_STORED_RUN_H

#include "tools/sqlite/extension.h"

typedef struct {
    int64_t time_ns;
    double value;
    uint32_t symbol;
} sql_result;

/* Start zeroed, and leave it in place once it is open. */
typedef struct {
    sql_evaluator evaluator;
    sqlite3_stmt *select;
    bool ended;
    tr_batch rows;
    sql_result *results;
    size_t count;
    size_t capacity;
} sql_stored_run;

/* `formula` is an expression, after any definitions that end in semicolons. */
bool sql_stored_run_open(sql_stored_run *run, sqlite3 *db, const char *name, const char *formula,
                         tr_error *err);

/* Replaces the results with the next ones. There are none only at the end. */
bool sql_stored_run_next(sql_stored_run *run, tr_error *err);

/* Leaves it zeroed. */
void sql_stored_run_close(sql_stored_run *run);

#endif
