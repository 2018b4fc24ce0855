/* The commands backtest, factor and merge. */
#include "tools/cli/job.h"
#include "tools/cli/table.h"

#include <unistd.h>

extern const cli_command cli_backtest_command, cli_factor_command, cli_merge_command;

/* Frees the query. */
static bool print_query(sqlite3 *db, char *query, tr_error *err)
{
    bool ok = query ? cli_print_table(stderr, db, query, err) : tr_fail_memory(err);
    sqlite3_free(query);
    return ok;
}

static bool add_parameter(void *context, sqlite3_stmt *row, tr_error *err)
{
    const char *name = tr_sql_text(row, 0, err);
    if (name) sqlite3_str_appendf(context, ", s.\"%w\"", name);
    return name != NULL;
}

static bool print_period(void *context, sqlite3_stmt *row, tr_error *err)
{
    (void)context;
    const char *text = tr_sql_text(row, 0, err);
    if (text) fprintf(stderr, "%s\n", text);
    return text != NULL;
}

static bool print_portfolios(sqlite3 *db, const char *name, tr_error *err)
{
    enum { SHOWN_SETS = 5 };
    static const char statistics[] =
        "p.total_return AS \"total%1\", p.annual_return AS \"annual%1\","
        " p.volatility AS \"volatility%1\", p.sharpe AS \"sharpe#2\", p.sortino AS \"sortino#2\","
        " p.max_drawdown AS \"drawdown%1\", p.turnover AS \"turnover#1\", p.costs AS \"costs%1\"";
    sqlite3_str *query = sqlite3_str_new(db);
    sqlite3_str_appendall(query, "SELECT label AS \"\"");
    bool ok = tr_sql_each(db, add_parameter, query, err,
                          "SELECT name FROM pragma_table_info(%Q) WHERE cid > 0 AND cid <"
                          " (SELECT cid FROM pragma_table_info(%Q) WHERE name = 'final_equity')",
                          name, name);
    static const char columns[] = "total_return, annual_return, volatility, sharpe, sortino,"
                                  " max_drawdown, turnover, costs";
    sqlite3_str_appendf(query,
                        ", %s FROM (SELECT * FROM (SELECT 0 AS part, 'set ' || set_id AS label,"
                        " set_id, %s FROM \"%w\" ORDER BY sharpe DESC, set_id LIMIT %d) UNION ALL"
                        " SELECT 1 + (portfolio <> 'benchmark'), replace(portfolio, '_', ' '),"
                        " NULL, %s FROM \"%w_summary\" WHERE portfolio <> 'best') p"
                        " LEFT JOIN \"%w\" s USING (set_id) ORDER BY p.part, p.sharpe DESC, set_id",
                        statistics, columns, name, SHOWN_SETS, columns, name, name);
    char *text = sqlite3_str_finish(query);
    if (!ok) sqlite3_free(text);
    return ok && print_query(db, text, err);
}

static bool print_backtest(sqlite3 *db, const char *name, tr_error *err)
{
    return print_portfolios(db, name, err) &&
           tr_sql_each(
               db, print_period, NULL, err,
               "SELECT printf('From %%s to %%s: %%,d bar%%s at %%,d a year.', start, \"end\","
               " bars, iif(bars = 1, '', 's'), round(periods_per_year))"
               " FROM \"%w_summary\" WHERE portfolio = 'benchmark' UNION ALL"
               " SELECT printf('The walk forward starts on %%s. Its picks had a mean Sharpe"
               " ratio of %%.2f in training.', start,"
               " (SELECT avg(train_sharpe) FROM \"%w_folds\"))"
               " FROM \"%w_summary\" WHERE portfolio = 'walk_forward'",
               name, name, name);
}

static bool print_factor(sqlite3 *db, const char *name, tr_error *err)
{
    return print_query(
        db,
        sqlite3_mprintf("SELECT horizon, times, ic_mean AS \"IC#4\", ic_std AS \"IC std#4\","
                        " ic_t AS \"t#2\", spread AS \"top - bottom%%3\","
                        " top_turnover AS \"top turnover%%1\","
                        " autocorrelation AS \"autocorrelation#3\" FROM \"%w\" ORDER BY horizon",
                        name),
        err);
}

/* A terminal has the short table already. */
static bool show_results(const tr_settings *settings, sqlite3 *db, const char *name, tr_error *err)
{
    bool quiet = settings->output.quiet;
    bool wants_csv = !settings->output.db && (quiet || !isatty(STDOUT_FILENO));
    return (quiet || (settings->command == TR_FOR_FACTOR ? print_factor(db, name, err)
                                                         : print_backtest(db, name, err))) &&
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
