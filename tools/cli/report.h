/* --report FILE.html, for the commands whose runs can be drawn. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "engine/store/sql.h"
#include "tools/cli/command.h"

/* Both do nothing without the option. Check before the work, and write once the run is published.
 */
bool cli_report_check(const tr_settings *settings, tr_error *err);
bool cli_report_write(const cli_command *command, const tr_settings *settings, sqlite3 *db,
                      const char *name, tr_error *err);

#endif
