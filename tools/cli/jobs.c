/* The commands that each run a job, with its progress, warnings, summary and --timings. */
#include "tools/jobs/jobs.h"
#include "engine/store/report.h"
#include "tools/cli/command.h"
#include "tools/cli/output_file.h"
#include "tools/cli/progress.h"
#include "tools/cli/table.h"
#include "tools/jobs/resume.h"

#include <signal.h>
#include <unistd.h>

static bool print_line(void *context, sqlite3_stmt *row, tr_error *err)
{
    (void)context;
    const char *text = tr_sql_text(row, 0, err);
    if (text) fprintf(stderr, "%s\n", text);
    return text != NULL;
}

static bool print_text(sqlite3 *db, const char *name, tr_error *err)
{
    tr_run_record run = {0};
    tr_properties queries = {0};
    char file[sizeof run.kind + sizeof "_text"];
    bool ok = tr_store_find(db, name, false, &run, err);
    tr_properties_free(&run.settings);
    snprintf(file, sizeof file, "%s_text", run.kind);
    ok = ok && tr_report_queries(db, name, file, &queries, err) &&
         cli_print_table(db, tr_properties_get(&queries, "table"), err);
    const char *lines = tr_properties_get(&queries, "lines");
    ok = ok && (!lines || tr_sql_each(db, print_line, NULL, err, "%s", lines));
    tr_properties_free(&queries);
    return ok;
}

/* A terminal has the short table already. */
static bool show_study(const tr_settings *settings, const cli_output *output, sqlite3 *db,
                       const char *name, tr_error *err)
{
    bool quiet = settings->output.quiet;
    bool wants_rows =
        settings->output.file || (!settings->output.db && (quiet || !isatty(STDOUT_FILENO)));
    return (quiet || print_text(db, name, err)) &&
           (!wants_rows || cli_output_view(output, db, name, err));
}

static void print_read(const tr_job_summary *summary)
{
    fprintf(stderr, "Read %s of %s", cli_count(summary->rows_read, "row").text,
            cli_count(summary->symbol_count, "symbol").text);
}

static void print_place(const char *preposition, const tr_settings *settings)
{
    const tr_output_settings *output = &settings->output;
    if (output->db)
        fprintf(stderr, " %s '%s' in %s", preposition, output->name, tr_show_text(output->db).text);
}

static void sum_up_run(const tr_settings *settings, const tr_job_summary *summary)
{
    const char *verb = summary->continued ? "appended" : settings->output.db ? "stored" : "wrote";
    print_read(summary);
    fprintf(stderr, " and %s %s", verb, cli_count(summary->rows_out, "row").text);
    print_place(summary->continued ? "to" : "as", settings);
}

static void sum_up_import(const tr_settings *settings, const tr_job_summary *summary)
{
    fprintf(stderr, "Read %s and packed %s", cli_count(summary->rows_read, "row").text,
            cli_count(summary->rows_out, "row").text);
    print_place("into", settings);
    if (summary->rows_replaced != UINT64_MAX)
        fprintf(stderr, ", replacing %s", cli_count(summary->rows_replaced, "row").text);
}

static void sum_up_profile(const tr_settings *settings, const tr_job_summary *summary)
{
    print_read(summary);
    fprintf(stderr, " and made %s with %s", cli_count(summary->profile_count, "profile").text,
            cli_count(summary->rows_out, "bin").text);
    print_place("as", settings);
}

static void sum_up_study(const tr_settings *settings, const tr_job_summary *summary)
{
    tr_excerpt sets = cli_count(summary->rows_out, "parameter set");
    /* The merge of a search reads its input. */
    if (settings->command == TR_FOR_MERGE && !summary->rows_read) {
        fprintf(stderr, "Merged %s", sets.text);
        return;
    }
    print_read(summary);
    if (settings->command == TR_FOR_BACKTEST && summary->rows_out > 1)
        fprintf(stderr, " and ran %s", sets.text);
    const char *unit = settings->command == TR_FOR_SEARCH ? "formula" : "set";
    if (summary->sets_resumed)
        fprintf(stderr, ", resuming after %s", cli_count(summary->sets_resumed, unit).text);
}

typedef struct {
    tr_command command;
    bool is_study; /* otherwise its results are CSV, unless they are stored */
    tr_job_fn *run;
    /* Starts a sentence on standard error, which the time and the device then end. */
    void (*sum_up)(const tr_settings *settings, const tr_job_summary *summary);
} cli_job;

static const cli_job jobs[] = {
    {TR_FOR_RUN, false, tr_job_run, sum_up_run},
    {TR_FOR_IMPORT, false, tr_job_import, sum_up_import},
    {TR_FOR_PROFILE, false, tr_job_profile, sum_up_profile},
    {TR_FOR_BACKTEST, true, tr_job_backtest, sum_up_study},
    {TR_FOR_FACTOR, true, tr_job_factor, sum_up_study},
    {TR_FOR_SEARCH, true, tr_job_search, sum_up_study},
    {TR_FOR_MERGE, true, tr_job_merge, sum_up_study},
};

typedef struct {
    const cli_job *job;
    const tr_settings *settings;
    cli_progress progress;
    cli_output output;
    tr_job_summary summary;
} running;

static bool spell_command(const tr_settings *settings, tr_bytes *line, tr_error *err)
{
    const tr_properties *given = &settings->given;
    const cli_command *const *command = cli_commands;
    while ((*command)->options != settings->command)
        command++;
    tr_bytes_printf(line, "tickrank %s", (*command)->name);
    for (const tr_property *pair = given->items; given->count && pair < given->items + given->count;
         pair++) {
        const tr_option *option = tr_option_find(settings->command, pair->name);
        if (option->help) tr_bytes_printf(line, " --%s", option->name);
        if (option->help ? option->placeholder != NULL : strcmp(pair->name, "input") == 0)
            tr_spell_word(line, pair->value);
    }
    return tr_bytes_ok(line, err);
}

static bool show_progress(void *context, uint64_t rows, double done, tr_error *err)
{
    return cli_progress_update(&((running *)context)->progress, rows, done, err);
}

static void hold_broken_pipes(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(how, &signals, NULL);
}

static bool show_stored(void *context, sqlite3 *db, const char *name, tr_error *err)
{
    running *self = context;
    /* A closed pipe must not end the process before the job removes its temporary file. */
    hold_broken_pipes(SIG_BLOCK);
    cli_progress_clear(&self->progress);
    cli_print_notes(&self->summary.notes);
    tr_notes_free(&self->summary.notes);
    return !self->job->is_study || show_study(self->settings, &self->output, db, name, err);
}

static double total_seconds(const tr_timings *timings)
{
    int64_t total_ns = 0;
    for (int stage = 0; stage < TR_STAGE_COUNT; stage++)
        total_ns += timings->stage_ns[stage];
    return (double)total_ns / TR_SECOND_NS;
}

static void print_timings(const tr_timings *timings, bool to_db)
{
    const char *const stages[TR_STAGE_COUNT] = {
        [TR_STAGE_OPEN] = "open",
        [TR_STAGE_DEVICE] = "device",
        [TR_STAGE_READ] = "read",
        [TR_STAGE_COMPUTE] = "compute",
        [TR_STAGE_OUTPUT] = to_db ? "store" : "write",
        [TR_STAGE_CLOSE] = "close",
    };
    double total = total_seconds(timings);
    for (int stage = 0; stage < TR_STAGE_COUNT; stage++) {
        double seconds = (double)timings->stage_ns[stage] / TR_SECOND_NS;
        fprintf(stderr, "%-8s %8.3f s %3.0f%%", stages[stage], seconds, 100 * seconds / total);
        if (stage == TR_STAGE_OUTPUT && timings->output_thread_ns)
            fprintf(stderr, "  (waiting; its own thread worked %.3f s)",
                    (double)timings->output_thread_ns / TR_SECOND_NS);
        fputc('\n', stderr);
    }
    fprintf(stderr, "%-8s %8.3f s\n", "total", total);
}

static void print_summary(const running *self)
{
    const tr_job_summary *summary = &self->summary;
    const tr_output_settings *output = &self->settings->output;
    cli_print_notes(&summary->notes);
    if (!output->quiet) {
        self->job->sum_up(self->settings, summary);
        fprintf(stderr, " (%.2f s%s%s).\n", total_seconds(&summary->timings),
                *summary->device ? ", device: " : "", summary->device);
    }
    if (output->timings) print_timings(&summary->timings, output->db);
}

static bool run_job(tr_settings *settings, tr_error *err)
{
    const cli_job *job = jobs;
    while (job->command != settings->command)
        job++;
    const tr_output_settings *output = &settings->output;
    bool prints_rows = !job->is_study && !output->db && !output->report && !output->file;
    running self = {
        job, settings,
        .progress = cli_progress_start(output->quiet || (prints_rows && isatty(STDOUT_FILENO)))};
    tr_bytes title = {0};
    bool ok = spell_command(settings, &title, err) && cli_output_open(&self.output, settings, err);
    tr_job_hooks hooks = {.on_progress = show_progress,
                          .on_stored = show_stored,
                          .context = &self,
                          .title = title.data};
    if (ok) cli_output_attach(&self.output, &hooks);
    ok = cli_output_close(&self.output, ok && job->run(settings, &hooks, &self.summary, err), err);
    hold_broken_pipes(SIG_UNBLOCK);
    cli_progress_end(&self.progress);
    if (ok) print_summary(&self);
    tr_notes_free(&self.summary.notes);
    tr_bytes_free(&title);
    return ok;
}

const cli_command cli_run_command = {
    .name = "run",
    .options = TR_FOR_RUN,
    .operands = "INPUT...",
    .summary = "Compute indicators and ranks from files, folders or - for standard input.",
    .example = "tickrank run ticks.csv --bar 1m -i 'fast=sma(close,13)' -i 'r=rank(-fast)'"
               " --db out.db",
    .run = run_job,
};

const cli_command cli_import_command = {
    .name = "import",
    .options = TR_FOR_IMPORT,
    .operands = "INPUT...",
    .summary = "Store ticks or bars in a file that other commands read without parsing.",
    .example = "tickrank import ticks.csv --bar 1m --db history.db && tickrank run history.db",
    .run = run_job,
};

const cli_command cli_profile_command = {
    .name = "profile",
    .options = TR_FOR_PROFILE,
    .operands = "INPUT...",
    .summary = "Count ticks and volume at each price, for each symbol and period.",
    .example = "tickrank profile ticks.csv --step 0.05 --bar 1d --db out.db",
    .run = run_job,
};

const cli_command cli_backtest_command = {
    .name = "backtest",
    .options = TR_FOR_BACKTEST,
    .operands = "INPUT...",
    .summary = "Trade on a formula, for one set of parameters or a grid of them.",
    .example = "tickrank backtest prices/ --score 'ret(close,w)' --top 20 --every 1mo"
               " --param w=20:250:10 --cost-bps 5",
    .run = run_job,
};

const cli_command cli_factor_command = {
    .name = "factor",
    .options = TR_FOR_FACTOR,
    .operands = "INPUT...",
    .summary = "Measure how well a score ranks the returns that follow it.",
    .example = "tickrank factor prices/ --score '-ret(close,5)' --horizons 1,5,10 --db out.db",
    .run = run_job,
};

const cli_command cli_search_command = {
    .name = "search",
    .options = TR_FOR_SEARCH,
    .operands = "INPUT...",
    .summary = "Evolve formulas that predict returns, and test the best on held-out times.",
    .example = "tickrank search prices/ --horizon 5 --budget 5000 --seed 1 --db out.db",
    .run = run_job,
};

const cli_command cli_merge_command = {
    .name = "merge",
    .options = TR_FOR_MERGE,
    .operands = "SHARD...",
    .summary = "Join the databases of a sweep's shards into what one run would have stored.",
    .example = "tickrank merge part1.db part2.db --db sweep.db",
    .run = run_job,
};
