/* What `tickrank backtest`, `factor` and `merge` do. `settings` are the command's options by name.
 * A failure leaves stored runs as they were. */
#ifndef TR_RESEARCH_H
#define TR_RESEARCH_H

#include "engine/store/store.h"
#include "feeds/input/input.h"

typedef struct {
    uint64_t rows_read;
    size_t symbol_count;
    size_t set_count;    /* that the run holds */
    size_t sets_resumed; /* of those, how many an interrupted sweep had finished */
    char device[160];    /* empty for a merge */
    tr_notes notes;      /* the caller frees them, also after a failure */
} tr_research_summary;

/* Any member may be NULL. Callbacks run on the calling thread, and stop the job by failing. */
typedef struct {
    /* Takes the place of tr_input_open. */
    tr_input *(*open_input)(void *context, const tr_settings *settings, tr_symbols *symbols,
                            tr_error *err);
    /* Comes about once a second or sooner. A sweep counts each row once for each set. `done` is the
     * share of the present stage, or negative when that is unknown. */
    bool (*on_progress)(void *context, uint64_t rows, double done, tr_error *err);
    /* Comes last, to read the views of the run `name`. Without the setting `db` they are in a
     * temporary file, which is removed next. */
    bool (*on_stored)(void *context, sqlite3 *db, const char *name, tr_error *err);
    void *context;
} tr_research_hooks;

typedef bool tr_research_fn(const tr_settings *settings, const tr_research_hooks *hooks,
                            tr_research_summary *summary, tr_error *err);

/* A sweep into `db` that was stopped, in any way, goes on from there when it is asked for again. */
tr_research_fn tr_research_backtest;
tr_research_fn tr_research_factor;

/* Each `input` is a database that holds a shard. */
tr_research_fn tr_research_merge;

#endif
