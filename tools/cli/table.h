/* The rows of a query, for people and for programs. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "engine/store/sql.h"

#include <stdio.h>

/* To standard error, under the columns' names. The end of a name says how its numbers show, and is
 * left out:
 * "%1" is a percentage with one decimal, and "#2" a number with two. */
bool cli_print_table(sqlite3 *db, const char *query, tr_error *err);

/* With round-trip digits. The view has numbers and formulas, under plain names. */
bool cli_print_csv(FILE *out, sqlite3 *db, const char *view, tr_error *err);

#endif
