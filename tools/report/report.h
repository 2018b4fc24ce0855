/* A run of backtest, factor or profile as one HTML page that needs nothing else. */
#ifndef TR_REPORT_H
#define TR_REPORT_H

#include "engine/store/sql.h"

/* Refuses, before any work is done, a path that does not end in .html or cannot be written. */
bool tr_report_check(const char *path, tr_error *err);

/* Draws the published run of that name from its views. `command` is shown as what made it. */
bool tr_report_write(sqlite3 *db, const char *name, const char *command, const char *path,
                     tr_error *err);

#endif
