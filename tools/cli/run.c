#include "tools/cli/job.h"

extern const cli_command cli_run_command;

static void summarize(const tr_settings *settings, const tr_job_summary *summary)
{
    const char *db = settings->output.db;
    fprintf(stderr, "Read %s of %s and ", cli_count(summary->rows_read, "row").text,
            cli_count(summary->symbol_count, "symbol").text);
    if (db)
        fprintf(stderr, "%s %s %s '%s' in %s", summary->continued ? "appended" : "stored",
                cli_count(summary->rows_out, "row").text, summary->continued ? "to" : "as",
                settings->output.name, tr_show(db, strlen(db)).text);
    else
        fprintf(stderr, "wrote %s", cli_count(summary->rows_out, "row").text);
}

static bool run(tr_settings *settings, tr_error *err)
{
    return cli_run_job(&(cli_job){&cli_run_command, tr_job_run, .summarize = summarize}, settings,
                       err);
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
