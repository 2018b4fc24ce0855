/* The commands backtest, factor and merge. */
#include "engine/store/report.h"
#include "tools/cli/job.h"
#include "tools/cli/table.h"

#include <unistd.h>

extern const cli_command cli_backtest_command, cli_factor_command, cli_merge_command;

static bool print_line(void *context, sqlite3_stmt *row, tr_error *err)
{
    (void)context;
    const char *text = tr_sql_text(row, 0, err);
    if (text) fprintf(stderr, "%s\n", text);
    return text != NULL;
}

static bool print_text(sqlite3 *db, const char *name, const char *file, tr_error *err)
{
    tr_properties queries = {0};
    bool ok = tr_report_queries(db, name, file, &queries, err) &&
              cli_print_table(stderr, db, tr_properties_get(&queries, "table"), err);
    const char *lines = tr_properties_get(&queries, "lines");
    ok = ok && (!lines || tr_sql_each(db, print_line, NULL, err, "%s", lines));
    tr_properties_free(&queries);
    return ok;
}

/* A terminal has the short table already. */
static bool show_results(const tr_settings *settings, sqlite3 *db, const char *name, tr_error *err)
{
    bool quiet = settings->output.quiet;
    bool wants_csv = !settings->output.db && (quiet || !isatty(STDOUT_FILENO));
    const char *file = settings->command == TR_FOR_FACTOR ? "factor_text" : "backtest_text";
    return (quiet || print_text(db, name, file, err)) &&
           (!wants_csv || cli_print_csv(stdout, db, name, err));
}

static void summarize(const tr_settings *settings, const tr_job_summary *summary)
{
    if (settings->command == TR_FOR_MERGE) {
        fprintf(stderr, "Merged %s", cli_count(summary->rows_out, "parameter set").text);
        return;
    }
    fprintf(stderr, "Read %s of %s", cli_count(summary->rows_read, "row").text,
            cli_count(summary->symbol_count, "symbol").text);
    if (settings->command == TR_FOR_BACKTEST && summary->rows_out > 1)
        fprintf(stderr, " and ran %s", cli_count(summary->rows_out, "parameter set").text);
    if (summary->sets_resumed)
        fprintf(stderr, ", resuming after %s", cli_count(summary->sets_resumed, "set").text);
}

static bool run_backtest(tr_settings *settings, tr_error *err)
{
    return cli_run_job(&(cli_job){&cli_backtest_command, tr_job_backtest, summarize, show_results},
                       settings, err);
}

static bool run_factor(tr_settings *settings, tr_error *err)
{
    return cli_run_job(&(cli_job){&cli_factor_command, tr_job_factor, summarize, show_results},
                       settings, err);
}

static bool run_merge(tr_settings *settings, tr_error *err)
{
    return cli_run_job(&(cli_job){&cli_merge_command, tr_job_merge, summarize, show_results},
                       settings, err);
}

const cli_command cli_backtest_command = {
    .name = "backtest",
    .options = TR_FOR_BACKTEST,
    .operands = "INPUT...",
    .summary = "Trade on a formula, for one set of parameters or a grid of them.",
    .example = "tickrank backtest prices/ --score 'ret(close,w)' --top 20 --every 1mo"
               " --param w=20:250:10 --cost-bps 5",
    .run = run_backtest,
};

const cli_command cli_factor_command = {
    .name = "factor",
    .options = TR_FOR_FACTOR,
    .operands = "INPUT...",
    .summary = "Measure how well a score ranks the returns that follow it.",
    .example = "tickrank factor prices/ --score '-ret(close,5)' --horizons 1,5,10 --db out.db",
    .run = run_factor,
};

const cli_command cli_merge_command = {
    .name = "merge",
    .options = TR_FOR_MERGE,
    .operands = "SHARD...",
    .summary = "Join the databases of a sweep's shards into what one run would have stored.",
    .example = "tickrank merge part1.db part2.db --db sweep.db",
    .run = run_merge,
};
