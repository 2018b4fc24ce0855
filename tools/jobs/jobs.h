/* The jobs that end with their input, each named after its command. */
#ifndef TR_JOBS_H
#define TR_JOBS_H

#include "engine/base/clock.h"
#include "engine/store/store.h"
#include "feeds/input/side_tables.h"
#include "tools/jobs/sink.h"

#include <stdio.h>

/* Any member may be left out. Callbacks run on the calling thread, and stop the job by failing. */
typedef struct {
    /* Comes about once a second or sooner, and last just before the run is published. A sweep
     * counts each row once for each set. `done` is the share of the present stage, or negative if
     * unknown. */
    bool (*on_progress)(void *context, uint64_t rows, double done, tr_error *err);
    /* Comes last, to read the views of the run `name`. If no setting names a database, those of a
     * study are in a temporary file, which is removed next. */
    bool (*on_stored)(void *context, sqlite3 *db, const char *name, tr_error *err);
    void *context;
    const char *title; /* tells the reader of a --report what made it */
    /* The results of `run` and `profile` go to one of these, unless they are stored. */
    FILE *csv;
    tr_sink results;
    struct tr_resident *market; /* takes the place of the input; see tr_resident_work */
    /* A study leaves out its large tables: a backtest's details, and a factor's rows by time. */
    bool is_brief;
    /* Such a backtest of target weights gives its positions to `results` instead. */
    bool gives_positions;
    size_t only_set; /* the one of a sweep that is run, from 1; or 0 for all */
} tr_job_hooks;

typedef enum {
    TR_STAGE_OPEN,
    TR_STAGE_DEVICE,
    TR_STAGE_READ,
    TR_STAGE_COMPUTE,
    TR_STAGE_OUTPUT, /* handing results over, and waiting until they are written */
    TR_STAGE_CLOSE,
    TR_STAGE_COUNT
} tr_job_stage;

/* The calling thread's time by stage. The stages add up to the whole. */
typedef struct {
    int64_t stage_ns[TR_STAGE_COUNT];
    int64_t output_thread_ns; /* at work, alongside the stages */
    tr_job_stage stage;
    int64_t since_ns;
} tr_timings;

/* Charges the time so far to the stage that it leaves, which it gives. */
static inline tr_job_stage tr_timings_enter(tr_timings *timings, tr_job_stage stage)
{
    tr_job_stage left = timings->stage;
    int64_t now_ns = tr_steady_ns();
    timings->stage_ns[left] += now_ns - timings->since_ns;
    timings->stage = stage;
    timings->since_ns = now_ns;
    return left;
}

typedef struct {
    uint64_t rows_read;
    uint64_t rows_out; /* less those of the bar that an append stores again */
    size_t symbol_count;
    char device[160]; /* empty if it used none */
    bool continued;   /* it added to a stored run */
    tr_notes notes;   /* the caller frees them, also after a failure */
    tr_timings timings;

    uint64_t rows_replaced; /* import: of those stored before; UINT64_MAX if not known */
    uint64_t profile_count; /* profile: its rows are bins */
    uint64_t sets_resumed; /* backtest: its rows are sets, of which an earlier try finished these */
} tr_job_summary;

/* `settings` are the command's. A failure leaves stored runs as they were. */
typedef bool tr_job_fn(const tr_settings *settings, const tr_job_hooks *hooks,
                       tr_job_summary *summary, tr_error *err);

tr_job_fn tr_job_run;
tr_job_fn tr_job_import;
tr_job_fn tr_job_profile;
/* A sweep into `db` that was stopped, in any way, goes on from there when it is asked for again. */
tr_job_fn tr_job_backtest;
tr_job_fn tr_job_factor;
/* It resumes as a sweep does. Its rows and sets are formulas. */
tr_job_fn tr_job_search;
/* Each input is a database that holds a shard. */
tr_job_fn tr_job_merge;

#endif
