/* A small CSV file with a header, read whole. Its separator is a comma, semicolon, tab or pipe. */
#ifndef TR_TABLE_H
#define TR_TABLE_H

#include "engine/base/bytes.h"

/* Start zeroed. */
typedef struct {
    tr_bytes text;
    char *at;
    char separator;
    size_t line; /* where the latest row began */
    size_t lines_read;
    const char **cells; /* of the latest row: unquoted, trimmed, and valid until the close */
    size_t cell_count;
    size_t cell_capacity;
} tr_csv_table;

bool tr_csv_table_open(tr_csv_table *table, const char *path, tr_error *err);
void tr_csv_table_close(tr_csv_table *table);

/* Reads the next row that is not blank. At the end there are no cells. */
bool tr_csv_table_next(tr_csv_table *table, tr_error *err);

#endif
