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
    const char *db = tr_settings_get(settings, "db");
    const char *name = tr_settings_get(settings, "name");
    if (db)
        fprintf(stderr, "%s %s %s '%s' in %s", summary->appended ? "appended" : "stored",
                cli_count(summary->rows_out, "row").text, summary->appended ? "to" : "as",
                name ? name : "results", tr_show(db, strlen(db)).text);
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
    bool to_db = tr_settings_get(settings, "db") != NULL;
    bool quiet = tr_settings_get(settings, "quiet") != NULL;
    cli_progress progress = cli_progress_start(quiet || (!to_db && isatty(STDOUT_FILENO)));
    tr_job_hooks hooks = {.csv = stdout, .on_progress = cli_progress_of_job, .context = &progress};
    tr_job_summary summary;
    bool ok = tr_job_run(settings, &hooks, &summary, err);
    cli_progress_end(&progress);
    if (ok) cli_print_notes(&summary.notes);
    if (ok && !quiet) print_summary(settings, &summary);
    if (ok && tr_settings_get(settings, "timings")) print_timings(&summary, to_db);
    tr_notes_free(&summary.notes);
    return ok;
}

static const cli_option_group output_options = {
    "Output",
    (const cli_option[]){
        {"db", "FILE", "a SQLite file for the results; without it they are CSV", 0, false},
        {"name", "NAME", "the view that shows them (results)", 0, false},
        {"keep", "EXPR", "store only the rows where this holds", 0, false},
        {"histogram", "NAME[:STEP]", "also store how a column is spread over the symbols", 0, true},
        {"append", NULL, "add later rows to the run of that name, with its settings", 0, false},
        {"replace", NULL, "take the place of the run of that name once complete", 0, false},
        {"timings", NULL, "show where the time went", 0, false},
        {"quiet", NULL, "show warnings and errors only", 'q', false},
        {0},
    },
};

const cli_command cli_run_command = {
    .name = "run",
    .operands = "INPUT...",
    .summary = "Compute indicators and ranks from files, folders or - for standard input.",
    .example = "tickrank run ticks.csv --bar 1m -i 'fast=sma(close,13)' -i 'r=rank(-fast)'"
               " --db out.db",
    .groups = {&cli_formula_options, &cli_bar_options, &output_options, &cli_reading_options,
               &cli_device_options},
    .run = run,
};
