/* What a long command shows while it works, and how it answers Ctrl-C. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "engine/base/error.h"

typedef struct {
    bool on_terminal;
    bool shown;
    int64_t start_ns;
    int64_t next_ns;
} cli_progress;

/* From now on SIGINT and SIGTERM make the next update fail, so that the command can tidy up. If it
 * has not ended two seconds later, the signal ends it. Nothing shows if `quiet`. */
cli_progress cli_progress_start(bool quiet);

/* Redraws a line on standard error, if that is a terminal. A negative `done` is unknown. */
bool cli_progress_update(cli_progress *progress, uint64_t rows, double done, tr_error *err);

void cli_progress_clear(cli_progress *progress);

/* Clears the line. If a signal came, it now ends the process. */
void cli_progress_end(cli_progress *progress);

/* A count with its noun, as in "1,204 rows" or "1 row". Use inside one expression. */
tr_excerpt cli_count(uint64_t count, const char *noun);

#endif
