/* Runs a job at a terminal: with its progress, warnings, summary and --timings. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "tools/cli/command.h"
#include "tools/cli/progress.h"
#include "tools/jobs/jobs.h"

typedef struct {
    tr_command command;
    tr_job_fn *run;
    /* Starts a sentence on standard error, which the time and the device then end. */
    void (*sum_up)(const tr_settings *settings, const tr_job_summary *summary);
    /* Shows a study's results. With NULL, the job's results are CSV unless they are stored. */
    bool (*show)(const tr_settings *settings, sqlite3 *db, const char *name, tr_error *err);
} cli_job;

bool cli_run_job(const cli_job *job, const tr_settings *settings, tr_error *err);

#endif
