/* What `tickrank run` does: inputs through the pipeline, into a database, CSV or a callback. */
#ifndef TR_JOB_H
#define TR_JOB_H

#include "engine/store/writer.h"
#include "feeds/input/input.h"

#include <stdio.h>

typedef struct {
    uint64_t rows_read;
    double done; /* from 0 to 1; negative when the size is unknown */
} tr_job_progress;

/* Any member may be NULL. Callbacks run on the calling thread, and stop the job by failing. */
typedef struct {
    FILE *csv; /* gets the results unless the setting `db` names a file */
    /* Takes the place of tr_input_open. Its settings are those of the whole run. */
    tr_input *(*open_input)(void *context, const tr_settings *settings, tr_symbols *symbols,
                            tr_error *err);
    /* Comes before any results, and again if the input proves to be out of order: then forget the
     * results so far. `columns` is borrowed until the job ends. */
    bool (*on_start)(void *context, const tr_writer_options *columns, tr_error *err);
    tr_results_fn *on_results;
    /* Comes with every batch of rows, and last just before the run is published. */
    bool (*on_progress)(void *context, const tr_job_progress *progress, tr_error *err);
    void *context;
} tr_job_hooks;

/* The calling thread's time by stage. These add up to the whole. */
typedef enum {
    TR_STAGE_OPEN,
    TR_STAGE_DEVICE,
    TR_STAGE_READ,
    TR_STAGE_COMPUTE,
    TR_STAGE_OUTPUT, /* handing results over, and waiting until they are written */
    TR_STAGE_CLOSE,
    TR_STAGE_COUNT
} tr_job_stage;

typedef struct {
    uint64_t rows_read;
    uint64_t rows_out; /* less those of the bar that an append stores again */
    size_t symbol_count;
    char device[160];
    bool appended;
    tr_notes notes; /* the caller frees them, also after a failure */
    int64_t stage_ns[TR_STAGE_COUNT];
    int64_t output_thread_ns; /* at work, alongside the stages */
} tr_job_summary;

static inline bool tr_job_tell_progress(const tr_job_hooks *hooks, uint64_t rows_read, double done,
                                        tr_error *err)
{
    return !hooks->on_progress ||
           hooks->on_progress(hooks->context, &(tr_job_progress){rows_read, done}, err);
}

/* `settings` are the command's options by name. A failure leaves stored runs as they were. */
bool tr_job_run(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                tr_error *err);

#endif
