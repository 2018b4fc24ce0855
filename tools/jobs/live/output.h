/* Where the results of a live run go: to its database, or else out as CSV. A database also keeps
 * the ticks that were left out, and samples of malformed messages. */
#ifndef TR_LIVE_OUTPUT_H
#define TR_LIVE_OUTPUT_H

#include "engine/store/writer.h"
#include "tools/jobs/live/intake.h"

typedef struct tr_output tr_output;

/* Borrows both. The caller owns the result. */
tr_output *tr_output_new(FILE *csv, const tr_intake_view *intake, tr_error *err);
void tr_output_free(tr_output *output);

/* `run` is started, or is NULL for CSV. It and the intake's pipeline are borrowed until the end. */
bool tr_output_begin(tr_output *output, tr_run *run, tr_error *err);
/* Drops what is not committed. The samples are stored again after the next beginning. */
void tr_output_end(tr_output *output);

/* Borrowed; NULL for CSV. */
tr_writer *tr_output_writer(const tr_output *output);

typedef struct {
    tr_writer_status writer;
    uint64_t wal_bytes;
} tr_output_status;

tr_output_status tr_output_get_status(const tr_output *output);

/* Waits while the queue is full. */
bool tr_output_add(tr_output *output, const tr_results *results, tr_error *err);

/* For a database: stores the step's late ticks, and those dated far ahead. */
bool tr_output_add_step(tr_output *output, const tr_live_step *step, tr_error *err);

/* Keeps the first hundred, and then one a minute. */
void tr_output_add_malformed(tr_output *output, const char *cause, const char *text, size_t length,
                             int64_t now_ns);

/* Whether to commit now: about ten times a second if there is news, and after a failure. */
bool tr_output_is_due(const tr_output *output, int64_t now_ns);

/* Queues a transaction, or flushes the CSV. */
bool tr_output_commit(tr_output *output, const tr_run_report *report, int64_t now_ns,
                      tr_error *err);

#endif
