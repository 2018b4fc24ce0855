/* Creates and fills the tables of a backtest or a factor report. */
#ifndef TR_BACKTEST_TABLES_H
#define TR_BACKTEST_TABLES_H

#include "engine/store/store.h"

/* Inside a transaction. Runs an embedded file of SQL, in which $run_ stands for the run's prefix,
 * $name for its name and each $variable for its value. `variables` may be NULL. */
bool tr_tables_create(tr_run *run, const char *path, const tr_properties *variables, tr_error *err);

/* The caller finalizes the result. It takes a value for each of the table's columns. */
sqlite3_stmt *tr_tables_insert(tr_run *run, const char *table, size_t column_count, tr_error *err);

typedef struct {
    int type; /* such as SQLITE_INTEGER */
    int64_t integer;
    double real;
    const void *bytes;
    size_t length;
} tr_sql_value;

#define TR_NULL_CELL ((tr_sql_value){.type = SQLITE_NULL})
#define TR_INTEGER(number) ((tr_sql_value){.type = SQLITE_INTEGER, .integer = (int64_t)(number)})
/* NULL unless it is finite. */
#define TR_REAL(number) ((tr_sql_value){.type = SQLITE_FLOAT, .real = (number)})
#define TR_TEXT(text) ((tr_sql_value){.type = SQLITE_TEXT, .bytes = (text)})
#define TR_BLOB(data, size) ((tr_sql_value){.type = SQLITE_BLOB, .bytes = (data), .length = (size)})

/* Binds the cells to a statement's parameters and runs it. */
bool tr_tables_put(sqlite3_stmt *statement, const tr_sql_value *cells, size_t count, tr_error *err);

#define TR_PUT(statement, err, ...)                               \
    tr_tables_put(statement, (const tr_sql_value[]){__VA_ARGS__}, \
                  sizeof((const tr_sql_value[]){__VA_ARGS__}) / sizeof(tr_sql_value), err)

#endif
