/* A job in progress, shared by its set-up and its loop. */
#ifndef TR_JOB_STATE_H
#define TR_JOB_STATE_H

#include "engine/pipeline/pipeline.h"
#include "feeds/file/csv_output.h"
#include "tools/jobs/run/distribution.h"
#include "tools/jobs/run/job.h"

typedef struct {
    const tr_job_hooks *hooks;
    tr_job_summary *summary;
    tr_job_stage stage;
    int64_t stage_start_ns;

    tr_settings settings; /* as given, with those that an appended run keeps */
    tr_symbols *symbols;
    tr_input *input;
    tr_layout layout; /* all that the run's first input offered */
    tr_groups *groups;
    tr_pipeline *pipeline;
    tr_device *device;

    tr_run *run; /* or NULL */
    tr_run_mode mode;
    tr_bytes saved;           /* when appending */
    tr_cursor saved_pipeline; /* its part of that */
    int64_t saved_until_ns;
    uint64_t rows_not_later;

    tr_layout bars_layout; /* a copy, since a restart frees the pipeline's */
    tr_writer_options columns;
    tr_writer *writer;
    tr_csv_output *csv;
    tr_distributions *distributions; /* or NULL */
} tr_job;

/* Charges the time so far to the stage that it leaves, which it gives. */
static inline tr_job_stage tr_job_enter(tr_job *job, tr_job_stage stage)
{
    tr_job_stage left = job->stage;
    int64_t now_ns = tr_steady_ns();
    job->summary->stage_ns[left] += now_ns - job->stage_start_ns;
    job->stage = stage;
    job->stage_start_ns = now_ns;
    return left;
}

/* Opens the input, the pipeline and any database, and starts the run there. */
bool tr_job_open(tr_job *job, const tr_settings *given, tr_results_fn *on_results, tr_error *err);

/* The state that a later job appends to. */
bool tr_job_save(tr_job *job, tr_bytes *out, tr_error *err);

/* After reading: adds what was left to a default or inferred to the settings. */
bool tr_job_describe(tr_job *job, tr_error *err);

#endif
