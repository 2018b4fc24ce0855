#include "tools/cli/command.h"
#include "tools/cli/progress.h"
#include "tools/jobs/run/job.h"

#include <unistd.h>

static double total_seconds(const tr_job_summary *summary)
{
    int64_t total_ns = 0;
    for (int stage = 0; stage < TR_STAGE_COUNT; stage++)
        total_ns += summary->stage_ns[stage];
    return (double)total_ns / TR_SECOND_NS;
}

static void print_summary(const tr_settings *settings, const tr_job_summary *summary)
{
    fprintf(stderr, "Read %s of %s and ", cli_count(summary->rows_read, "row").text,
            cli_count(summary->symbol_count, "symbol").text);
    const char *db = settings->output.db;

    if (db)
        fprintf(stderr, "%s %s %s '%s' in %s", summary->appended ? "appended" : "stored",
                cli_count(summary->rows_out, "row").text, summary->appended ? "to" : "as",
                settings->output.name, tr_show(db, strlen(db)).text);
    else
        fprintf(stderr, "wrote %s", cli_count(summary->rows_out, "row").text);
    fprintf(stderr, " (%.2f s, device: %s).\n", total_seconds(summary), summary->device);
}

static void print_timings(const tr_job_summary *summary, bool to_db)
{
    const char *const stages[TR_STAGE_COUNT] = {
        [TR_STAGE_OPEN] = "open",
        [TR_STAGE_DEVICE] = "device",
        [TR_STAGE_READ] = "read",
        [TR_STAGE_COMPUTE] = "compute",
        [TR_STAGE_OUTPUT] = to_db ? "store" : "write",
        [TR_STAGE_CLOSE] = "close",
    };
    double total = total_seconds(summary);
    for (int stage = 0; stage < TR_STAGE_COUNT; stage++) {
        double seconds = (double)summary->stage_ns[stage] / TR_SECOND_NS;
        fprintf(stderr, "%-8s %8.3f s %3.0f%%", stages[stage], seconds, 100 * seconds / total);
        if (stage == TR_STAGE_OUTPUT)
            fprintf(stderr, "  (waiting; its own thread worked %.3f s)",
                    (double)summary->output_thread_ns / TR_SECOND_NS);
        fputc('\n', stderr);
    }
    fprintf(stderr, "%-8s %8.3f s\n", "total", total);
}

static bool run(tr_settings *settings, tr_error *err)
{
    bool to_db = settings->output.db;
    bool quiet = settings->output.quiet;
    cli_progress progress = cli_progress_start(quiet || (!to_db && isatty(STDOUT_FILENO)));
    tr_job_hooks hooks = {.csv = stdout, .on_progress = cli_progress_of_job, .context = &progress};
    tr_job_summary summary;
    bool ok = tr_job_run(settings, &hooks, &summary, err);
    cli_progress_end(&progress);
    if (ok) cli_print_notes(&summary.notes);
    if (ok && !quiet) print_summary(settings, &summary);
    if (ok && settings->output.timings) print_timings(&summary, to_db);
    tr_notes_free(&summary.notes);
    return ok;
}

const cli_command cli_run_command = {
    .name = "run",
    .options = TR_FOR_RUN,
    .operands = "INPUT...",
    .summary = "Compute indicators and ranks from files, folders or - for standard input.",
    .example = "tickrank run ticks.csv --bar 1m -i 'fast=sma(close,13)' -i 'r=rank(-fast)'"
               " --db out.db",
    .run = run,
};
