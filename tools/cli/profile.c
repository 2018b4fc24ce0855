#include "tools/cli/job.h"

extern const cli_command cli_profile_command;

static void summarize(const tr_settings *settings, const tr_job_summary *summary)
{
    const char *db = settings->output.db;
    fprintf(stderr, "Read %s of %s and made %s with %s", cli_count(summary->rows_read, "row").text,
            cli_count(summary->symbol_count, "symbol").text,
            cli_count(summary->profile_count, "profile").text,
            cli_count(summary->rows_out, "bin").text);
    if (db) fprintf(stderr, " as '%s' in %s", settings->output.name, tr_show(db, strlen(db)).text);
}

static bool profile(tr_settings *settings, tr_error *err)
{
    return cli_run_job(&(cli_job){&cli_profile_command, tr_job_profile, .summarize = summarize},
                       settings, err);
}

const cli_command cli_profile_command = {
    .name = "profile",
    .options = TR_FOR_PROFILE,
    .operands = "INPUT...",
    .summary = "Count ticks and volume at each price, for each symbol and period.",
    .example = "tickrank profile ticks.csv --step 0.05 --bar 1d --db out.db",
    .run = profile,
};
