#include "tools/cli/job.h"

extern const cli_command cli_import_command;

static void summarize(const tr_settings *settings, const tr_job_summary *summary)
{
    const char *db = settings->output.db;
    fprintf(stderr, "Read %s and packed %s into '%s' in %s, replacing %s",
            cli_count(summary->rows_read, "row").text, cli_count(summary->rows_out, "row").text,
            settings->output.name, tr_show(db, strlen(db)).text,
            cli_count(summary->rows_replaced, "row").text);
}

static bool import(tr_settings *settings, tr_error *err)
{
    return cli_run_job(&(cli_job){&cli_import_command, tr_job_import, .summarize = summarize},
                       settings, err);
}

const cli_command cli_import_command = {
    .name = "import",
    .options = TR_FOR_IMPORT,
    .operands = "INPUT...",
    .summary = "Pack bars into a file that other commands read without parsing.",
    .example = "tickrank import ticks.csv --bar 1m --db history.db && tickrank run history.db",
    .run = import,
};
